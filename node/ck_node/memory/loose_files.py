"""Changing files that people wrote, and that lie under CK_HOME for a while."""

import json
from collections.abc import Callable
from pathlib import Path

from ck_node.home import write_atomically


def rewrite(path: Path, change: Callable[[str], str]) -> None:
    """Change a file's text and keep its encoding, even where that is faulty."""
    data = path.read_bytes()
    encoding = json.detect_encoding(data)
    wide = not encoding.startswith("utf-8")
    text = data.decode(encoding, "replace" if wide else "surrogateescape")
    if (changed := change(text)) != text:
        write_atomically(path, changed.encode(encoding, "replace" if wide else "surrogateescape"))
