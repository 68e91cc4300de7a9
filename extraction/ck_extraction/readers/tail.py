"""The latest usage figures of a transcript that is still being written, quickly enough for a hook to wait."""

import os
import re
from pathlib import Path

from ck_extraction.dialogue import Compaction, Usage
from ck_extraction.readers.appended import LogReader
from ck_extraction.readers.records import decoded
from ck_extraction.readers.registry import READERS

TAIL_BYTES = 256 << 10
TAIL_RECORDS = 20  # parsed at most
_MARKS = (b'usage"', b'"compact', b'"tokens":')
_WINDOW = re.compile(rb'"model_context_window": ?([0-9]{1,9})')  # it may be on other lines than the usage
_PARSERS = {reader.agent: reader.parser_type for reader in READERS if isinstance(reader, LogReader)}


def latest_figures(agent: str, path: Path, conversation: str) -> tuple[Usage | Compaction | None, int]:
    """The last event that tells how full the context is, and the size of the window; 0 if that is not told."""
    if agent not in _PARSERS or not os.path.isfile(path):
        return None, 0
    try:
        with path.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - TAIL_BYTES))
            tail = file.read(TAIL_BYTES)
    except OSError:
        return None, 0
    window = int([0, *_WINDOW.findall(tail)][-1])
    likely = [line for line in tail.split(b"\n") if any(mark in line for mark in _MARKS)]
    for line in reversed(likely[-TAIL_RECORDS:]):
        parser = _PARSERS[agent]("", {"session": conversation})
        events = [*parser.feed(decoded(line)), *parser.finish()]
        if figures := [event for event in events if isinstance(event, Usage | Compaction)]:
            return figures[-1], window
    return None, window
