"""Tool calls for the scripted model, as each agent's model would make them."""

import json

RUNNABLE = ("claude", "codex", "copilot", "gemini", "opencode")  # Cursor cannot be pointed at another model
PATCH = "*** Begin Patch\n*** Update File: cart.py\n@@\n-TAX = 1\n+TAX = 2\n*** End Patch"
DONE = {"say": "Done."}


def _call(tool, **arguments):
    return {"call": tool, "with": arguments}


def _script(tool, arguments):
    return {"call": "exec", "with": f"text(await tools.{tool}({json.dumps(arguments)}))"}


def read(agent, file):
    return {
        "claude": _call("Read", file_path=file),
        "codex": _script("exec_command", {"cmd": f"cat {file}"}),
        "copilot": _call("view", path=file),
        "gemini": _call("read_file", file_path=file),
        "opencode": _call("read", filePath=file),
    }[agent]


def raise_tax(agent, file):
    old, new = "TAX = 1", "TAX = 2"
    return {
        "claude": _call("Edit", file_path=file, old_string=old, new_string=new),
        "codex": _script("apply_patch", PATCH),
        "copilot": _call("edit", path=file, old_str=old, new_str=new),
        "gemini": _call("replace", file_path="cart.py", old_string=old, new_string=new, instruction="Raise it"),
        "opencode": _call("edit", filePath=file, oldString=old, newString=new),
    }[agent]


def run(agent, command, folder="."):
    """Only some agents' tools take a folder."""
    return {
        "claude": _call("Bash", command=command),
        "codex": _script("exec_command", {"cmd": command, "workdir": folder}),
        "copilot": _call("bash", command=command, description="Run"),
        "gemini": _call("run_shell_command", command=command, dir_path=folder),
        "opencode": _call("bash", command=command, description="Run", workdir=folder),
    }[agent]


def delegate(agent, task, *its_moves):
    """With the moves that end the subagent. Not for Codex, whose subagents run beside their parent."""
    call = {
        "claude": _call(
            "Agent", description="Look", prompt=task, subagent_type="general-purpose", run_in_background=False
        ),
        "copilot": _call("task", description="Look", prompt=task, agent_type="general-purpose", name="look"),
        "gemini": _call("invoke_agent", agent_name="generalist", prompt=task),
        "opencode": _call("task", description="Look", prompt=task, subagent_type="general"),
    }[agent]
    return call, *its_moves, _call("complete_task", result={"response": "Looked."}) if agent == "gemini" else DONE


def spawn(task, briefing):
    """Codex's last moves. Parent and subagent take theirs in no fixed order, so both wait for the `briefing`."""
    call = _call("spawn_agent", task_name="look", message=task) | {"namespace": "collaboration"}
    return call, DONE | {"after": briefing}, DONE | {"after": briefing}


def mcp(agent, tool, arguments):
    if agent == "codex":
        return _script(f"mcp__ck__{tool}", arguments)
    prefix = {"claude": "mcp__ck__", "copilot": "ck-", "gemini": "mcp_ck_", "opencode": "ck_"}[agent]
    return _call(prefix + tool, **arguments)
