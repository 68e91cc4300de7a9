"""What must hold. The rules of forgetting and of audiences are written out again here, apart from the core's."""

from itertools import combinations

from ck_crdt.entries import CIRCLE, LOCAL, ME, subjects
from ck_crdt.members import Rank
from ck_crdt.merge import Replica
from ck_crdt.thoughts import ACCEPT, Mark, Reason, Replacement, Retraction, Statement
from ck_crdt.view import acceptance_prefix, view

from .disk import PROJECT


class Violation(AssertionError):
    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")
        self.promise = promise


def require(holds, promise, detail):
    if not holds:
        raise Violation(promise, detail)


def _names(tombstone, entry):
    return (
        tombstone.type == "tombstone"
        and tombstone.space == entry.space
        and tombstone.body.thought in entry.about
        and tombstone.id not in entry.after
    )


def stays_in_its_audience(world, message):
    """Runs on every message that is sent."""
    (project, audience), sender, target = message.lane.space, world.nodes[message.source], message.target
    require(audience != LOCAL, "audience", f"{sender} sent what is local")
    let_in = {sender.key} if audience == ME else world.inviters[audience].keys()
    require(world.devices(target) & let_in, "audience", f"{sender} sent {audience} to {target}, a stranger")
    if project != CIRCLE:
        require(sender.circles[audience].is_active(target), "audience", f"{sender} knew that {target} was out")
    require(all(entry.lane == message.lane for entry in message.entries), "audience", f"{sender} mixed lanes")


def teams_hear_of_no_other_thoughts(world):
    said = {(entry.space, entry.about[0]) for entry in world.signed.values() if isinstance(entry.body, Statement)}
    for entry in world.signed.values():
        if isinstance(entry.body, Reason | Replacement) and entry.space.audience not in (LOCAL, ME):
            known = all((entry.space, thought) in said for thought in subjects(entry))
            require(known, "audience", f"a {entry.type} of {entry.author} names a thought that its team lacks")


def nothing_forgotten_is_among(node, entries):
    """Runs on all that a merge adds, and in the end on all that is on a disk."""
    for entry in entries:
        for tombstone in (held for thought in entry.about for held in node.concerning(thought) if _names(held, entry)):
            members = node.circles[entry.space.audience].members
            signer, author = members.get(tombstone.author), members.get(entry.author)
            reaches = (
                entry.space.audience in (LOCAL, ME)
                or tombstone.author == entry.author
                or (signer and (signer.highest >= Rank.ADMIN or (author and author.owner == signer.owner)))
            )
            require(not reaches, "forgetting", f"{node} has a {entry.type} that {tombstone.author} forgot")


def no_write_is_lost(world, node):
    """A disk keeps all that it ever stored, unless someone entitled to forgot it. Its author is told by whom."""
    dormant = {entry.id for entry in node.entry_set.dormant()}
    for entry in (world.signed[entry_id] for entry_id in sorted(node.promised - node.entry_set.held.keys())):
        mine, audience = entry.author == node.key, entry.space.audience
        if entry.id in dormant:
            void = not mine and entry.author not in node.circles[audience].members
            require(void, "durability", f"{node} set aside a valid {entry.type}")
            continue
        require(not mine or entry.id in node.told, "durability", f"{node} lost its own {entry.type} untold")
        suspects = [node.told[entry.id]] if mine else world.signed.values()
        entitled = world.admins[audience] | {entry.author}
        forgotten = any(_names(t, entry) and world.devices(t.author) & entitled for t in suspects)
        require(forgotten, "durability", f"{node} lost a {entry.type} of {entry.author} to no valid forget")


def all_that_changed_is_named(node, before, change):
    """The store describes anew only the thoughts that a change names."""
    named = {thought for _, thought in change.touched()}
    for thought, now in node.as_read().items():
        require(thought in named or now == before[thought], "reading", f"{node} kept an outdated thought")


def only_an_ending_ends(node):
    """A replacement or a rewind does, until it is retracted or purged. A deferred one does not."""
    for thought in node.as_read():
        held = [e for e in node.concerning(thought) if isinstance(e.body, Statement | Replacement | Retraction)]
        shown = [e.body for e in held if not node.circles[e.space.audience].hides(e.author, e.body.at)]
        undone = {body.act for body in shown if isinstance(body, Retraction)}
        endings = (body for body in shown if isinstance(body, Replacement) and body.thought == thought)
        ended = {statement for body in endings if body.id not in undone for statement in body.ends}
        due = {body.id for body in shown if isinstance(body, Statement)} - ended
        require({said.body.id for said in node.thought(thought).standing} == due, "reading", f"{node} ends wrongly")


def only_i_accept_for_myself(node):
    chosen = node.replica.shared.get(PROJECT, ME)
    require(Replica(node.key, node.entry_set).shared.get(PROJECT, ME) == chosen, "reading", f"{node} missed a `share`")
    for thought in node.as_read().values():
        own = (e.body for e in node.concerning(thought.id) if e.space.audience in (LOCAL, ME))
        marks = [body.id for body in own if isinstance(body, Mark) and body.mark == ACCEPT]
        for said in thought.statements:
            if said.body.id not in thought.outside and not said.audiences & {LOCAL, ME, chosen}:
                accepted = any(mark.startswith(acceptance_prefix(said)) for mark in marks)
                require(accepted, "reading", f"{node} counts another team's statement unasked")
                node.world.seen["accepted"] += 1


def peers_agree(first, second):
    """On the entries of every lane that both share, on their teams, and on what the entries mean."""
    for lane in sorted({*first.entry_set.lanes(), *second.entry_set.lanes()}):
        if not (first.replica.shares_lane(lane, second.key) and second.replica.shares_lane(lane, first.key)):
            continue
        (project, audience), who = lane.space, f"{first} and {second}"
        require(first.entry_set.ids(lane) == second.entry_set.ids(lane), "convergence", f"{who} differ in {lane}")
        if project == CIRCLE and audience != ME and "demotion" in (first.unknown_type, second.unknown_type):
            reach = [_reach(node.circles.get(audience)) for node in (first, second)]
            require(reach[0] == reach[1], "convergence", f"{who} would hold different entries of {audience}")
        elif project == CIRCLE and audience != ME:
            require(first.circles.get(audience) == second.circles.get(audience), "convergence", f"{who}: {audience}")
        elif project != CIRCLE and not lane.tombstones and first.unknown_type == second.unknown_type:
            require(_views(first, lane) == _views(second, lane), "convergence", f"{who} read {lane} differently")


def _reach(circle):
    """All that decides which entries a space holds."""
    return circle and {(one, other): circle.reaches(one, other) for one in circle.members for other in circle.members}


def _views(node, lane):
    thoughts = sorted({thought for entry in node.entry_set.entries(lane) for thought in entry.about})
    return [view(t, (e for e in node.concerning(t) if e.space == lane.space), node.circles) for t in thoughts]


def the_untroubled_are_together(world):
    """Agreement would be cheap if nodes could fall out of touch. Those with no reason to must not."""
    for first, second in world.pairings:
        if not {first.key, second.key} & world.troubled:
            require(first.replica.shares(ME, second.key), "membership", f"{first} lost its device {second}")
    for team, inviters in world.inviters.items():
        sound = []
        for key, inviter in inviters.items():
            if key not in world.troubled and inviter in (key, *sound):
                sound.append(key)
        for key in sound:
            node = world.nodes[key]
            require(all(node.replica.shares(team, other) for other in sound), "membership", f"{node} lost a teammate")
            out = (target for audience, signer, target in world.revocations if (audience, signer) == (team, sound[0]))
            require(not any(map(node.circles[team].is_active, out)), "membership", f"{node} ignores the founder")


def in_the_end(world):
    teams_hear_of_no_other_thoughts(world)
    the_untroubled_are_together(world)
    for node in world.nodes.values():
        nothing_forgotten_is_among(node, [*node.entry_set.held.values(), *node.entry_set.dormant()])
        no_write_is_lost(world, node)
        only_an_ending_ends(node)
        only_i_accept_for_myself(node)
        for entry in node.entry_set.held.values():
            valid = entry.author == node.key or entry.author in node.circles[entry.space.audience].members
            require(valid or entry.space.project == CIRCLE, "membership", f"{node} holds a stranger's {entry.type}")
    for first, second in combinations(world.nodes.values(), 2):
        peers_agree(first, second)
        world.seen["pairs that share a team"] += any(first.replica.shares(team, second.key) for team in world.inviters)
