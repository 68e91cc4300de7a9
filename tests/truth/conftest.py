"""Whole nodes on real repositories. A turn that ends in "!" is captured, whatever the models make of it."""

import json
import os
import subprocess
import time
import uuid
from datetime import UTC, datetime

import pytest

from ck_extraction.extract import Extraction, Finding
from ck_extraction.mentions import mentions
from ck_node.operations import table

KINDS = {"Never": "hard_constraint", "Always": "hard_constraint", "Tried": "dead_end", "Note:": "fact"}


def _extract(turns, *_, **__):
    found = []
    for turn in (turn for turn in turns if turn.text.endswith("!")):
        files, symbols = mentions(turn.text)
        kind, accepted = KINDS.get(turn.text.split()[0], "decision"), turn.role == "assistant"
        said = {"text": turn.text, "kind": kind, "confidence": 1, "salience": 1, "turn": turn, "by_user": True}
        found.append(Finding(**said, spans=((turn.id, 0),), files=files, symbols=symbols, accepted=accepted))
    return Extraction(found, [])


class Developer:
    def __init__(self, member):
        self.member, self.node, self.root, self.call = member, member.node, member.clone, member.call
        self.git("init", "-q", "-b", "main")

    def restart(self):
        self.member.stop()
        self.member.start()
        self.node = self.member.node

    def git(self, *words, at=None):
        environ = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environ |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{int(at)} +0000") if at else {}
        command = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", *map(str, words)]
        return subprocess.run(command, cwd=self.root, env=environ, check=True, capture_output=True, text=True).stdout

    def commit(self, files, at=None):
        """A file whose text is None is deleted."""
        for name, text in files.items():
            (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Work", at=at)

    def say(self, words, reply="Understood.", folder="", branch=None, at=None):
        """A conversation of one exchange, captured."""
        path = self.root.parent / f"{uuid.uuid4()}.jsonl"
        branch = self.git("branch", "--show-current").strip() if branch is None else branch
        with path.open("w") as file:
            for role, text in (("user", words), ("assistant", reply)):
                time.sleep(0.002)
                record = {"type": role, "uuid": str(uuid.uuid4()), "sessionId": path.stem, "gitBranch": branch}
                when = datetime.fromtimestamp(at or time.time(), UTC).isoformat()
                record |= {"cwd": str(self.root / folder), "timestamp": when, "message": {"content": text}}
                print(json.dumps(record), file=file)
        self.call("capture", files=[str(path)])

    def block(self, folder=""):
        """The start block, once the node has looked at the checkout."""
        self.call("gc")
        return table.perform(table.Call(self.node, self.root / folder), "start_block", {})["block"]

    def export(self, **options):
        rows = []
        table.perform(table.Call(self.node, self.root, emit=lambda part: rows.extend(part["rows"])), "export", options)
        return rows

    def current(self):
        """What every node takes for current."""
        return {row["text"] for row in self.export() if row["type"] == "thought" and row["current"]}

    def id(self, text):
        return next(row["id"] for row in self.export() if row.get("text") == text)

    def why(self, text):
        return self.call("why", thought=self.id(text))

    def doubts(self):
        return {one["text"]: one["doubt"] for one in self.call("review")["doubts"]}


@pytest.fixture
def developer(member, monkeypatch, judging):
    def make(name):
        one = member(name)
        monkeypatch.setattr(one.node.models.extractor, "extract", _extract)
        monkeypatch.setattr(one.node.audiences, "route", lambda project, *_, **__: (project.audience, {}))
        monkeypatch.setattr(one.node.audiences, "judge", lambda _: "project")
        judging(one, "replaces")
        return Developer(one)

    return make


@pytest.fixture
def ana(developer):
    return developer("ana")
