"""Teams and their members: founding, ranks, leaving, revoking, and the recovery key."""

from collections.abc import Iterable, Sequence

from nacl.signing import SigningKey

from ck_crdt.circle import Circle, Member
from ck_crdt.entries import LOCAL, ME, Draft
from ck_crdt.members import Rank
from ck_extraction.redaction import redact
from ck_node import codec, times
from ck_node.errors import CkError
from ck_node.federation.limits import MAX_NAME_CHARACTERS
from ck_node.federation.membership import describe, devices, draft, raising
from ck_node.federation.tokens import read_recovery, recovery_text
from ck_node.operations.peers import peers, settled
from ck_node.operations.sharing import team_named
from ck_node.operations.table import Call, operation
from ck_node.rows import Json

SHORTEST_ID = 4  # hexadecimal digits that may name a node
SURE_ID = 12  # so many are an id, even if someone has named their node after them


def _one_team(call: Call, name: str) -> Circle:
    """The team that is named, or the only one."""
    if name:
        return team_named(call, name)
    if len(teams := call.node.federation.membership.teams()) == 1:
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
def team_create(call: Call, name: str) -> Json:
    call.require_person("create a team")
    membership = call.node.federation.membership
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
def team_list(call: Call) -> Json:
    def member(circle: Circle, one: Member) -> Json:
        state = "active" if one.active else "revoked" if one.revoked else "left"
        return describe(one) | {"rank": one.rank.name.lower(), "state": state, "purged": one.node in circle.purged}

    store, teams = call.node.store, []
    for circle in sorted(store.circles.values(), key=lambda circle: circle.name):
        if circle.audience not in (LOCAL, ME) and store.own in circle.members:
            own, members = member(circle, circle.members[store.own]), circle.members.values()
            listed = [member(circle, one) for one in sorted(members, key=lambda m: (-m.rank, m.person, m.name))]
            teams.append({"name": circle.name, "id": circle.audience, "rank": own["rank"], "state": own["state"]})
            teams[-1]["members"] = listed
    return {"teams": teams}


def _raising(circle: Circle, who: str, rank: Rank) -> tuple[Member, list[Draft]]:
    owner = _member_named([circle], who, or_person=True).owner
    theirs = [member for member in circle.members.values() if member.owner == owner and member.active]
    if not theirs:
        raise CkError(f"{who[:60]} is no longer in {circle.name}; invite them first")
    return theirs[0], raising(circle, theirs[0], rank) if theirs[0].rank < rank else []


@operation
def team_admin(call: Call, who: str, team: str = "") -> Json:
    """`who` is a person or one of their devices: ranks belong to persons."""
    call.require_person("make an admin")
    store = call.node.store
    with store.lock:
        circle = _one_team(call, team)
        if circle.members[store.own].rank <= Rank.ADMIN:
            raise CkError(f"only a founder of {circle.name} can make an admin; ask one, or use `ck-node team recover`")
        member, drafts = _raising(circle, who, Rank.ADMIN)
        store.write(drafts)
    return {"team": circle.name, "person": member.person, "rank": max(member.rank, Rank.ADMIN).name.lower()}


def _purging(purge: bool, since: str, lift: bool) -> tuple[float, bool] | None:
    """From when to hide a node's writes, and whether to show them again instead. None leaves them as they are."""
    if (since and not purge) or (purge and lift):
        raise CkError("--since goes with --purge, and --lift-purge goes alone; correct the command")
    if (start := times.parse(since) if since else 0.0) is None:
        raise CkError(f"{since[:40]!r} is no date; write it like 2026-03-01")
    return (start, lift) if purge or lift else None


def _revoking(call: Call, circle: Circle, member: Member, purging: tuple[float, bool] | None) -> list[Draft]:
    drafts = [call.node.federation.membership.purging(circle, member.node, *purging)] if purging else []
    lifting = purging is not None and purging[1]
    # A key that is already revoked is revoked again, so that it stays out whatever becomes of the first revoker.
    return drafts if lifting else [draft(circle.audience, circle.removal(member.node)), *drafts]


@operation
def team_recover(
    call: Call,
    key: str,
    team: str = "",
    revoke: Sequence[str] = (),
    founder: str = "",
    admin: str = "",
    purge: bool = False,
    since: str = "",
    lift_purge: bool = False,
) -> Json:
    """Act with the recovery key, which is held only for this call."""
    call.require_person("use the recovery key")
    store, signer, purging = call.node.store, SigningKey(read_recovery(key)), _purging(purge, since, lift_purge)
    with store.lock:
        teams = [team_named(call, team)] if team else call.node.federation.membership.teams()
        if not (circle := next((one for one in teams if one.recovery == bytes(signer.verify_key)), None)):
            raise CkError("that is the recovery key of no team that this node is in; `join` the team first")
        revoked = [_member_named([circle], given) for given in revoke]
        if any(member.node == store.own for member in revoked):
            raise CkError("that would revoke this node; run the command on another member")
        drafts, raised = [one for member in revoked for one in _revoking(call, circle, member, purging)], []
        for who, rank in ((founder, Rank.FOUNDER), (admin, Rank.ADMIN)):
            if who:
                member, granting = _raising(circle, who, rank)
                drafts += granting
                raised.append({"person": member.person, "rank": max(member.rank, rank).name.lower()})
        store.merge([codec.seal(one, signer) for one in drafts])
    return {"team": circle.name, "revoked": list(map(describe, revoked)), "raised": raised}


@operation
def leave(call: Call, team: str = "") -> Json:
    """For all my devices. `delivered` says whether a member has heard of it yet."""
    call.require_person("leave a team")
    federation, circle = call.node.federation, _one_team(call, team)
    online = {bytes.fromhex(peer["id"]) for peer in peers(call)["peers"] if peer["state"] == "online"}
    left = federation.membership.leave(circle.audience)
    witnesses = {node for node in online if circle.is_active(node)} - {member.node for member in left}
    delivered = bool(witnesses) and settled(lambda: circle.audience in federation.book.parted)
    return {"team": circle.name, "devices": list(map(describe, left)), "delivered": delivered}


@operation
def revoke(
    call: Call,
    node: str,
    team: str = "",
    person: bool = False,
    purge: bool = False,
    since: str = "",
    lift_purge: bool = False,
    dry_run: bool = False,
) -> Json:
    """End a node's key in every circle where this node may. `person` takes all of a teammate's devices."""
    call.require_person("revoke")
    store, membership, purging = call.node.store, call.node.federation.membership, _purging(purge, since, lift_purge)
    with store.lock:
        me = [store.circles[ME]] * store.circles[ME].is_active(store.own)
        circles = [team_named(call, team)] if team else me + membership.teams()
        target = _member_named(circles, node)
        circles = [circle for circle in circles if target.node in circle.members]
        if target.node == store.own or (person and any(c.same_person(store.own, target.node) for c in circles)):
            raise CkError("that would revoke this node; revoke it from another device, or use `ck-node leave`")
        if not (allowed := [circle for circle in circles if circle.may_remove(store.own, target.node)]):
            raise CkError(f"only its own person or a higher rank can revoke {target.name}; ask an admin or a founder")
        drafts, revoked, others = list[Draft](), dict[bytes, Member](), dict[bytes, Member]()
        for circle in allowed:
            theirs = {member.node: member for member in devices(circle, target.node)}
            chosen = {target.node: circle.members[target.node]} | (theirs if person else {})
            drafts += [one for member in chosen.values() for one in _revoking(call, circle, member, purging)]
            revoked |= chosen
            others |= {} if store.own in theirs else theirs
        if lift_purge and not any(target.node in circle.purged for circle in allowed):
            raise CkError(f"{target.name} is not purged; `ck-node team list` shows who is")
        if not dry_run:
            store.write(drafts)
            if lift_purge and any(target.node in store.circles[circle.audience].purged for circle in allowed):
                raise CkError(f"a higher rank purged {target.name}; ask them to lift it")
    return {
        "nodes": list(map(describe, revoked.values())),
        "circles": [circle.name for circle in allowed],
        "not_allowed_in": [circle.name for circle in circles if circle not in allowed],
        "other_devices": [describe(member) for node_id, member in others.items() if node_id not in revoked],
        "purged": purge,
    }
