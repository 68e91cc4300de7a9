"""An export holds nothing local, such as heat, so nodes that are in sync export the same bytes."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any

from ck_crdt.entries import LOCAL, ME
from ck_crdt.thoughts import Act, Statement
from ck_crdt.view import Signed, Thought
from ck_node.machine import times
from ck_node.machine.rows import Json
from ck_node.memory.bounds import Bounds
from ck_node.store import Store

TEAM = "team"  # an export names no team: these go where the importing project's writes go


def export(store: Store, projects: Sequence[str]) -> Iterator[Json]:
    """Thoughts by id, each followed by the reasons, replacements and marks that start from it."""
    ids = heapq.merge(*((found for found, _ in store.entry_set.matching(project, "")) for project in projects))
    bounds = Bounds(store, projects)
    for thought_hash, _ in itertools.groupby(ids):
        thought = store.thought(projects, thought_hash)
        if not thought.statements:
            continue
        team = bounds.other_team(thought.lead)
        yield _thought_row(thought) | ({"other_team": team} if team else {})
        acts: list[Signed[Act]] = [r for r in thought.reasons if r.body.source == thought.id]
        acts += [act for act in thought.deferred if act.body.thought == thought.id]
        for act in sorted([*acts, *thought.replaced_by, *thought.marks], key=lambda act: (act.body.at, act.body.id)):
            yield {"type": act.entries[0].type} | _row(act)


def _thought_row(thought: Thought) -> Json:
    lead, statements = thought.lead.body, sorted(thought.statements, key=lambda said: (said.body.at, said.body.id))
    return {
        "type": "thought",
        "id": thought.id.hex(),
        "text": thought.text,
        "kind": lead.kind,
        "current": thought.current,
        "archived": thought.marked("archive"),
        "pinned": thought.marked("pin"),
        "author": lead.author,
        **({"accepted_proposal": True} if lead.is_accepted_proposal else {}),
        "at": times.iso(lead.at),
        "refs": list(dict.fromkeys(said.body.ref for said in statements if said.body.ref)),
        "statements": [_row(said) | _quotes(said, thought) for said in statements],
    }


def _quotes(said: Signed[Statement], thought: Thought) -> Json:
    quoted = [other.hex() for other in said.entries[0].about if other != thought.id]
    return {"quotes": quoted} if quoted else {}


def _row(signed: Signed[Statement | Act]) -> Json:
    row = {
        field.name: _plain(getattr(signed.body, field.name)) for field in fields(signed.body) if field.name != "text"
    }
    widest = TEAM if signed.audiences - {ME, LOCAL} else ME if ME in signed.audiences else LOCAL
    return row | {"at": times.iso(signed.body.at), "audience": widest}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return (
        value.hex() if isinstance(value, bytes) else dict(sorted(value.items())) if isinstance(value, dict) else value
    )


def markdown(rows: Iterable[Json], title: str) -> Iterator[str]:
    """An export for reading: what is current, by kind, with its reasons."""
    kinds: dict[str, list[Json]] = defaultdict(list)
    reasons: dict[str, list[Json]] = defaultdict(list)
    for row in rows:
        if row["type"] == "thought" and row["current"] and not row["archived"]:
            author = row["author"] + f"'s agent, accepted by {row['author']}" * ("accepted_proposal" in row)
            author += f" from team {row['other_team']}" if "other_team" in row else ""
            kinds[row["kind"]].append({name: row[name] for name in ("id", "text", "at")} | {"author": author})
        elif row["type"] == "reason" and row["words"] and row["relation"] in ("because", "instead_of"):
            reasons[row["source"]].append(row)
    yield f"# Memory of {title}"
    for kind in sorted(kinds):
        yield f"\n## {kind.replace('_', ' ').capitalize()}s\n"
        for row in sorted(kinds[kind], key=lambda row: row["at"]):
            yield f"- {row['text']} ({row['author']}, {row['at'][:10]}, {row['id'][:8]})".replace("\n", "\n  ")
            for reason in reasons[row["id"]]:
                yield f"  - {reason['relation'].replace('_', ' ')}: {reason['words']}".replace("\n", "\n    ")
