"""Coverage-guided fuzzing of the transcript readers, the importers and redaction. Needs `pip install atheris`.

    python tests/fuzz/fuzz_parsers.py read|jsonl|md|txt|date|redact [CORPUS] -max_total_time=60

A folder of sample files as CORPUS gets it past the JSON syntax sooner.
"""

import json
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ck_extraction"]):
    from ck_crdt.thoughts import KINDS
    from ck_extraction.dialogue import Turn
    from ck_extraction.importers import MAX_INPUT_BYTES, BadImport, load
    from ck_extraction.readers import TranscriptError, read
    from ck_extraction.redaction import redact


def transcript(folder, data):
    path = folder / "transcript.jsonl"
    path.write_bytes(data)
    with suppress(TranscriptError):
        for chunk in read(path):
            assert all(event.text.encode() for event in chunk.events if isinstance(event, Turn))
            assert next(read(path, chunk.cursor), None) != chunk


def notes(suffix, folder, data):
    path = folder / f"0001-notes.{suffix}"
    path.write_bytes(data)
    with suppress(BadImport):
        for index, note in enumerate(load(path).notes):
            assert 0 < len(note.text.encode()) <= MAX_INPUT_BYTES
            assert note.kind in KINDS
            assert all(older < index for older in note.replaces)


def date(folder, data):
    notes("jsonl", folder, json.dumps({"text": "x", "at": data.decode(errors="ignore")}).encode())


def secrets(folder, data):
    once = redact(data.decode(errors="ignore"))
    assert redact(once) == once


TARGETS = {"read": transcript, "date": date, "redact": secrets} | {s: partial(notes, s) for s in ("jsonl", "md", "txt")}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        target = TARGETS[sys.argv.pop(1)]
        atheris.Setup(sys.argv, lambda data: target(Path(scratch), data))
        atheris.Fuzz()
