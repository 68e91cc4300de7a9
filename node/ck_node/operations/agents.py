"""What agents ask beyond recall: the start block, the skeleton, and what is related to a thought or a file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ck_node.agents import lines
from ck_node.agents.prohibitions import covers
from ck_node.errors import CkError
from ck_node.memory.corpus import Filters, StoreCorpus
from ck_node.operations.reading import named
from ck_node.operations.table import Call, operation
from ck_node.rows import Json
from ck_node.store.records import EVIDENCE, Stored
from ck_retrieval.packing import KIND_WEIGHTS

MAX_RELATED = 12  # thoughts
MAX_READ = 2000  # the latest records that may name a file
REFRESH_SECONDS = 20.0  # then a large checkout is answered for in part, and the rest follows in the background


@operation
def start_block(call: Call) -> Json:
    """As the caller's conversation would get it now. Reading it is no use of what it holds."""
    found = call.node.agents.briefing.block(call.project.require_on(), call.conversation)
    return {"block": lines.block(found), "lines": found}


@operation
def which_conversation(call: Call) -> Json:
    """For an MCP server, which its agent tells little or nothing of the conversation."""
    return {"conversation": call.node.agents.briefing.conversation(call.agent, call.project, call.conversation)}


@operation
def answered(call: Call, thoughts: Sequence[str], size: int) -> Json:
    """An MCP tool showed these thoughts, by their short ids, in `size` bytes."""
    if call.project.on:
        shown = [short for short in thoughts if lines.ids_in(f"[{short} ]")]
        call.node.agents.windows.show(call.conversation, shown)
        call.node.agents.telemetry.injected(call.project, call.agent, call.conversation, "mcp", size, len(shown))
    return {}


@operation
def skeleton(call: Call, path: str = "", diagram: bool = False, budget: int = 6000) -> Json:
    root, relative = _root(call), path and call.relative(path)
    if not (target := (root / relative).resolve()).is_relative_to(root) or not target.exists():
        raise CkError(f"{path[:200]!r} is no file or folder of this checkout; give a path from {root}")
    code = call.node.skeletons.fresh(root, REFRESH_SECONDS)
    return {"text": code.diagram(relative) if diagram else code.outline(relative, budget), "complete": code.ready}


@operation
def find_related(call: Call, thought: str = "", file: str = "") -> Json:
    """For a file: the thoughts on it, and the files next to it. For a thought: what it is linked to, and like."""
    if bool(thought) == bool(file):
        raise CkError("name either a thought or a file")
    if thought and call.project.root and " " not in thought and len(thought) < 256 and call.path(thought).is_file():
        thought, file = "", thought
    if thought:
        stored = named(call, thought)
        found, files = _near_thought(call, stored), list(stored.record.files)
    else:
        file = call.relative(file)
        files = call.node.skeletons.fresh(_root(call), REFRESH_SECONDS).related(file) if call.project.on else []
        found = _on_file(call, file, "this file")
        found += [related for other in files[:5] for related in _on_file(call, other, other)]
    distinct: dict[bytes, Json] = {}
    for relation, other in found:
        if len(distinct) < MAX_RELATED and other.record.id not in distinct and other.record.kind != EVIDENCE:
            distinct[other.record.id] = call.presenter.present(other) | {"relation": relation}
    subject = call.presenter.present(stored) if thought else None
    return {"thought": subject, "thoughts": list(distinct.values()), "files": files}


def _root(call: Call) -> Path:
    if not (root := call.project.require_on().root):
        raise CkError("this project has no checkout on this machine; run the command in one")
    return root


def _on_file(call: Call, file: str, relation: str) -> list[tuple[str, Stored]]:
    """The thoughts that name the file, and the zones and rules that cover it: the gravest, then the latest."""
    store, found = call.node.store, []
    for filters in (Filters(file=file.rpartition("/")[2]), Filters(kinds=("danger_zone", "hard_constraint"))):
        numbers = np.flatnonzero(StoreCorpus(store, call.project.readable, filters).mask())[-MAX_READ:].tolist()
        found += [s for s in store.records.each(numbers) if any(covers(place, file) for place in s.record.files)]
    found.sort(key=lambda stored: (-KIND_WEIGHTS.get(stored.record.kind, 0), -stored.record.at))
    return [(f"on {relation}", stored) for stored in found]


def _near_thought(call: Call, stored: Stored) -> list[tuple[str, Stored]]:
    record, store = stored.record, call.node.store
    linked = store.records.many([link.number for link in record.links])
    found = [(link.relation, linked[link.number]) for link in record.links if link.number in linked]
    ranking, corpus = call.node.recaller.search(call.project.readable, record.text, MAX_RELATED)
    found += [("similar", corpus.stored[hit.item.number]) for hit in ranking.hits]
    found += [related for file in record.files[:3] for related in _on_file(call, file, file)]
    return [
        (relation, other) for relation, other in found if other.record.id != record.id and not other.record.archived
    ]
