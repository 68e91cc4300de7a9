"""Rules as people type them, each with a call that breaks it and a near miss."""

from pathlib import Path
from types import SimpleNamespace

from ck_node.agents.attempts import attempt_of
from ck_node.agents.events import HookEvent
from ck_node.guards.calls import Call
from ck_node.guards.phrases import prohibitions
from ck_node.guards.prohibitions import Match

ROOT = Path("/no/such/checkout")


def rows(name):
    lines = (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
    return [line.split(" ||| ") for line in lines if not line.startswith("#")]


def call(act, branch="work", asked="", **more):
    """An act is `$ COMMAND`, `> POWERSHELL`, `PATH: ADDED TEXT`, or `+PATH: TEXT` for a new file."""
    if act[0] in "$>":
        tool, given = {"$": "Bash", ">": "PowerShell"}[act[0]], {"command": act[2:].replace("\\n", "\n")}
    else:
        path, text = act.replace("\\n", "\n").replace("\\t", "\t").split(": ", 1)
        tool, given = "Edit", {"file_path": path.lstrip("+"), "content" if act[0] == "+" else "new_string": text}
    payload = {"cwd": str(ROOT), "tool_name": tool, "tool_input": given | more}
    event = HookEvent("claude", "PreToolUse", "", SimpleNamespace(root=ROOT.resolve()), payload)
    return Call(attempt_of(event), lambda _: branch, asked)


def match(rule, act, kind="hard_constraint", **how):
    made = call(act, **how)
    near = (one for one in prohibitions(rule, kind) if not made.keys.isdisjoint(one.target.keys))
    return max((one.match(made) for one in near), default=Match.NONE)


def score(name):
    """The rules whose breaking call goes through, and those whose near miss is stopped."""
    table = rows(name)
    missed = [rule for rule, breaks, _ in table if match(rule, breaks) != Match.CERTAIN]
    return missed, [rule for rule, _, near in table if match(rule, near) == Match.CERTAIN]


if __name__ == "__main__":
    for name in ("development.txt", "test.txt"):
        missed, wrong = score(name)
        print(f"{name}: stopped {len(rows(name)) - len(missed)} of {len(rows(name))}, and {len(wrong)} near misses")
