"""What people and machines do. Each event acts on what one node knows, and returns what to tell of it, if anything."""

from dataclasses import dataclass

from ck_crdt import drafts
from ck_crdt.entries import CIRCLE, LOCAL, ME, Draft, Space
from ck_crdt.members import Admission, Founding, Grant, Purge, Rank, Removal, team_id
from ck_crdt.thoughts import Mark, Reason, Replacement, Statement, Tombstone, thought_id

from .node import PROJECT

TEXTS = {thought_id(text): text for text in (f"Use library {letter}." for letter in "ABCDEF")}  # few, so they collide


@dataclass(frozen=True)
class Poem:
    """A type of a later version, which no node here knows."""

    nonce: bytes


def _space(world, node):
    return Space(PROJECT, world.random.choice([LOCAL, ME, *(team.audience for team in node.teams() * 3)]))


def _known(world, node):
    """Some thought that has a statement on this node."""
    thoughts = (node.thought(thought) for thought in world.random.sample(list(TEXTS), len(TEXTS)))
    return next((thought for thought in thoughts if thought.statements), None)


def _pick(world, options):
    options = list(options)
    return world.random.choice(options) if options else None


def _reachable(world, node):
    return [other for other in world.nodes.values() if other is not node and world.connected(node, other)]


def remember(world, node):
    """An explicit write lists the tombstones that it knows, and so may say again what was forgotten."""
    thought, space = _pick(world, TEXTS), _space(world, node)
    after = drafts.known_tombstones(node.concerning(thought))
    node.write([Draft(space, Statement(world.nonce(), TEXTS[thought], at=node.now), after)])
    world.seen["remembered again"] += bool(after)
    return f"{TEXTS[thought]!r} in {space.audience}"


def capture(world, node):
    """The same transcript gives the same entry, also after a restore has lost the tombstone."""
    thought, space = _pick(world, TEXTS), _space(world, node)
    if not drafts.known_tombstones(node.concerning(thought)):
        node.write([Draft(space, Statement(thought[:8] + node.key, TEXTS[thought], captured=True))])
        return f"{TEXTS[thought]!r} in {space.audience}"


def share(world, node):
    thought, team = _known(world, node), _pick(world, node.teams())
    if thought and team and not drafts.known_tombstones(node.concerning(thought.id)):
        mine = [signed.body for signed in thought.statements if ME in signed.audiences]
        node.write([Draft(Space(PROJECT, team.audience), statement) for statement in mine])
        return mine and f"{thought.text!r} with {team.audience}"


def replace(world, node):
    old, new = _known(world, node), _known(world, node)
    if old and old.current and old.id != new.id:
        node.write(drafts.ending(Replacement(world.nonce(), old.id, (), new.id, node.now), old.standing, new.audiences))
        return f"{old.text!r} by {new.text!r}"


def link(world, node):
    source, target = _known(world, node), _known(world, node)
    if source and source.id != target.id:
        reason = Reason(world.nonce(), source.id, target.id, "contradicts", at=node.now)
        after = drafts.known_tombstones(node.concerning(source.id) + node.concerning(target.id))
        node.write(drafts.linking(reason, drafts.spaces(source.statements), target.audiences, after))
        return f"{source.text!r} to {target.text!r}"


def archive(world, node):
    if thought := _known(world, node):
        node.write(drafts.marking(Mark(world.nonce(), thought.id, "archive", node.now), thought))
        return repr(thought.text)


def undo(world, node):
    if (thought := _known(world, node)) and (act := _pick(world, thought.acts)):
        node.write(drafts.retracting(act, node.now))
        return f"an act on {thought.text!r}"


def write_unknown_type(world, node):
    thought = _pick(world, TEXTS)
    after = drafts.known_tombstones(node.concerning(thought))
    node.write([Draft(_space(world, node), Poem(world.nonce()), after, quotes=(thought,))])
    return f"about {TEXTS[thought]!r}"


def forget(world, node):
    if thought := _known(world, node):
        tombstone = Tombstone(thought.id, world.nonce(), node.now)
        written = node.write(drafts.forgetting(tombstone, node.concerning(thought.id), node.key, node.circles)[0])
        return written and f"{thought.text!r} in {[entry.space.audience for entry in written]}"


def found(world, node):
    founding = Founding(f"team {len(world.inviters)}", b"recovery of " + node.key)
    team = team_id(node.key, founding)
    world.inviters[team][node.key] = node.key
    world.admins[team].add(node.key)
    node.write_circle(team, founding)
    return team


def pair(world, node):
    """Either side may have devices already, so two `me` circles can become one."""
    other = _pick(
        world, (o for o in _reachable(world, node) if len(world.devices(o.key) | world.devices(node.key)) < 5)
    )
    if other:
        world.person.update(dict.fromkeys(world.devices(other.key), world.person[node.key]))
        world.pairings.append((node, other))
        for first, second in (node, other), (other, node):
            first.admit(ME, second.key, own=True, nonce=world.nonce())
        for first, second in (node, other), (other, node):
            first.merge(second.replica.circle_entries(ME), second.key)
        return f"with {other}"


def invite(world, node):
    """A newcomer, someone who left, or someone whose admission turned out to be void."""
    if team := _pick(world, node.teams()):
        outside = (o for o in _reachable(world, node) if not team.is_active(o.key))
        if other := _pick(world, outside):
            world.inviters[team.audience].setdefault(other.key, node.key)
            node.admit(team.audience, other.key, own=False, nonce=world.nonce())
            other.merge(node.replica.circle_entries(team.audience), node.key)
            return f"{other} to {team.audience}"


def promote(world, node):
    if team := _pick(world, (team for team in node.teams() if team.members[node.key].rank == Rank.FOUNDER)):
        other = _pick(world, team.members)
        world.admins[team.audience].add(other)
        node.write_circle(team.audience, Grant(other, Rank.ADMIN))
        return f"{other} in {team.audience}"


def _removable(world, node):
    circle = _pick(world, [node.circles[ME], *node.teams()])
    others = (key for key in circle.members if key != node.key and circle.is_active(key))
    return circle, _pick(world, (key for key in others if circle.may_remove(node.key, key)))


def revoke(world, node):
    circle, other = _removable(world, node)
    if other:
        world.troubled.add(other)
        world.revocations.append((circle.audience, node.key, other))
        purge = [Purge(other, 0, 1)] if world.random.random() < 0.3 else []
        node.write_circle(circle.audience, circle.removal(other), *purge)
        return f"{other} from {circle.audience}"


def revoke_each_other(world, node):
    circle, key = _removable(world, node)
    other = world.nodes.get(key)
    theirs = other and other.up and other.circles.get(circle.audience)
    if theirs and theirs.may_remove(key, node.key):
        world.troubled |= {node.key, key}
        node.write_circle(circle.audience, circle.removal(key))
        other.write_circle(circle.audience, theirs.removal(node.key))
        return f"with {other} in {circle.audience}"


def leave(world, node):
    if team := _pick(world, node.teams()):
        world.troubled.add(node.key)
        node.write_circle(team.audience, team.removal(node.key, departure=True))
        return team.audience


def strike_back(world, node):
    """A node that is or may be out signs, whatever its rank, a puppet's admission and a removal that keeps nothing."""
    if node.key in world.troubled and (team := _pick(world, (t for t in world.inviters if t in node.circles))):
        victim = _pick(world, node.peers())
        world.troubled.add(victim)
        node.write_circle(team, Admission(b"puppet of " + node.key, b"", "", "", True), Removal(victim, ()))
        return f"at {victim} in {team}"


def recover(world, node):
    """The recovery key revokes the founder's first device and makes this node's person a founder."""
    if (team := _pick(world, node.teams())) and node.key != (founder := next(iter(world.inviters[team.audience]))):
        world.troubled.add(founder)
        world.admins[team.audience].add(node.key)
        bodies = team.removal(founder), Grant(node.key, Rank.FOUNDER)
        node.merge([world.seal(Draft(Space(CIRCLE, team.audience), body), team.recovery) for body in bodies])
        return team.audience


def partition(world, node):
    world.cut_off = set(world.random.sample(list(world.nodes), world.random.choice([0, 0, 1, 3, 4])))
    return f"cuts off {sorted(world.cut_off)}"


def crash(world, node):
    """In the middle of a merge, which was planned and never stored."""
    node.replica.merge(entry for message in world.in_flight if message.target == node.key for entry in message.entries)
    node.up = False
    return "in a merge"


def back_up(world, node):
    node.back_up()
    return f"{len(node.shelf.held)} entries"


def restore(world, node):
    world.troubled.add(node.key)
    node.restore()
    return f"{len(node.shelf.held)} entries"


WEIGHTS = {
    remember: 20, capture: 6, share: 5, replace: 5, link: 4, archive: 2, undo: 3, write_unknown_type: 2, forget: 9,
    pair: 2, invite: 8, promote: 6, revoke: 3, revoke_each_other: 1.5, leave: 1.5, strike_back: 3, recover: 0.4,
    partition: 4, crash: 3, back_up: 5, restore: 1.5,
}  # fmt: skip
