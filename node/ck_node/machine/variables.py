"""The environment variables, other than ck-node's own, that a daemon needs whoever starts it."""

import json
import os
from pathlib import Path

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
FOR_DOWNLOAD = (
    *("HF_HOME", "HF_HUB_CACHE", "HF_ENDPOINT", "HF_HUB_OFFLINE", "XDG_CACHE_HOME"),
    *_PROXIES,
    *map(str.lower, _PROXIES),
    *("SSL_CERT_FILE", "SSL_CERT_DIR"),  # of a proxy that signs for every host
)
PRIVATE_FILE = "CK_PRIVATE_VARIABLES"  # names a file that holds the variables with a password in them


def load_private() -> None:
    if (path := os.environ.get(PRIVATE_FILE)) and os.path.exists(path):
        os.environ.update(json.loads(Path(path).read_bytes()))
