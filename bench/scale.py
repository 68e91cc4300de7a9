"""Recall, start-up, memory, disk and import at scale, each beside its floor: the bare encoder, FAISS and tantivy."""

import json
import shutil
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any

import faiss
import stores
from stores import Text, build, command, environment, fill, open_store, serving
from timing import await_quiet, cpu_seconds, disk_bytes, milliseconds, resident_mb, spread

from ck_crdt.thoughts import thought_id
from ck_node.machine.client import Connection
from ck_node.machine.home import Home
from ck_node.memory.corpus import StoreCorpus

Figures = dict[str, Any]
CANDIDATES = 100
SMALL_PROJECTS, SMALL_PROJECT_THOUGHTS = 50, 200
IMPORTED = 5000
FORGETS = 5


def floors(root: Path, text: Text) -> dict[str, Callable[[str], object]]:
    """One embedding, one FAISS search and one tantivy search: on the node's own indexes, and with plain SQ8."""
    store = open_store(root, text)
    corpus, words, vectors = StoreCorpus(store, [stores.PROJECT]), store.words, store.vectors
    scopes, mask = corpus.scopes(), corpus.mask()
    assert vectors
    hot = text.thoughts(0, vectors.count())[1]
    store.close()
    faiss.omp_set_num_threads(1)
    plain = faiss.IndexScalarQuantizer(hot.shape[1], faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT)
    plain.train(hot[:10_000])
    plain.add(hot)
    return {
        "floor": lambda q: (
            vectors.search(text.encoder.embed([q]), CANDIDATES, mask),
            words.search(q, scopes, CANDIDATES),
        ),
        "floor_sq8": lambda q: (plain.search(text.encoder.embed([q]), CANDIDATES), words.search(q, scopes, CANDIDATES)),
    }


def recall(root: Path, text: Text, thoughts: int) -> Figures:
    """The floor and the daemon take each question in turn, so that both meet the same machine."""
    bare = floors(root, text)
    with serving(root) as connection:
        connection.stop()
        began = time.perf_counter()
        command(root, "recall", text.questions[-1])
        start = time.perf_counter() - began
        status = connection.call("status")
        await_quiet(status["pid"])
        timed = {"daemon": lambda question: connection.call("recall", query=question)} | bare
        milliseconds(timed["daemon"], text.sentences[:20])
        taken: dict[str, list[float]] = {name: [] for name in timed}
        used: dict[str, list[float]] = {name: [] for name in timed}
        for question in text.questions:
            for name, work in timed.items():
                before = time.process_time() + cpu_seconds(status["pid"])
                taken[name] += milliseconds(work, [question])
                used[name].append(time.process_time() + cpu_seconds(status["pid"]) - before)
        figures: Figures = {name: spread(times) for name, times in taken.items()}
        process = spread(milliseconds(lambda question: command(root, "recall", question), text.questions[:21]))
        memory = resident_mb(status["pid"])
        command(root, "remember", "Release builds are signed on the build machine", "--local")
        _capture_once(root)
        with_models = resident_mb(status["pid"])
    return figures | {
        "thoughts": status["thoughts"],
        "times_floor": round(figures["daemon"]["median_ms"] / figures["floor"]["median_ms"], 2),
        "times_floor_in_cpu_time": round(statistics.median(used["daemon"]) / statistics.median(used["floor"]), 2),
        "times_floor_sq8": round(figures["daemon"]["median_ms"] / figures["floor_sq8"]["median_ms"], 2),
        "whole_process_ms": process["median_ms"],
        "start_to_first_answer_s": round(start, 2),
        "left_to_embed_at_first_answer": status["without_vectors"],
        "memory_mb": memory,
        "memory_with_every_model_mb": with_models,
        "disk_bytes_per_thought": disk_bytes(root / "state") // thoughts,
    }


def _capture_once(root: Path) -> None:
    """So that the salience and supersession models are loaded too."""
    said = {"role": "user", "content": f"We'll sign release builds with key {time.time_ns()} instead, as it is safer."}
    line = {"type": "user", "uuid": str(time.time_ns()), "sessionId": "bench", "message": said}
    (root / "turn.jsonl").write_text(json.dumps(line) + "\n")
    command(root, "capture", str(root / "turn.jsonl"))


def small_projects(work: Path, text: Text) -> Figures:
    used = {}
    for count in (1, 1 + SMALL_PROJECTS):
        shutil.rmtree(root := work / "projects", ignore_errors=True)
        store = open_store(root, text)
        names = [stores.PROJECT, *(f"example.com/acme/p{n}" for n in range(count - 1))]
        for n, name in enumerate(names):
            fill(store, text, n * SMALL_PROJECT_THOUGHTS, SMALL_PROJECT_THOUGHTS, name)
        store.close()
        with serving(root) as connection:
            for n, name in enumerate(names):
                (folder := root / f"p{n}").mkdir()
                there = Connection(folder, Home(root / "state"))
                there.call("init", identity=name)
                there.call("start_block")
                milliseconds(lambda question, there=there: there.call("recall", query=question), text.questions[:5])  # type: ignore[misc]
            connection.call("gc")
            used[count] = resident_mb(connection.call("status")["pid"])
    return {"added_mb": used[1 + SMALL_PROJECTS] - used[1]}


def copy_of(node: Path, root: Path) -> Path:
    shutil.copytree(node / "state", root / "state", ignore=shutil.ignore_patterns("bin", "wiring"))
    return root


def forgetting(work: Path, text: Text, sizes: dict[str, int]) -> Figures:
    """`ck-node forget` of an old thought, just after a write, on stores that take turns. The first round warms up."""
    shutil.rmtree(work / "forget", ignore_errors=True)
    roots = {size: copy_of(build(work / name, text, size), work / "forget" / name) for name, size in sizes.items()}
    taken = {size: list[tuple[float, float]]() for size in roots}
    with ExitStack() as running:
        daemons = {size: running.enter_context(serving(root)) for size, root in roots.items()}
        for turn in range(1 + FORGETS):
            for size, daemon in daemons.items():
                daemon.call("remember", text=text.sentences[turn])
                pid, (old,) = daemon.call("status")["pid"], text.thoughts(size * (turn + 1) // 7, 1)[0]
                await_quiet(pid)
                began, used = time.perf_counter(), cpu_seconds(pid)
                command(roots[size], "forget", thought_id(old).hex(), "--yes")
                taken[size] += [(time.perf_counter() - began, cpu_seconds(pid) - used)] * (turn > 0)
    medians = {size: [statistics.median(column) for column in zip(*rows, strict=True)] for size, rows in taken.items()}
    return {
        "seconds_and_daemon_cpu": {size: [round(one, 2) for one in both] for size, both in medians.items()},
        "times_the_smaller": {
            large: [round(a / b, 2) for a, b in zip(medians[large], medians[small], strict=True)]
            for small, large in pairwise(medians)
        },
    }


def importing(work: Path, text: Text) -> Figures:
    """Into a copy of the node with 100,000 thoughts: first undisturbed, then with prompt hooks arriving meanwhile."""
    shutil.rmtree(root := work / "import", ignore_errors=True)
    copy_of(build(work / "hot", text, 100_000), root)
    files = []
    for n in range(2):
        texts = text.thoughts(2_000_000 + n * IMPORTED, IMPORTED)[0]
        files.append(root / f"import{n}.jsonl")
        files[n].write_text("".join(json.dumps({"text": said}) + "\n" for said in texts))
    same_texts = text.thoughts(2_000_000, IMPORTED)[0]
    text.encoder.embed(same_texts[:200])
    with serving(root) as connection:
        connection.call("recall", query=text.questions[0])
        # The encoder takes half before the import and half after, so that both meet the same machine.
        bare = milliseconds(text.encoder.embed, [same_texts[::2]])[0]
        taken = milliseconds(lambda file: connection.call("import", file=str(file)), files[:1])[0]
        bare += milliseconds(text.encoder.embed, [same_texts[1::2]])[0]
        busy = threading.Thread(target=connection.call, args=("import",), kwargs={"file": str(files[1])})
        busy.start()
        hooks: list[float] = []
        while busy.is_alive():
            hooks += milliseconds(lambda n: prompt_hook(root, text.questions[n % len(text.questions)], n), [len(hooks)])
            time.sleep(0.05)
    return {
        "thoughts_per_s": round(IMPORTED / taken * 1000),
        "bare_encoder_per_s": round(IMPORTED / bare * 1000),
        "share_of_encoder": round(bare / taken, 2),
        "prompt_hook_meanwhile": spread(hooks) | {"hooks": len(hooks)},
    }


def prompt_hook(root: Path, prompt: str, conversation: int) -> None:
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{conversation}", "cwd": str(root / "shop")}
    launcher, given = root / "state/bin/ck-hook", json.dumps(payload | {"prompt": prompt}).encode()
    subprocess.run([launcher, "claude"], input=given, env=environment(root), stdout=subprocess.DEVNULL, check=True)
