"""What a hook does without the daemon: note the transcript, serve the cached start block, and start a daemon.

It runs inside the hook client, with no library on the path and a quarter of a second at worst.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ck_node.agents.adapters import adapters, hear
from ck_node.machine import system
from ck_node.machine.home import Home

MAX_DIGEST_CHARACTERS = 1 << 20
MAX_FIELD_CHARACTERS = 4096
MAX_LOG_BYTES = 256 << 10
CAUSES: dict[type[BaseException], str] = {
    FileNotFoundError: "daemon absent",
    ConnectionRefusedError: "daemon absent",
    ConnectionAbortedError: "",  # it is older than this client, and makes way
    TimeoutError: "out of time",
    ValueError: "bad reply from the daemon",
    OverflowError: "payload too large",
}


def answer(agent: str, home: str, payload: bytes, failure: BaseException, show: Callable[[bytes], None]) -> None:
    """The most important comes first. No step's failure stops the next."""
    sent, fields = {}, {}
    with suppress(Exception):
        heard = hear(agent, sent := json.loads(payload)) or {}
        fields = {k: v for k, v in heard.items() if isinstance(v, str) and len(v) <= MAX_FIELD_CHARACTERS}
    # The daemon writes the index once a project has opted in. Until then nothing is noted and nothing is started.
    in_use = os.path.exists(home + "/digests/index")
    with suppress(Exception):
        if in_use and fields.get("session_id"):
            _spool(agent, home, fields)
    with suppress(Exception):
        if fields.get("hook_event_name") == "SessionStart" and (block := _digest(home, fields["cwd"])):
            show(json.dumps(adapters()[agent].context(sent, block, "")).encode())
    with suppress(Exception):
        if cause := CAUSES.get(type(failure), type(failure).__name__):
            _warn(agent, home, cause)
    is_absent = isinstance(failure, FileNotFoundError | ConnectionRefusedError)
    if in_use and (is_absent or isinstance(failure, ConnectionError)):
        system.start_daemon(Home(Path(home)), as_successor=not is_absent)


def spool_name(agent: str, conversation: str) -> str:
    return hashlib.sha256(ascii((agent, conversation)).encode()).hexdigest()[:32]


def _spool(agent: str, home: str, fields: dict[str, str]) -> None:
    note = {
        "agent": agent,
        "event": fields.get("hook_event_name", ""),
        "conversation": fields["session_id"],
        "transcript": fields.get("transcript_path", ""),
        "cwd": fields.get("cwd", ""),
    }
    name = spool_name(agent, note["conversation"])
    os.makedirs(home + "/spool", 0o700, exist_ok=True)
    draft = f"{home}/spool/.{name}.{os.getpid()}.tmp"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(note, file)
    os.replace(draft, f"{home}/spool/{name}.json")


def _is_submodule(folder: str) -> bool:
    if not os.path.isfile(folder + "/.git"):
        return False
    with open(folder + "/.git", "rb") as file:
        return b"/modules/" in file.read(4096)  # where git keeps a submodule's repository


def _digest(home: str, cwd: str) -> str:
    """Of the nearest checkout. A repository inside one is another project, unless it is a submodule."""
    with open(home + "/digests/index", encoding="utf-8", errors="surrogateescape") as index:
        names = {root: name for root, _, name in (line.rstrip("\n").rpartition("\t") for line in index)}
    folder = os.path.realpath(cwd)
    while folder not in names:
        if folder == os.path.dirname(folder) or (os.path.exists(folder + "/.git") and not _is_submodule(folder)):
            return ""
        folder = os.path.dirname(folder)
    with open(f"{home}/digests/{os.path.basename(names[folder])}", encoding="utf-8", errors="replace") as file:
        return file.read(MAX_DIGEST_CHARACTERS)


def _warn(agent: str, home: str, cause: str) -> None:
    for folder in (home, home + "/logs"):
        os.makedirs(folder, 0o700, exist_ok=True)
    path = home + "/logs/hooks.log"
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "a") as log:
        log.write(f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} WARNING hook {agent[:20]!a}: {cause}\n")
    if os.path.getsize(path) > MAX_LOG_BYTES:
        os.replace(path, path + ".1")
