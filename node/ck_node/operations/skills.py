"""Skills: listing, adding, removing and sharing them."""

import secrets

from ck_crdt.drafts import ending
from ck_crdt.entries import GLOBAL, LOCAL, ME, Draft, Space
from ck_crdt.thoughts import Replacement, normalise
from ck_crdt.view import Thought
from ck_node.agents import skills as known
from ck_node.errors import CkError
from ck_node.memory.presenting import Presenter, is_id
from ck_node.memory.stating import clean
from ck_node.operations.sharing import team_named
from ck_node.operations.table import Call, operation
from ck_node.operations.writing import check_text, state
from ck_node.rows import Json


def _named(call: Call, given: str) -> list[known.Skill]:
    """Mine of that name if there is one, or else the one of a teammate."""
    every = known.current(call.node.store)
    found = [skill for skill in every if skill.name == given]
    found = found or [skill for skill in every if is_id(given) and skill.thought.id.hex().startswith(given.lower())]
    if mine := [skill for skill in found if skill.mine]:
        return mine
    if len(found) != 1:
        problem = "several teammates have a skill" if found else "there is no skill"
        raise CkError(f"{problem} called {given[:64]!r}; give a name or an id that `ck-node skills` shows")
    return found


def _publish(call: Call, thought: Thought, team: str) -> None:
    """The statement keeps its id, so it stays one occasion."""
    said = [one for one in thought.standing if call.node.stater.is_mine(one) and one.audiences != {LOCAL}]
    if not said:
        raise CkError("only what you stated for your own devices can be shared; add it again yourself")
    if team not in said[-1].audiences:
        call.node.store.write([Draft(Space(GLOBAL, team), said[-1].body, said[-1].entries[0].after)])


def _end(call: Call, skill: known.Skill, by: Thought | None = None) -> None:
    """A teammate's skill ends for me alone."""
    store, old = call.node.store, skill.thought
    act = Replacement(secrets.token_bytes(16), old.id, (), by.id if by else b"", store.clock())
    mine = [said for said in old.standing if call.node.stater.is_mine(said)]
    others = [said for said in old.standing if said not in mine]
    store.write(ending(act, mine, by.audiences if by else ()) + ending(act, others, [ME]))


@operation
def skills(call: Call, name: str = "") -> Json:
    found = _named(call, name) if name else known.current(call.node.store)
    return {"skills": [known.present(call.node.store, skill) for skill in found]}


@operation
def skill_add(call: Call, text: str, name: str = "", default_name: str = "") -> Json:
    """Replaces my skill of the same name, also in the teams that it was shared with."""
    store, text = call.node.store, normalise(check_text(text, "skill"))
    name = name or known.field_of(text, "name").replace(" ", "-") or default_name.replace(" ", "-")
    if not known.NAME.fullmatch(name) or clean(name) != name:
        raise CkError(f"{clean(name)[:64]!r} cannot name a skill; give --name with letters, digits, dots and dashes")
    if not known.body(text):
        raise CkError("the skill is empty; write it in Markdown")
    older = [skill for skill in known.current(store) if skill.mine and skill.name == name]
    stated = state(call, text, "skill", everywhere=True, audience=ME, details={"name": name})
    new = bytes.fromhex(stated["id"])
    audiences = {audience for skill in older for said in skill.thought.standing for audience in said.audiences}
    for team in audiences - {ME, LOCAL}:
        if not call.agent and store.circles[team].is_active(store.own):
            _publish(call, store.thought([GLOBAL], new), team)
    replaced = [skill for skill in older if skill.thought.id != new]
    for skill in replaced:
        _end(call, skill, store.thought([GLOBAL], new))
    added = known.present(store, known.Skill(store.thought([GLOBAL], new), name, True))
    return added | {"replaced": bool(replaced), "redacted": stated["redacted"]}


@operation
def skill_remove(call: Call, name: str) -> Json:
    found = _named(call, name)
    for skill in found:
        _end(call, skill)
    return {"id": found[0].thought.id.hex(), "name": found[0].name, "mine": found[0].mine}


@operation
def skill_share(call: Call, name: str, team: str) -> Json:
    """`name` may also be the id of any other global thought, such as a preference."""
    call.require_person("share a skill")
    circle, store = team_named(call, team), call.node.store
    if is_id(name) and all(skill.name != name for skill in known.current(store)):
        thought = Presenter(store, [GLOBAL]).find_thought(name)
    else:
        thought = _named(call, name)[0].thought
    _publish(call, thought, circle.audience)
    return {"id": thought.id.hex(), "team": circle.name}
