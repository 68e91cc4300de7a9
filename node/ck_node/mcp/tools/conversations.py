"""Tools for past conversations and for handing this one on."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ck_node.agents.lines import SHORT_ID, ago, inert, name
from ck_node.api import Client
from ck_node.mcp.table import tool

STEP_CHARACTERS = 400
Tasks = Mapping[str, str | Sequence[str]] | Sequence[str | Mapping[str, str]]


@tool(read_only=True)
def session_log(
    daemon: Client, view: Literal["list", "tree"] = "list", kind: str = "", query: str = "", limit: int = 10
) -> list[str]:
    """Past conversations, as a list or as a tree of resumes, forks and subagents.

    `query` finds the steps that have all its words. `kind` keeps one kind of step: a thought's kind (decision, task,
    assumption, dead_end, ...) or edit, command, test, failure, checkpoint, handoff.
    """
    result = daemon.log(query=query, kinds=[kind] * bool(kind), limit=limit, tree=view == "tree")
    found = []
    for one in result["conversations"]:
        indent = "  " * one.get("depth", 0)
        facts = ", ".join(map(name, filter(None, (one["agent"], one["relation"], ago(one["updated"]), one["where"]))))
        about = inert(" — ".join(filter(None, (one["focus"], one["summary"]))))[:STEP_CHARACTERS]
        found.append(f"{indent}- {name(one['id'])} ({facts}) {about}")
        for step in one["matches"]:
            kind_of = name(step["kind"]) + " (ended)" * (step.get("current") is False)
            named = f" (id {step['id'][:SHORT_ID]})" if "id" in step else ""
            found.append(f"{indent}  - {kind_of}, {ago(step['at'])}: {inert(step['text'])[:STEP_CHARACTERS]}{named}")
    return (found or ["No conversation has that."]) + ["There are older ones; raise `limit`."] * result["more"]


@tool(read_only=False, without=("to",))
def checkpoint(daemon: Client, tasks: Tasks = (), **given: Any) -> list[str]:
    """Hand this conversation on: the next one starts with this, and with the files edited and the commands that failed.

    `summary` says where the work stands. `tasks` maps each task's text or id to open, blocked or done.
    """
    result = daemon.checkpoint(tasks=_states(tasks), **given)
    if not result["id"]:
        return ["Nothing has happened that is worth handing on. Give a summary or tasks."]
    return [f"Saved the handoff {result['id'][:SHORT_ID]}, for: {inert(result['audience'])}."]


def _states(tasks: Tasks) -> dict[str, str]:
    """Models also send lists by state, lists of objects, and plain lists of what is open."""
    if isinstance(tasks, Mapping):
        by_state = {text: state for state, texts in tasks.items() if not isinstance(texts, str) for text in texts}
        return by_state | {text: state for text, state in tasks.items() if isinstance(state, str)}
    rows = [{"text": task} if isinstance(task, str) else task for task in tasks]
    return {row.get("text") or row.get("task", ""): row.get("state") or row.get("status", "open") for row in rows}
