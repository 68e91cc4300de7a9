"""Skills: Markdown that applies in every project. Each is a statement of the global project, known by a name."""

import re
from dataclasses import dataclass

from ck_crdt.entries import GLOBAL
from ck_crdt.view import Thought
from ck_node import results
from ck_node.agents import lines
from ck_node.memory.presenting import Presenter
from ck_node.projects import Project
from ck_node.store import Flag, Store
from ck_retrieval.packing import Line, Section

NAME = re.compile(r"\w[\w.-]{0,63}")
DESCRIPTION_CHARS = 200
WHOLE_BYTES = 700  # a longer skill joins the start block as its name and description
WEIGHT = 0.9  # between a decision and a preference
MAX_SKILLS = 500

_FRONT_MATTER = re.compile(r"---\n(.*?)\n---(?:\n|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Skill:
    thought: Thought
    name: str
    mine: bool


def field_of(text: str, name: str) -> str:
    """A field of the front matter, with its indented further lines."""
    front = _FRONT_MATTER.match(text)
    found = front and re.search(rf"^{name}:[ \t]*(?:[>|][+-]?)?(.*(?:\n[ \t]+.*)*)", front[1], re.MULTILINE | re.I)
    return " ".join(found[1].split()).strip("\"'") if found else ""


def body(text: str) -> str:
    front = _FRONT_MATTER.match(text)
    return text[front.end() :].strip() if front else text


def description(text: str) -> str:
    said = [line for line in body(text).split("\n") if line.strip()]
    prose = next((line for line in said if not line.startswith("#")), "".join(said[:1]))
    return (field_of(text, "description") or prose.strip("# "))[:DESCRIPTION_CHARS]


def current(store: Store) -> list[Skill]:
    """By name, mine first."""
    numbers = store.catalog.numbers(Presenter(store, [GLOBAL]).numbers(), Flag.LIVE, kinds=["skill"])
    found = []
    for record in (stored.record for stored in store.records.each(numbers[-MAX_SKILLS:])):
        if (thought := store.thought([GLOBAL], record.id)).current:
            name = thought.lead.body.details.get("name", "")
            found.append(Skill(thought, name if NAME.fullmatch(name) else record.id.hex()[:8], not record.foreign))
    return sorted(found, key=lambda skill: (skill.name, not skill.mine))


def present(presenter: Presenter, skill: Skill) -> results.Skill:
    thought = skill.thought
    audiences = {audience for said in thought.standing for audience in said.audiences}
    return {
        **presenter.brief(thought),
        "name": skill.name,
        "description": description(thought.text),
        "mine": skill.mine,
        "applies": presenter.bounds.applies(thought),
        "audiences": sorted(map(presenter.audience_name, audiences)),
    }


def sections(store: Store, project: Project, _conversation: str) -> list[Section]:
    presenter, found = Presenter(store, project.readable), []
    for shown in (present(presenter, skill) for skill in current(store) if presenter.bounds.applies(skill.thought)):
        text = body(shown["text"])
        said = text if len(text.encode()) <= WHOLE_BYTES else f"{shown['description']} (`why` with its id gives it all)"
        found.append(Line(f"- {lines.attribution(shown, store.clock())} {shown['name']}: {lines.inert(said)}", WEIGHT))
    return [Section("Skills", found)]
