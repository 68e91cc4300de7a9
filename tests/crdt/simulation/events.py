"""What people and machines do. Each event acts on what one node knows, and returns what to tell of it, if anything."""

from dataclasses import dataclass
from dataclasses import replace as changed

from ck_crdt import drafts
from ck_crdt.entries import CIRCLE, LOCAL, ME, SETTINGS, Draft, Space
from ck_crdt.members import Admission, Demotion, Founding, Grant, Purge, Rank, Removal, team_id
from ck_crdt.thoughts import ACCEPT, AUDIENCE, REWIND_PREFIX, Mark, Reason, Replacement, Setting, Statement, Tombstone
from ck_crdt.view import acceptance_prefix, settings

from .checks import require
from .disk import PROJECT
from .node import TEXTS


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


def defer(world, node):
    """A choice on a branch, which ends nothing until that is merged."""
    old, new = _known(world, node), _known(world, node)
    if old and old.current and old.id != new.id:
        act = Replacement(world.nonce(), old.id, (), new.id, node.now, branch="trial")
        endings = drafts.ending(act, old.standing, new.audiences)
        node.write([changed(one, body=changed(one.body, ends=(), awaits=one.body.ends)) for one in endings])
        return f"{old.text!r} by {new.text!r}"


def rewind(world, node):
    """The turn in which this node captured a thought was undone."""
    thought = _known(world, node)
    if mine := thought and [s for s in thought.standing if s.body.captured and s.entries[0].author == node.key]:
        node.write(drafts.ending(Replacement(REWIND_PREFIX + world.nonce(), thought.id, (), b"", node.now), mine, ()))
        return repr(thought.text)


def choose_team(world, node):
    """`share` or `unshare`, by which every other team's entries count for less."""
    team, last = _space(world, node).audience, settings(node.concerning(SETTINGS)).get(AUDIENCE)
    if team != LOCAL:
        node.write([Draft(Space(PROJECT, ME), Setting(AUDIENCE, team, last.version + 1 if last else 1))])
        return team


def accept(world, node):
    """What another team said. Some write the mark into a team, to accept it for everyone there."""
    offers = [(one, said) for one in node.as_read().values() for said in one.statements if said.body.id in one.outside]
    if offers:
        (thought, said), space = _pick(world, offers), _space(world, node)
        node.write([Draft(space, Mark(acceptance_prefix(said) + world.nonce(), thought.id, ACCEPT, node.now))])
        return f"{thought.text!r} in {space.audience}"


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
        node.write_circle(team.audience, Grant(other, Rank.ADMIN, node.now))
        return f"{other} in {team.audience}"


def demote(world, node):
    teams = [team for team in node.teams() if team.members[node.key].rank == Rank.FOUNDER]
    admins = [(team, member) for team in teams for member in team.members.values() if member.rank == Rank.ADMIN]
    if admins and node.unknown_type != "demotion":
        team, admin = _pick(world, admins)
        theirs = [key for key, member in team.members.items() if member.owner == admin.owner]
        held = node.replica.circle_entries(team.audience)
        ends = tuple(entry.id for entry in held if isinstance(entry.body, Grant) and entry.body.node in theirs)
        keeps = tuple(entry for key in theirs for entry in team.standing.get(key, ()))
        node.write_circle(team.audience, Demotion(ends, keeps))
        return f"{admin.node} in {team.audience}"


def act_as_admin(world, _):
    """Whoever knows that they were demoted removes a member all the same. Only the first release obeys."""
    demoted = [(n, team) for n in world.nodes.values() if n.up for team in n.teams() if team.is_demoted(n.key)]
    if demoted:
        node, team = _pick(world, demoted)
        others = (m for m in team.members if m not in world.devices(node.key))  # anyone may remove their own device
        if victim := _pick(world, (m for m in others if team.is_active(m) and not team.may_remove(node.key, m))):
            world.troubled.add(victim)
            removal = changed(team.removal(victim), keeps=(*team.standing.get(victim, ()), world.nonce()))
            node.write_circle(team.audience, removal)
            require(node.circles[team.audience].is_active(victim), "membership", f"the demoted {node} removed {victim}")
            return f"no: {node} at {victim} in {team.audience}"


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


def purge_invitations(world, node):
    """A revocation that leaves out the admissions and ranks that its target gave."""
    circle, other = _removable(world, node)
    if other and circle.audience != ME:
        held = node.replica.circle_entries(circle.audience)
        given = [e for e in held if e.author == other and isinstance(e.body, Admission | Grant)]
        dropped = {entry.id for entry in given if entry.body.node not in (other, node.key)}
        removal = circle.removal(other)
        world.troubled |= {other, *(entry.body.node for entry in given if entry.id in dropped)}
        narrowed = changed(removal, keeps=tuple(entry for entry in removal.keeps if entry not in dropped))
        node.write_circle(circle.audience, narrowed, Purge(other, 0, 1))
        after = node.circles[circle.audience]
        if node.key in after.members and other in after.members and after.members[other].revoked:
            stay = [m.node for m in after.members.values() if dropped & set(m.admissions)]
            require(not stay, "membership", f"{stay} stay by invitations that {node} purged")
        return dropped and f"of {other} in {circle.audience}"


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
    return f"{len(node.entry_set.held)} entries"


def restore(world, node):
    world.troubled.add(node.key)
    node.restore()
    return f"{len(node.entry_set.held)} entries"


WEIGHTS = {
    remember: 20, capture: 6, share: 5, replace: 5, link: 4, archive: 2, undo: 3, write_unknown_type: 2, forget: 9,
    pair: 2, invite: 8, promote: 6, revoke: 3, revoke_each_other: 1.5, leave: 1.5, strike_back: 3, recover: 0.4,
    defer: 2, rewind: 4, choose_team: 3, accept: 3, demote: 8, act_as_admin: 3, purge_invitations: 2,
    partition: 4, crash: 3, back_up: 5, restore: 1.5,
}  # fmt: skip
