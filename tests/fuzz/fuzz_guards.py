"""Coverage-guided fuzzing of how guards read commands, edits and rules. Needs `pip install atheris`.

python tests/fuzz/fuzz_guards.py call|rule [CORPUS] -max_total_time=60
"""

import sys
import tempfile
from pathlib import Path

import atheris
from harness import fuzz, text_mutations

GRAMMAR = [f"ck_node.agents.{name}" for name in ("attempts", "powershell", "programs", "shell")]
with atheris.instrument_imports(include=["ck_node.guards", *GRAMMAR]):
    from ck_node.agents import shell
    from ck_node.guards import corrections
    from ck_node.guards.phrases import prohibitions, zone
    from ck_node.guards.places import places_in
    from guards.typed import call, rows

TYPED = rows("development.txt")
CALLS = [act.partition(" ")[2].replace("\\n", "\n") for _, *acts in TYPED for act in acts] + [
    "A=1 sudo -u me env B=2 timeout -s KILL 5 /usr/bin/git -C . push -f",
    "if true; then for b in x; do (cd a; rm $b); done; fi; pushd b && popd",
    "cat <<EOF > a.py && echo 'rm x' | bash\nprint(`ls`)\nEOF",
    "docker compose exec -T web ssh -p 22 host 'uv run python -m pytest' 2>&1 <<< $'a\\n'",
    "apply_patch <<EOF\n*** Update File: a.py\n@@\n-a\n+b\n*** Move to: b.py\nEOF",
    "nl -ba a.py | sed -n '1,4p'",
    "$env:A='1'; & 'C:\\Git\\git.exe' log; @'\nx\n'@ | Out-File -FilePath a.txt; pwsh -Command \"iex 'rm b'\"",
]
SYNTAX = [
    "$(",
    "${",
    "<(",
    "<<E\n",
    "\nE\n",
    "&&",
    "@'\n",
    " -c ",
    " -- ",
    "~x/",
    "C:",
    "..",
    "日本",
    *"'\"`\\|;>(){}[*=\n\0",
]
RULES = [rule for rule, *_ in TYPED] + ["command just fresh\npackage moment\npath src/**/*.ts\ncode Date.parse("]
WORDS = [f" {word} " for word in " ".join(RULES).split()]


def tool_call(forbidden, data):
    text = data.decode(errors="replace")
    shell.range_read(text)
    for act in ("$", ">", "a.py:", "a.ts:", "package.json:"):
        made = call(f"{act} {text}")
        assert len(made.commands) <= shell.MAX_RUNS
        for one in forbidden:
            if not made.keys.isdisjoint(one.keys):
                one.match(made)


def rule(calls, data):
    text = data.decode(errors="replace")
    read = [*prohibitions(text), *prohibitions(text, "dead_end"), *zone(text, places_in(text), ())]
    for one in (*read, *corrections.read(text)):
        str(one).encode()
        for made in calls:
            if not made.keys.isdisjoint(one.keys):
                one.match(made)


if __name__ == "__main__":
    if {"call": True, "rule": False}[sys.argv.pop(1)]:
        target, against, samples, pieces = tool_call, [p for r in RULES for p in prohibitions(r)], CALLS, SYNTAX
    else:
        target, against, samples, pieces = rule, [call(breaks) for _, breaks, _ in TYPED], RULES, WORDS + SYNTAX * 20
    with tempfile.TemporaryDirectory() as scratch:
        fuzz(lambda data: target(against, data), Path(scratch), map(str.encode, samples), text_mutations(pieces))
