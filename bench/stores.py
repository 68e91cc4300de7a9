"""Large stores for the benchmarks, made of real text.

Each thought is two real sentences. Its vector is the normalised sum of theirs, so that a million thoughts need only
the sentences embedded. They go through the store's one write path, signed like any other.
"""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ck_crdt.entries import ME, Draft, Space
from ck_crdt.thoughts import Statement, normalise, thought_id
from ck_models.encoder import Encoder, Vectors
from ck_node.machine.client import Connection
from ck_node.machine.home import Home
from ck_node.memory.cooling import cool
from ck_node.store.identity import Identity
from ck_node.store.store import Store
from ck_retrieval.vectors import quantize

PROJECT = "example.com/acme/shop"
KINDS = ("decision",) * 60 + ("fact",) * 25 + ("dead_end",) * 6 + ("task",) * 5 + ("soft_constraint",) * 4
WRITTEN_AT_ONCE = 1000
PER_CONVERSATION = 20
COMMAND = str(Path(sys.executable).with_name("ck-node"))


class Text:
    """The real sentences and questions under the data folder, with the sentences' vectors."""

    def __init__(self, data: Path, work: Path) -> None:
        def column(name: str, field: str) -> list[str]:
            with (data / "conversations" / name).open() as lines:
                return list(dict.fromkeys(normalise(json.loads(line)[field]) for line in lines))

        self.sentences = [sentence for sentence in column("sentences.jsonl", "text") if 30 <= len(sentence) <= 250]
        self.questions = column("memories.jsonl", "question")
        self.encoder = Encoder.load()
        if not (cache := work / "sentences.npy").exists():
            work.mkdir(parents=True, exist_ok=True)
            np.save(cache, self.encoder.embed(self.sentences))
        self.vectors: Vectors = np.load(cache)

    def thoughts(self, first: int, count: int) -> tuple[list[str], Vectors]:
        """Distinct thoughts, the same for the same numbers."""
        size, numbers = len(self.sentences), np.arange(first, first + count)
        left, right = numbers % size, (numbers % size + 1 + numbers // size * 37) % size
        vectors = self.vectors[left] + self.vectors[right]
        texts = [f"{self.sentences[a]} {self.sentences[b]}" for a, b in zip(left, right, strict=True)]
        return texts, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def open_store(root: Path, text: Text, clock: Callable[[], float] = time.time) -> Store:
    home = Home(root / "state")
    home.create()
    store = Store(home, Identity.load(home), clock)
    store.use_encoder(text.encoder.fingerprint, text.encoder.dimension)
    return store


def fill(store: Store, text: Text, first: int, count: int, project: str = PROJECT, age: float = 0) -> None:
    choose = random.Random(first)
    for start in range(first, first + count, WRITTEN_AT_ONCE):
        texts, vectors = text.thoughts(start, min(WRITTEN_AT_ONCE, first + count - start))
        drafts = []
        for number, said in enumerate(texts, start):
            statement = Statement(
                id=choose.randbytes(16),
                text=said,
                kind="hard_constraint" if number % 2000 == 0 else choose.choice(KINDS),
                at=store.clock() - age - choose.random() * 86_400,
                author=choose.choice(("ana", "bo", "cy")),
                by_user=number % 3 == 0,
                agent="claude",
                conversation=f"{number // PER_CONVERSATION:036}",
                position=number % PER_CONVERSATION,
                branch="main",
                commit=choose.randbytes(6).hex(),
                confidence=round(choose.uniform(0.5, 1), 4),
                salience=round(choose.uniform(0.5, 1), 4),
                captured=True,
            )
            drafts.append(Draft(Space(project, ME), statement))
        store.write(drafts, dict(zip(map(thought_id, texts), quantize(vectors), strict=True)))


def build(root: Path, text: Text, hot: int, cold: int = 0) -> Path:
    """A node with that many thoughts in each tier. One that was built before is used again."""
    if not (root / "built").exists():
        store = open_store(root, text)
        for start in range(0, cold, 50_000):
            fill(store, text, hot + start, min(50_000, cold - start), age=400 * 86_400)
            cool(store, 0)
        fill(store, text, 0, hot)
        cool(store, hot)
        store._database.scrub()
        store.close()
        (root / "built").touch()
    return root


def environment(root: Path) -> dict[str, str]:
    """Nothing inherited may point at a real agent's settings, and nothing leaves loopback."""
    foreign = ("CK_", "CLAUDE", "CODEX", "OPENCODE", "XDG_", "PYTHONDONTWRITEBYTECODE")  # an install has bytecode
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | {
        "CK_HOME": str(root / "state"),
        "CK_LISTEN": "127.0.0.1:0",
        "CK_DISCOVERY": "off",
        "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
        "HOME": str(root / "home"),
    }


def command(root: Path, *words: str) -> str:
    done = subprocess.run([COMMAND, *words], cwd=root / "shop", env=environment(root), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


@contextmanager
def serving(root: Path) -> Iterator[Connection]:
    """The daemon of a built node, with its project opted in and Claude Code wired in a scratch home."""
    for folder in ("home", "shop"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    connection = Connection(root / "shop", Home(root / "state"))
    try:
        command(root, "init", "--agent", "claude", "--identity", PROJECT)
        yield connection
    finally:
        connection.stop()
