"""A repository's name, `host/path`: the same however its remote is spelled, and without credentials."""

import ipaddress
import re
import subprocess
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ck_node.machine import git, settings

SSH_SECONDS = 2
# Each service's other addresses, to the one that it shows for HTTPS.
_SAME = [
    (re.compile(other), usual)
    for other, usual in (
        (r"(?:ssh|altssh|www)\.((?:github\.com|gitlab\.com|bitbucket\.org)/.+)", r"\1"),
        (r"(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/([^/]+/[^/]+)/([^/]+)", r"dev.azure.com/\1/_git/\2"),
        (
            r"((?:dev\.azure|(?!vs-ssh)[^./]+\.visualstudio)\.com/.*)_(?:ssh|git/_optimized|git/_full)/([^/]+)",
            r"\1_git/\2",
        ),
        (r"([^./]+)\.visualstudio\.com/(?:defaultcollection/)?(.*_git/.+)", r"dev.azure.com/\1/\2"),
        (r"(dev\.azure\.com/[^/]+)/_git/([^/]+)", r"\1/\2/_git/\2"),  # a repository named like its project
        # Bitbucket Server serves HTTPS under /scm. On GitLab that would be a group.
        (r"(?![^/]*git(?:lab|hub))([^/]+)/(?:(?:bitbucket|stash|git)/)?scm/([^/]+/[^/]+)", r"\1/\2"),
    )
]


class Remote(NamedTuple):
    name: str = ""
    written: str = ""  # as the checkout spells it, which earlier versions took for the name
    dialled: str = ""  # where this machine's git and ssh settings lead, which may be a mirror


def remote_of(root: Path) -> Remote:
    names = git.ask(root, "remote").split()
    if not (name := "origin" if "origin" in names else min(names, default="")):
        return Remote()
    url = git.ask(root, "config", "--get", f"remote.{name}.url")
    rewritten = git.ask(root, "remote", "get-url", "--", name) or url  # by `insteadOf`
    own, dialled = name_of(url), name_of(rewritten)
    # `insteadOf` spells out a shorthand such as `gh:`, or sends a real host to a mirror that teammates do not know.
    return Remote(own if "." in own.partition("/")[0] else dialled or own, _as_written(url), dialled)


def name_of(url: str) -> str:
    """Empty for a remote on a disk, which names no project."""
    host, _, path = _as_written(url).partition("/")
    if host and ("://" not in url or "ssh" in url.partition("://")[0].lower()):
        config = Path.home() / ".ssh/config"
        host = _behind_alias(_split(url)[0], config, settings.file_version(config))
    return usual_name(f"{host}/{path}") if host else ""


def usual_name(name: str) -> str:
    for other, usual in _SAME:
        name = found.expand(usual) if (found := other.fullmatch(name)) else name
    return name.replace(" ", "%20") if name.startswith("dev.azure.com/") else name


def _as_written(url: str) -> str:
    host, path = _split(url)
    return f"{host}/{path.strip('/').removesuffix('.git')}".lower() if host else ""


def _split(url: str) -> tuple[str, str]:
    """The host keeps its case, by which ssh tells aliases apart."""
    if short := re.fullmatch(r"(?:[^@/]+@)?([^:/]{2,}):(?!//)(.+)", url):
        return short[1], short[2]
    try:
        parts = urlsplit(url)
    except ValueError:
        return "", ""
    return parts.netloc.rpartition("@")[2].lstrip("[")[: len(parts.hostname or "")], parts.path


@lru_cache(maxsize=256)
def _behind_alias(host: str, config: Path, version: object) -> str:
    """`ssh -G` prints its settings for a host, and connects nowhere."""
    # Left to itself ssh looks in the account's home, which need not be $HOME.
    command = ["ssh", "-G", *["-F", str(config)] * config.is_file(), "-o", "CanonicalizeHostname=no", "--", host]
    try:
        said = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=SSH_SECONDS).stdout
    except (OSError, ValueError, subprocess.TimeoutExpired):
        said = b""
    host, found = host.lower(), re.search(rb"^hostname ([!-~]+)", said.lower(), re.MULTILINE)
    real = found[1].decode() if found else host
    # A real name may be given one machine's way there: an address, a tunnel, or the service's own SSH host.
    return host if "." in host and (_is_address(real) or "." not in real or real.endswith(f".{host}")) else real


def _is_address(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host))
    except ValueError:
        return False
