"""What agents ask beyond recall: the start block, the skeleton, and what is related to a thought or a file."""

from collections.abc import Sequence
from pathlib import Path

from ck_node import results
from ck_node.agents import lines
from ck_node.agents.windows import Windows
from ck_node.claims.truth import Truth
from ck_node.delivery.briefing import Briefing
from ck_node.delivery.skeletons import Skeletons
from ck_node.delivery.telemetry import Telemetry
from ck_node.machine.errors import CkError
from ck_node.memory.recalling import Recaller
from ck_node.operations.origins import on_file
from ck_node.operations.reading import named
from ck_node.operations.table import Call, operation
from ck_node.store import EVIDENCE, Store, Stored

MAX_RELATED = 12  # thoughts
REFRESH_SECONDS = 20.0  # then a large checkout is answered for in part, and the rest follows in the background


@operation
def start_block(call: Call, briefing: Briefing, truth: Truth, /) -> results.Block:
    """As the caller's conversation would get it now. Reading it is no use of what it holds."""
    truth.catch_up(call.project)
    found = briefing.block(call.project.require_on(), call.conversation, str(call.cwd))
    return {"block": lines.block(found), "lines": found}


@operation
def which_conversation(call: Call, briefing: Briefing, /) -> dict[str, str]:
    """For an MCP server, which its agent tells little or nothing of the conversation."""
    return {"conversation": briefing.conversation(call.agent, call.project, call.conversation)}


@operation
def answered(
    call: Call, telemetry: Telemetry, windows: Windows, /, thoughts: Sequence[str], size: int
) -> dict[str, str]:
    """An MCP tool showed these thoughts, by their short ids, in `size` bytes."""
    if call.project.on:
        shown = [short for short in thoughts if lines.ids_in(f"[{short} ]")]
        windows.show(call.conversation, shown)
        telemetry.injected(call.project, call.agent, call.conversation, "mcp", size, len(shown))
    return {}


@operation
def skeleton(
    call: Call, skeletons: Skeletons, /, path: str = "", diagram: bool = False, budget: int = 6000
) -> results.Skeleton:
    root, relative = _root(call), path and call.relative(path)
    if not (target := (root / relative).resolve()).is_relative_to(root) or not target.exists():
        raise CkError(f"{path[:200]!r} is no file or folder of this checkout; give a path from {root}")
    code = skeletons.fresh(root, REFRESH_SECONDS)
    return {"text": code.diagram(relative) if diagram else code.outline(relative, budget), "complete": code.ready}


@operation
def find_related(
    call: Call, store: Store, recaller: Recaller, skeletons: Skeletons, /, thought: str = "", file: str = ""
) -> results.Related:
    """For a file: the thoughts on it, and the files next to it. For a thought: what it is linked to, and like."""
    if bool(thought) == bool(file):
        raise CkError("name either a thought or a file")
    if thought and call.project.root and " " not in thought and len(thought) < 256 and call.path(thought).is_file():
        thought, file = "", thought
    if thought:
        stored = named(call, recaller, thought)
        found, files = _near_thought(call, store, recaller, stored), list(stored.record.files)
    else:
        file = call.relative(file)
        files = skeletons.fresh(_root(call), REFRESH_SECONDS).related(file) if call.project.on else []
        found = _on_file(call, store, file, "this file")
        found += [related for other in files[:5] for related in _on_file(call, store, other, other)]
    distinct: dict[bytes, results.Neighbour] = {}
    for relation, other in found:
        if len(distinct) < MAX_RELATED and other.record.id not in distinct and other.record.kind != EVIDENCE:
            distinct[other.record.id] = {**call.presenter.present(other), "relation": relation}
    subject = call.presenter.present(stored) if thought else None
    return {"thought": subject, "thoughts": list(distinct.values()), "files": files}


def _root(call: Call) -> Path:
    if not (root := call.project.require_on().root):
        raise CkError("this project has no checkout on this machine; run the command in one")
    return root


def _on_file(call: Call, store: Store, file: str, relation: str) -> list[tuple[str, Stored]]:
    return [(f"on {relation}", stored) for stored in on_file(call, store, file)]


def _near_thought(call: Call, store: Store, recaller: Recaller, stored: Stored) -> list[tuple[str, Stored]]:
    record = stored.record
    linked = store.records.many([link.number for link in record.links])
    found = [(link.relation, linked[link.number]) for link in record.links if link.number in linked]
    ranking, corpus = recaller.search(call.project.readable, record.text, MAX_RELATED)
    found += [("similar", corpus.stored[hit.item.number]) for hit in ranking.hits]
    found += [related for file in record.files[:3] for related in _on_file(call, store, file, file)]
    return [
        (relation, other) for relation, other in found if other.record.id != record.id and not other.record.archived
    ]
