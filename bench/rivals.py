"""CogniKernel and Chroma, each from PyPI in an environment of its own, on the same inputs as ck-node."""

import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from hooks import CODE, payloads
from stores import Text, environment, serving
from timing import disk_bytes, milliseconds, spread

ROUNDS = 11
COGNIKERNEL_HOOKS = {"start": "session-start", "prompt": "user-prompt", "before_read": "pretool", "stop": "stop"}

_COGNIKERNEL_RECALL = """
import json, sys, time
from cognikernel.integration.query import recall_memory
taken = []
for question in json.load(sys.stdin):
    began = time.perf_counter()
    assert not recall_memory(sys.argv[1], question).startswith(("recall failed", "No CogniKernel"))
    taken.append((time.perf_counter() - began) * 1000)
print(json.dumps(taken))
"""

_COGNIKERNEL_MODELS = """
import importlib, json
active = {}
for name in ("extraction.salience", "extraction.salience_v2", "delta.supersede_xenc", "embedding.model"):
    try:
        active[name] = importlib.import_module(f"cognikernel.{name}").is_available()
    except ImportError:
        active[name] = False
print(json.dumps(active))
"""

_CHROMA = """
import json, sys, time
import chromadb, numpy as np
folder, step = sys.argv[1], sys.argv[2]
began = time.perf_counter()
client = chromadb.PersistentClient(f"{folder}/db", chromadb.Settings(anonymized_telemetry=False))
collection = client.get_or_create_collection("thoughts", embedding_function=None, metadata={"hnsw:space": "cosine"})
if step == "add":
    vectors, texts = np.load(f"{folder}/vectors.npy"), json.load(open(f"{folder}/texts.json"))
    for at in range(0, len(texts), 5000):
        part = texts[at : at + 5000]
        collection.add([str(at + n) for n in range(len(part))], vectors[at : at + 5000], documents=part)
    print(json.dumps({"loaded_per_s": round(len(texts) / (time.perf_counter() - began))}))
else:
    taken = []
    for vector in np.load(f"{folder}/questions.npy"):
        asked = time.perf_counter()
        collection.query(query_embeddings=[vector], n_results=5)
        taken.append((time.perf_counter() - asked) * 1000)
    resident = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmRSS"))
    print(json.dumps({"taken": taken, "memory_mb": round(resident * 1024 / 1e6)}))
"""


def _python(folder: Path, requirement: str) -> str:
    python = str(folder / "bin/python")
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "--only-binary", ":all:", requirement], check=True)
    return python


def cognikernel(work: Path, data: Path, text: Text, project: str = "amytis") -> dict[str, Any]:
    """Both tools capture one project's real conversations, and then answer the same hooks and questions."""
    python = _python(work / "cognikernel", "cognikernel==0.1.3")
    shutil.rmtree(root := work / "beside", ignore_errors=True)
    shop, transcripts = root / "shop", sorted((data / "conversations" / project).glob("*.jsonl"))

    def run(*words: object, given: str = "") -> str:
        options: dict[str, Any] = {"env": environment(root), "cwd": shop, "capture_output": True, "text": True}
        return str(subprocess.run(list(map(str, words)), input=given, check=True, **options).stdout)

    def theirs(*words: object, given: str = "") -> str:
        return run(python, "-m", "cognikernel", *words, given=given)

    with serving(root) as daemon:
        (shop / "cart.py").write_text(CODE)
        theirs("init", shop)
        captured = {
            "cognikernel": milliseconds(
                lambda file: theirs("extract", shop, file, "--jsonl", "--auto-session-id"), transcripts
            ),
            "ck-node": milliseconds(lambda file: daemon.call("capture", files=[str(file)]), transcripts),
        }
        taken: dict[str, list[float]] = {}
        for number in range(ROUNDS):
            for name, hook in COGNIKERNEL_HOOKS.items():
                payload = payloads(root, number)[name]
                kept = root / f"home/.claude/projects/shop/{payload['session_id']}.jsonl"  # where its stop hook looks
                kept.parent.mkdir(parents=True, exist_ok=True)
                said = {"type": "user", "uuid": str(number), "sessionId": "1", "message": {"content": "Good morning."}}
                for path in (kept, root / "conversation.jsonl"):
                    path.write_text(json.dumps(said) + "\n")
                commands = {
                    "python": [sys.executable, "-c", "pass"],
                    f"cognikernel {name}": [python, "-m", "cognikernel", f"hook-{hook}"],
                    f"ck-node {name}": [root / "state/bin/ck-hook", "claude"],
                }
                for label, words in commands.items():
                    taken.setdefault(label, []).extend(
                        milliseconds(lambda given, words=words: run(*words, given=given), [json.dumps(payload)])
                    )
        questions, models = text.questions[-100:], json.loads(run(python, "-c", _COGNIKERNEL_MODELS))
        recall = {
            "cognikernel": spread(
                json.loads(run(python, "-c", _COGNIKERNEL_RECALL, shop, given=json.dumps(questions)))
            ),
            "ck-node": spread(milliseconds(lambda question: daemon.call("recall", query=question), questions)),
        }
    floor = statistics.median(taken.pop("python"))
    return {
        "cognikernel_models_active": models,
        "hooks_times_python": {label: round(statistics.median(times) / floor, 1) for label, times in taken.items()},
        "capture_s": {tool: round(sum(times) / 1000, 1) for tool, times in captured.items()},
        "recall": recall,
    }


def chroma(work: Path, text: Text, thoughts: int = 100_000) -> dict[str, Any]:
    """Vector search alone, in its own process, with the questions already embedded."""
    python = _python(work / "chroma", "chromadb==1.5.9")
    shutil.rmtree(folder := work / "chroma-data", ignore_errors=True)
    folder.mkdir()
    texts, vectors = text.thoughts(0, thoughts)
    np.save(folder / "vectors.npy", vectors)
    np.save(folder / "questions.npy", text.encoder.embed(text.questions[:300]))
    (folder / "texts.json").write_text(json.dumps(texts))
    added, asked = (
        json.loads(subprocess.run([python, "-c", _CHROMA, folder, step], check=True, stdout=subprocess.PIPE).stdout)
        for step in ("add", "query")
    )
    disk = disk_bytes(folder / "db") // thoughts
    return added | spread(asked["taken"][1:]) | {"memory_mb": asked["memory_mb"], "disk_bytes_per_thought": disk}
