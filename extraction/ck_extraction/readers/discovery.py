"""Finds the transcripts on this machine. A file that has not changed costs one `stat`."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from ck_extraction.readers.appended import DETECTION_LINES, log_name
from ck_extraction.readers.claude import ClaudeParser
from ck_extraction.readers.codex import CodexParser
from ck_extraction.readers.lines import open_lines
from ck_extraction.readers.log import LogParser
from ck_extraction.readers.opencode_stores import Files, open_database, session_files
from ck_extraction.readers.records import TranscriptError, as_time

CLAUDE_FILES = ("projects/*/*.jsonl", "projects/*/*/subagents/**/*.jsonl")
CODEX_FILES = ("sessions/**/rollout-*.jsonl", "sessions/**/rollout-*.jsonl.zst", "archived_sessions/**/rollout-*")


@dataclass(frozen=True, slots=True)
class Source:
    """One conversation, which `read(path, cursor, conversation)` reads."""

    agent: Literal["claude", "codex", "opencode"]
    path: Path
    conversation: str
    cwd: str
    modified: float  # seconds since the epoch


def discover(home: Path, environ: Mapping[str, str], since: float = 0) -> Iterator[Source]:
    """Every conversation that changed at or after `since`. What cannot be read, or names no folder, is left out."""
    claude = Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")
    codex = Path(environ.get("CODEX_HOME") or home / ".codex")
    opencode = Path(environ.get("XDG_DATA_HOME") or home / ".local" / "share") / "opencode"
    yield from _logs(claude, CLAUDE_FILES, ClaudeParser, since)
    yield from _logs(codex, CODEX_FILES, CodexParser, since)
    yield from _opencode(opencode, since)


def _logs(root: Path, patterns: tuple[str, ...], parser_type: type[LogParser], since: float) -> Iterator[Source]:
    paths: list[Path] = []
    with suppress(OSError):
        paths.extend(chain.from_iterable(map(root.glob, patterns)))
    for path in sorted(paths):
        source = None
        with suppress(OSError, TranscriptError):
            modified = path.stat().st_mtime
            if modified >= since and path.is_file():
                source = _log_source(path, parser_type(log_name(path), {}), modified)
        if source:
            yield source


def _log_source(path: Path, parser: LogParser, modified: float) -> Source | None:
    with open_lines(path) as lines:
        for line in islice(lines, DETECTION_LINES):
            for record in line.records:
                parser.feed(record)
            header = parser.header()
            if header.cwd:
                return Source(header.agent, path, header.conversation, header.cwd, modified)
    return None


def _opencode(root: Path, since: float) -> list[Source]:
    """OpenCode leaves the older files behind when it moves them into the database, which then comes first."""
    found: dict[str, Source] = {}
    with suppress(OSError):
        for path in sorted(root.glob("opencode*.db")):
            with suppress(TranscriptError), open_database(path) as database:
                for session in database.sessions():
                    modified = as_time(database.last_change(session))
                    found[session.id] = Source("opencode", path, session.id, session.cwd, modified)
        files = [path for path in session_files(root / "storage") if path.stem not in found]
        for session in Files([path for path in files if path.stat().st_mtime >= since]).sessions():
            modified = session.path.stat().st_mtime
            found[session.id] = Source("opencode", session.path, session.id, session.cwd, modified)
    return [source for source in found.values() if source.cwd and source.modified >= since]
