"""Skills: listing, adding, removing and sharing them, and accepting what teammates offer for every project."""

import secrets
from collections.abc import Sequence

from ck_crdt.drafts import ending
from ck_crdt.entries import GLOBAL, LOCAL, ME, Draft, Space
from ck_crdt.thoughts import ACCEPT, Mark, Reason, Replacement, Statement, normalise
from ck_crdt.view import Signed, Thought, acceptance_prefix
from ck_node import results
from ck_node.delivery import skills as known
from ck_node.federation.service import Federation
from ck_node.machine.errors import CkError
from ck_node.memory.presenting import Presenter, is_id
from ck_node.memory.statements import StatementWriter, clean
from ck_node.operations.sharing import team_named
from ck_node.operations.table import Call, operation
from ck_node.operations.writing import Speaker, check_text
from ck_node.store import Flag, Store


def _named(store: Store, given: str) -> list[known.Skill]:
    """Mine of that name if there is one, or else the one of a teammate."""
    every = known.current(store)
    found = [skill for skill in every if skill.name == given]
    found = found or [skill for skill in every if is_id(given) and skill.thought.id.hex().startswith(given.lower())]
    if mine := [skill for skill in found if skill.mine]:
        return mine
    if len(found) != 1:
        problem = "several teammates have a skill" if found else "there is no skill"
        raise CkError(f"{problem} called {given[:64]!r}; give a name or an id that `ck-node skills` shows")
    return found


def _global(store: Store, given: str) -> Thought:
    """A skill by its name, or any global thought by its id."""
    if is_id(given) and all(skill.name != given for skill in known.current(store)):
        return Presenter(store, [GLOBAL]).find_thought(given)
    return _named(store, given)[0].thought


def _publish(store: Store, statement_writer: StatementWriter, thought: Thought, team: str) -> None:
    """The statement keeps its id, so it stays one occasion."""
    said = [one for one in thought.standing if statement_writer.is_mine(one) and one.audiences != {LOCAL}]
    if not said:
        raise CkError("only what you stated for your own devices can be shared; add it again yourself")
    if team not in said[-1].audiences:
        store.write([Draft(Space(GLOBAL, team), said[-1].body, said[-1].entries[0].after)])


def _end(store: Store, statement_writer: StatementWriter, skill: known.Skill, by: Thought | None = None) -> None:
    """A teammate's skill ends for me alone."""
    old = skill.thought
    act = Replacement(secrets.token_bytes(16), old.id, (), by.id if by else b"", store.clock())
    mine = [said for said in old.standing if statement_writer.is_mine(said)]
    others = [said for said in old.standing if said not in mine]
    store.write(ending(act, mine, by.audiences if by else ()) + ending(act, others, [ME]))


@operation
def skills(call: Call, store: Store, /, name: str = "") -> results.Skills:
    found = _named(store, name) if name else known.current(store)
    return {"skills": [known.present(call.presenter, skill) for skill in found]}


@operation
def skill_add(
    call: Call,
    speaker: Speaker,
    store: Store,
    statement_writer: StatementWriter,
    /,
    text: str,
    name: str = "",
    default_name: str = "",
) -> results.SkillAdded:
    """Replaces my skill of the same name, also in the teams that it was shared with."""
    text = normalise(check_text(text, "skill"))
    name = name or known.field_of(text, "name").replace(" ", "-") or default_name.replace(" ", "-")
    if not known.NAME.fullmatch(name) or clean(name) != name:
        raise CkError(f"{clean(name)[:64]!r} cannot name a skill; give --name with letters, digits, dots and dashes")
    if not known.body(text):
        raise CkError("the skill is empty; write it in Markdown")
    older = [skill for skill in known.current(store) if skill.mine and skill.name == name]
    stated = speaker.state(text, "skill", everywhere=True, audience=ME, details={"name": name})
    new = bytes.fromhex(stated["id"])
    audiences = {audience for skill in older for said in skill.thought.standing for audience in said.audiences}
    for team in audiences - {ME, LOCAL}:
        if not call.agent and store.circles[team].is_active(store.own):
            _publish(store, statement_writer, store.thought([GLOBAL], new), team)
    replaced = [skill for skill in older if skill.thought.id != new]
    for skill in replaced:
        _end(store, statement_writer, skill, store.thought([GLOBAL], new))
    added = known.present(call.presenter, known.Skill(store.thought([GLOBAL], new), name, True))
    return {**added, "replaced": bool(replaced), "redacted": stated["redacted"]}


@operation
def skill_remove(store: Store, statement_writer: StatementWriter, /, name: str) -> results.SkillRemoved:
    found = _named(store, name)
    for skill in found:
        _end(store, statement_writer, skill)
    return {"id": found[0].thought.id.hex(), "name": found[0].name, "mine": found[0].mine}


@operation
def skill_share(
    call: Call, store: Store, federation: Federation, statement_writer: StatementWriter, /, name: str, team: str
) -> results.SkillShared:
    """`name` may also be the id of any other global thought, such as a preference."""
    call.require_person("share a skill")
    circle, thought = team_named(federation, team), _global(store, name)
    _publish(store, statement_writer, thought, circle.audience)
    return {"id": thought.id.hex(), "team": circle.name}


def _on_offer(everywhere: Presenter, thought: Thought) -> list[Signed[Statement | Reason]]:
    """The parts of a global thought that came through a team, and that I have not accepted."""
    reasons = [reason for reason in thought.reasons if reason.body.source == thought.id and reason.body.words]
    parts: list[Signed[Statement | Reason]] = [*thought.standing, *reasons]
    return [part for part in parts if not everywhere.bounds.counts(thought, part)]


@operation
def offers(call: Call, store: Store, /) -> results.Offers:
    """Teammates' global thoughts and skills. Unless accepted, each applies only where I share with its team."""
    found: list[results.Offer] = []
    everywhere = Presenter(store, [GLOBAL])
    for stored in store.records.each(store.catalog.numbers(everywhere.numbers(), Flag.LIVE | Flag.FOREIGN)):
        thought = everywhere.thought(stored.record.id)
        accepted, applies = not _on_offer(everywhere, thought), call.presenter.bounds.applies(thought)
        found.append({**everywhere.present(stored), "accepted": accepted, "applies": applies})
    return {"offers": found}


@operation
def accept(call: Call, store: Store, /, thoughts: Sequence[str]) -> results.Accepted:
    """Let them apply in all my projects, as they read now. Each is an id, or a skill's name."""
    call.require_person("accept a teammate's rule or skill")
    marks, accepted = [], []
    everywhere = Presenter(store, [GLOBAL])
    for given in thoughts:
        thought = _global(store, given)
        if not thought.current or not everywhere.bounds.other_team(thought.lead):
            raise CkError(f"{given[:64]} is not on offer; `ck-node accept` lists what is")
        for part in _on_offer(everywhere, thought):
            marks.append(Mark(acceptance_prefix(part) + secrets.token_bytes(8), thought.id, ACCEPT, store.clock()))
        accepted.append(everywhere.brief(thought))
    store.write(Draft(Space(GLOBAL, ME), mark) for mark in marks)
    return {"accepted": accepted}
