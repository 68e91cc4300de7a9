"""What hooks cost in a repository of 50,000 files against one of 500, while HEAD keeps moving under memory.

Run `python bench/checkouts.py`. Both daemons run at once, and take turns.
"""

import json
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hooks import CODE, payloads
from stores import environment, serving

SIZES = {"small": 500, "large": 50_000}
THOUGHTS = 200
ROUNDS, ROUNDS_A_COMMIT = 15, 5
WORDINGS = (
    "Report {0} is built by parts/{1}/report_{0}.sql.",
    "The monthly totals of region {0} come from total_of_{0}().",
    "LIMIT_{0} is 50 for the nightly export of region {0}.",
    "Region {0} has its own tax rate.",
)


def git(root: Path, *words: str, given: bytes = b"") -> None:
    command = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", "-C", str(root / "shop"), *words]
    subprocess.run(command, input=given, env=environment(root), check=True, capture_output=True)


def path_of(number: int) -> str:
    return f"parts/{number % 200}/report_{number}.sql"


def make(root: Path, files: int) -> None:
    (root / "shop").mkdir(parents=True)
    git(root, "init", "-b", "main")
    texts = (f"LIMIT_{n} = 50\nselect total_of_{n}(price) from orders;\n" for n in range(files))
    stream = "commit refs/heads/main\ncommitter dev <dev@example.com> 1700000000 +0000\ndata 0\n"
    stream += "".join(f"M 644 inline {path_of(n)}\ndata {len(text)}\n{text}\n" for n, text in enumerate(texts))
    git(root, "fast-import", given=stream.encode())
    git(root, "reset", "--hard")
    (root / "shop/cart.py").write_text(CODE)
    (root / "conversation.jsonl").touch()
    said = {"kind": "fact", "at": "2024-01-01T00:00:00Z", "captured": True, "confidence": 0.9, "author": "dev"}
    rows = (
        {"type": "thought", "text": WORDINGS[n % 4].format(n, n % 200), "statements": [said | {"id": f"{n:032x}"}]}
        for n in range(THOUGHTS)
    )
    (root / "thoughts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def measure() -> dict[str, Any]:
    taken, daemons, surveys = defaultdict[tuple[str, str], list[float]](list), {}, {}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        roots = {size: Path(folder, size) for size in SIZES}
        for size, root in roots.items():
            make(root, SIZES[size])
            daemons[size] = stack.enter_context(serving(root))
            began = time.perf_counter()
            daemons[size].call("import", file=str(root / "thoughts.jsonl"))
            daemons[size].call("gc")
            surveys[size] = round(time.perf_counter() - began, 1)
        for number in range(ROUNDS):
            for size, root in roots.items():
                if number % ROUNDS_A_COMMIT == 0:
                    git(root, "rm", *map(path_of, range(number, number + ROUNDS_A_COMMIT)))
                    git(root, "commit", "-m", "Drop some reports")
                for name, payload in payloads(root, number).items():
                    hook, began = [str(root / "state/bin/ck-hook"), "claude"], time.perf_counter()
                    given = json.dumps(payload).encode()
                    subprocess.run(hook, input=given, env=environment(root), stdout=subprocess.PIPE, check=True)
                    taken[size, name].append(time.perf_counter() - began)
        daemons["large"].call("gc")
        marked = sum(one["stale"] for one in daemons["large"].call("show", limit=THOUGHTS)["thoughts"])
    medians = {key: statistics.median(seconds) for key, seconds in taken.items()}
    return {
        "large_to_small": {name: round(medians["large", name] / medians["small", name], 2) for _, name in medians},
        "large_ms": {name: round(medians["large", name] * 1000) for _, name in medians},
        "import_and_first_survey_s": surveys,
        "marked": marked,
        "overtaken": sum(number % 4 != 3 for number in range(ROUNDS)),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
