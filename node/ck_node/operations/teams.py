"""Teams and their members: founding, ranks, leaving, revoking, and the recovery key."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from nacl.signing import SigningKey

from ck_crdt.circle import Circle, Member
from ck_crdt.entries import LOCAL, ME, Draft, Space
from ck_crdt.members import Admission, Grant, Rank, Removal
from ck_extraction.importers import dates
from ck_extraction.redaction import redact
from ck_node import results
from ck_node.federation.limits import MAX_NAME_CHARACTERS
from ck_node.federation.membership import Membership, describe, devices, draft, raising
from ck_node.federation.service import Federation
from ck_node.federation.tokens import read_recovery, recovery_text
from ck_node.machine.errors import CkError
from ck_node.operations.peers import settled
from ck_node.operations.sharing import team_named
from ck_node.operations.table import Call, operation
from ck_node.projects import AUDIENCE, Projects
from ck_node.store import Store, codec

SHORTEST_ID = 4  # hexadecimal digits that may name a node
SURE_ID = 12  # so many are an id, even if someone has named their node after them

Purge = Annotated[
    bool, "--purge", "also hide what the revoked node wrote, which can be lifted, and end its invitations"
]
Since = Annotated[str, "--since DATE", "with --purge: only what it did from then on"]
LiftPurge = Annotated[bool, "--lift-purge", "show again what a purge hid; the node stays revoked"]


def _one_team(federation: Federation, name: str) -> Circle:
    """The team that is named, or the only one."""
    if name:
        return team_named(federation, name)
    if len(teams := federation.membership.teams()) == 1:
        return teams[0]
    raise CkError(
        f"name the team: {', '.join(team.name for team in teams)}" if teams else "this node is in no team; `join` one"
    )


def _member_named(circles: Iterable[Circle], given: str, or_person: bool = False) -> Member:
    """Names are the members' own word, so one that fits two of them chooses neither."""
    members = [member for circle in circles for member in circle.members.values()]
    found = [m for m in members if len(given) >= SHORTEST_ID and m.node.hex().startswith(given.lower())]
    if not found or len(given) < SURE_ID:
        named = [m for m in members if given == m.name or (or_person and given == m.person)]
        found += [member for member in named if member.active] or named
    if not found:
        raise CkError(f"no member is called {given[:60]!r}; `ck-node peers` and `ck-node team list` name them")
    if len({member.owner if or_person else member.node for member in found}) > 1:
        ids = ", ".join(sorted({f"{member.node.hex()[:12]} ({member.person})" for member in found}))
        raise CkError(f"several members are called {given[:60]!r}; give one's id: {ids}")
    return found[0]


@operation
def team_create(call: Call, federation: Federation, /, name: str) -> results.Founded:
    call.require_person("create a team")
    membership = federation.membership
    if (
        not 0 < len(name) <= MAX_NAME_CHARACTERS
        or not name.isprintable()
        or name != name.strip()
        or name in (LOCAL, ME)
    ):
        raise CkError(
            f"a team's name is 1 to {MAX_NAME_CHARACTERS} characters, and neither me nor local; choose another"
        )
    if redact(name) != name:
        raise CkError("the team's name seems to hold a secret, and every member would see it; choose another")
    if any(team.name == name for team in membership.teams()):
        raise CkError(f"this node is already in a team called {name}; choose another name")
    audience, seed = membership.found(name)
    return {"team": name, "id": audience, "recovery_key": recovery_text(seed)}


@operation
def team_list(store: Store, /) -> results.Teams:
    def member(circle: Circle, one: Member) -> results.Member:
        state = "active" if one.active else "revoked" if one.revoked else "left"
        return {**describe(one), "rank": one.rank.name.lower(), "state": state, "purged": one.node in circle.purged}

    teams: list[results.Team] = []
    for circle in sorted(store.circles.values(), key=lambda circle: circle.name):
        if circle.audience not in (LOCAL, ME) and store.own in circle.members:
            own, members = member(circle, circle.members[store.own]), circle.members.values()
            listed = [member(circle, one) for one in sorted(members, key=lambda m: (-m.rank, m.person, m.name))]
            teams.append(
                {
                    "name": circle.name,
                    "id": circle.audience,
                    "rank": own["rank"],
                    "state": own["state"],
                    "members": listed,
                }
            )
    return {"teams": teams}


def _raising(store: Store, circle: Circle, who: str, rank: Rank) -> tuple[Member, list[Grant | Admission]]:
    owner = _member_named([circle], who, or_person=True).owner
    theirs = [member for member in circle.members.values() if member.owner == owner and member.active]
    if not theirs:
        raise CkError(f"{who[:60]} is no longer in {circle.name}; invite them first")
    return theirs[0], raising(theirs[0], rank, store.clock()) if theirs[0].rank < rank else []


@operation
def team_admin(call: Call, store: Store, federation: Federation, /, who: str, team: str = "") -> results.Ranked:
    """`who` is a person or one of their devices: ranks belong to persons."""
    call.require_person("make an admin")
    with store.transaction():
        circle = _one_team(federation, team)
        if circle.members[store.own].rank <= Rank.ADMIN:
            raise CkError(f"only a founder of {circle.name} can make an admin; ask one, or use `ck-node team recover`")
        member, bodies = _raising(store, circle, who, Rank.ADMIN)
        store.write(draft(circle.audience, body) for body in bodies)
    return {"team": circle.name, "person": member.person, "rank": max(member.rank, Rank.ADMIN).name.lower()}


@operation
def team_demote(call: Call, store: Store, federation: Federation, /, who: str, team: str = "") -> results.Ranked:
    """Make an admin a member again. The removals that this node knows of stay in force."""
    call.require_person("demote an admin")
    circle = _one_team(federation, team)
    if circle.members[store.own].rank <= Rank.ADMIN:
        raise CkError(f"only a founder of {circle.name} can demote an admin; ask one")
    if (member := _member_named([circle], who, or_person=True)).rank != Rank.ADMIN:
        raise CkError(f"{who[:60]} is a {member.rank.name.lower()}, not an admin; `ck-node team list` gives the ranks")
    store.write([federation.membership.demoting(circle, member.owner)])
    return {"team": circle.name, "person": member.person, "rank": Rank.MEMBER.name.lower()}


def _purging(purge: bool, since: str, lift: bool) -> tuple[float, bool] | None:
    """From when to hide a node's writes, and whether to show them again instead. None leaves them as they are."""
    if (since and not purge) or (purge and lift):
        raise CkError("--since goes with --purge, and --lift-purge goes alone; correct the command")
    try:
        start = dates.seconds(since) if since else 0.0
    except dates.BadDate as error:
        raise CkError(f"{error.cause}; write the date like 2026-03-01") from error
    return (start, lift) if purge or lift else None


@dataclass
class _Revocation:
    """The entries that revoke keys in one circle after another, `me` first, and what becomes of their invitees."""

    membership: Membership
    signer: bytes
    purging: tuple[float, bool] | None
    drafts: list[Draft] = field(default_factory=list)
    invited: list[results.Invitee] = field(default_factory=list)
    _unpaired: set[bytes] = field(default_factory=set)  # the devices that lose their place in `me`

    def add(self, circle: Circle, targets: Sequence[bytes], raised: Sequence[Grant | Admission] = ()) -> None:
        membership = self.membership
        invitees, (since, lifting) = membership.invitees, self.purging or (None, False)
        # A key that is already revoked is revoked again, so that it stays out whatever becomes of the first revoker.
        removals = [] if lifting else [circle.removal(node) for node in targets]
        if since is not None and removals:
            removals = invitees.narrowed(circle, self.signer, removals, since, raised)
            removals += self._departures(circle, removals, since)
        self.drafts += [draft(circle.audience, body) for body in (*raised, *removals)]
        if since is not None:
            self.drafts += [membership.purging(circle, node, since, lifting) for node in targets]

        after = invitees.after(circle.audience, self.signer, [*raised, *removals])
        direct = {member.node for node in targets for member in invitees.invited_by(circle, node)}
        ended = {node for node in circle.members if circle.is_active(node) and not after.is_active(node)}
        self._unpaired |= ended - {*targets} if circle.audience == ME else set()
        self.invited += [
            {**describe(circle.members[node]), "circle": circle.name, "ended": node in ended}
            for node in sorted((direct | ended) - {*targets})
        ]

    def _departures(self, circle: Circle, removals: list[Removal], since: float) -> list[Removal]:
        """My other devices enrolled in my teams whatever the revoked one paired with, so that is ended apart."""
        invitees = self.membership.invitees
        after = invitees.after(circle.audience, self.signer, removals)
        leaving = [node for node in sorted(self._unpaired) if after.is_active(node)]
        departures = [circle.removal(node, departure=True) for node in leaving if after.may_remove(self.signer, node)]
        return invitees.narrowed(circle, self.signer, departures, since) if departures else []


@operation
def team_recover(
    call: Call,
    store: Store,
    federation: Federation,
    /,
    key: str,
    team: str = "",
    revoke: Annotated[Sequence[str], "--revoke NODE", "a lost device, of any rank; repeatable"] = (),
    founder: Annotated[str, "--founder PERSON|NODE", "raise this person to founder"] = "",
    admin: Annotated[str, "--admin PERSON|NODE", "raise this person to admin"] = "",
    purge: Purge = False,
    since: Since = "",
    lift_purge: LiftPurge = False,
) -> results.Recovered:
    """Act with the recovery key, which is held only for this call."""
    call.require_person("use the recovery key")
    signer, purging = SigningKey(read_recovery(key)), _purging(purge, since, lift_purge)
    with store.transaction():
        teams = [team_named(federation, team)] if team else federation.membership.teams()
        if not (circle := next((one for one in teams if one.recovery == bytes(signer.verify_key)), None)):
            raise CkError("that is the recovery key of no team that this node is in; `join` the team first")
        revoked = [_member_named([circle], given) for given in revoke]
        if any(member.node == store.own for member in revoked):
            raise CkError("that would revoke this node; run the command on another member")
        granting, raised = list[Grant | Admission](), []
        for who, rank in ((founder, Rank.FOUNDER), (admin, Rank.ADMIN)):
            if who:
                member, bodies = _raising(store, circle, who, rank)
                granting += bodies
                raised.append({"person": member.person, "rank": max(member.rank, rank).name.lower()})
        revocation = _Revocation(federation.membership, circle.recovery, purging)
        revocation.add(circle, [member.node for member in revoked], granting)
        store.merge([codec.seal(one, signer) for one in revocation.drafts])
    return {
        "team": circle.name,
        "revoked": list(map(describe, revoked)),
        "raised": raised,
        "invited": revocation.invited,
    }


@operation
def leave(call: Call, store: Store, projects: Projects, federation: Federation, /, team: str = "") -> results.Left:
    """For all my devices. `delivered` says whether a member has heard of it yet."""
    call.require_person("leave a team")
    circle = _one_team(federation, team)
    online = {bytes.fromhex(peer["id"]) for peer in federation.peers()["peers"] if peer["state"] == "online"}
    left = federation.membership.leave(circle.audience)
    # Or joining again would start sharing again, which only `share` may do.
    shared = [one for one in projects.known() if projects.setting(one, AUDIENCE) == circle.audience]
    store.write(projects.draft(Space(one, ME), AUDIENCE, ME) for one in shared)
    witnesses = {node for node in online if circle.is_active(node)} - {member.node for member in left}
    delivered = bool(witnesses) and settled(lambda: circle.audience in federation.address_book.parted)
    return {"team": circle.name, "devices": list(map(describe, left)), "delivered": delivered}


@operation
def revoke(
    call: Call,
    store: Store,
    federation: Federation,
    /,
    node: Annotated[str, "NODE", "its name, or the start of its id"],
    team: Annotated[str, "--team NAME", "only in this team"] = "",
    person: Annotated[bool, "--person", "also that teammate's other devices"] = False,
    purge: Purge = False,
    since: Since = "",
    lift_purge: LiftPurge = False,
    dry_run: bool = False,
) -> results.Revoked:
    """End a node's key in every circle where this node may. `person` takes all of a teammate's devices."""
    call.require_person("revoke")
    membership, purging = federation.membership, _purging(purge, since, lift_purge)
    with store.transaction():
        me = [store.circles[ME]] * store.circles[ME].is_active(store.own)
        circles = [team_named(federation, team)] if team else me + membership.teams()
        target = _member_named(circles, node)
        circles = [circle for circle in circles if target.node in circle.members]
        if target.node == store.own or (person and any(c.same_person(store.own, target.node) for c in circles)):
            raise CkError("that would revoke this node; revoke it from another device, or use `ck-node leave`")
        if not (allowed := [circle for circle in circles if circle.may_remove(store.own, target.node)]):
            raise CkError(f"only its own person or a higher rank can revoke {target.name}; ask an admin or a founder")
        revocation = _Revocation(membership, store.own, purging)
        revoked, others = dict[bytes, Member](), dict[bytes, Member]()
        for circle in allowed:
            theirs = {member.node: member for member in devices(circle, target.node)}
            chosen = {target.node: circle.members[target.node]} | (theirs if person else {})
            revocation.add(circle, list(chosen))
            revoked |= chosen
            others |= {} if store.own in theirs else theirs
        if lift_purge and not any(target.node in circle.purged for circle in allowed):
            raise CkError(f"{target.name} is not purged; `ck-node team list` shows who is")
        if not dry_run:
            store.write(revocation.drafts)
            if lift_purge and any(target.node in store.circles[circle.audience].purged for circle in allowed):
                raise CkError(f"a higher rank purged {target.name}; ask them to lift it")
    out = {*revoked, *(bytes.fromhex(one["id"]) for one in revocation.invited if one["ended"])}
    return {
        "nodes": list(map(describe, revoked.values())),
        "circles": [circle.name for circle in allowed],
        "not_allowed_in": [circle.name for circle in circles if circle not in allowed],
        "other_devices": [describe(member) for node_id, member in others.items() if node_id not in out],
        "invited": revocation.invited,
        "purged": purge,
    }
