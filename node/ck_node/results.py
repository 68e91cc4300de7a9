"""What operations answer, which is also what commands print with `--json`. Times are ISO 8601, in UTC."""

# ruff: noqa: UP013 - a small result reads best on one line

from typing import NotRequired, TypedDict

from ck_node.machine.rows import Json

# Thoughts.


class Said(TypedDict):
    """One occasion on which a thought was stated."""

    kind: str
    author: str
    signer: str  # the teammate who vouches for it; empty for my own
    by_user: bool
    agent: str
    at: str
    conversation: str
    where: str  # branch@commit+dirty
    confidence: float
    captured: bool
    details: dict[str, str]
    other_team: NotRequired[str]
    accepted_proposal: NotRequired[bool]  # the words are an agent's, and the author accepted them


class Brief(Said):
    id: str
    text: str
    current: bool
    labels: list[str]  # where it holds, as this checkout sees it: its scope, its branch, files that were renamed


class Reason(TypedDict):
    relation: str
    words: str
    by: NotRequired[str]  # if only another teammate gave it


_OfThought = TypedDict(
    "_OfThought",
    {
        "current": bool,
        "signer": str,
        "agent": str,
        "where": str,
        "confidence": float,
        "captured": bool,
        "details": dict[str, str],
        "other_team": str,
        "accepted_proposal": bool,
        "audience": str,
        "partly_private": bool,
        "global": bool,
        "pinned": bool,
        "archived": bool,
        "files": list[str],
        "stale": bool,
        "missing": list[str],
        "labels": list[str],
        "doubt": str,  # what speaks against it in this checkout, in a sentence
        "settled_by": str,  # who kept it in a conflict
        "reasons": list[Reason],
    },
    total=False,
)


class Shown(_OfThought):
    """A thought or, if `evidence`, a passage of dialogue, which has only these fields."""

    id: str
    text: str
    kind: str
    author: str
    by_user: bool
    at: str
    conversation: str
    cold: bool
    evidence: bool
    refs: list[str]
    conflicts: list[Brief]


class Hit(Shown):
    score: float
    stages: NotRequired[dict[str, float]]  # with `explain`


Imagined = TypedDict("Imagined", {"used": bool, "text": NotRequired[str], "problem": NotRequired[str]})
Listed = TypedDict("Listed", {"thoughts": list[Shown], "more": int, "opted_in": bool})
Topic = TypedDict("Topic", {"name": str, "size": int, "heat": float, "used": str, "thoughts": list[Shown]})
Topics = TypedDict("Topics", {"topics": list[Topic]})
Exported = TypedDict("Exported", {"rows": int})
Linked = TypedDict("Linked", {"source": str, "target": str, "relation": str})


class Recalled(TypedDict):
    hits: list[Hit]
    opted_in: bool
    missed: NotRequired[str]
    hyde: NotRequired[Imagined]


class Standing(Said):
    stands: bool


class Succession(Brief):
    """The other side of a replacement."""

    when: str
    judged: bool


class Gone(TypedDict):
    """A side that is not held, and so has no text; or no side at all, and so no id."""

    id: str
    text: str
    when: str
    judged: bool
    rewound: bool  # the turn in which it was said was undone
    commit: str  # whose message told of the end
    conversation: str  # in which a model saw the end
    words: str  # the passage of that conversation, if this node holds it as evidence


class Restored(TypedDict):
    """A replacement that was undone."""

    other: Succession | Gone
    was_replaced: bool  # this thought was the one replaced
    when: str


class Link(Linked):
    words: str
    depth: int
    outward: bool
    thought: Brief | None


class Guarding(TypedDict):
    stops: list[str]
    warns: list[str]
    corrected: bool
    stopped: int
    overridden: int


class Guarded(Brief):
    guards: Guarding


class Story(Shown):
    guards: Guarding
    heat: float
    uses: int
    statements: list[Standing]
    passages: list[Shown]
    replaces: list[Succession | Gone]
    replaced_by: list[Succession | Gone]
    undone: list[Restored]
    chain: list[Link]
    used: str  # when it was last used or said
    awaited_by: str  # the team that gets it once it is approved
    rejected: bool  # it waited, and was kept private
    not_told: list[str]  # where a person said "not here", in words


class Source(TypedDict):
    id: str  # of a conversation
    author: str
    agent: str
    focus: str  # empty for one of another machine
    edited: bool  # the file, as far as this machine knows


class Origin(TypedDict):
    commit: str  # empty for what is not yet committed
    author: str
    at: str
    subject: str
    file: str
    thoughts: list[Shown]
    more: int
    conversations: list[Source]


class Origins(TypedDict):
    file: str
    lines: list[str]
    commits: list[Origin]
    thoughts: list[Shown]  # others on the file


class Handout(TypedDict):
    text: str
    left_out: int


class Neighbour(Shown):
    relation: str


Related = TypedDict("Related", {"thought": Shown | None, "thoughts": list[Neighbour], "files": list[str]})


class Remembered(TypedDict):
    id: str
    new: bool
    audience: str
    awaits_review: bool
    redacted: bool
    replaced: list[Brief]
    contradicts: list[Brief]
    related: list[Brief]


class Captured(TypedDict):
    turns: int
    thoughts: int
    replaced: int
    transcripts: int
    failed: list[str]
    skipped: list[str]
    found: list[Json]  # of a dry run: text, kind, confidence


class Imported(TypedDict):
    read: int
    added: int
    forgotten: int
    format: str
    left_out: list[Json]  # file, line, what, count


# Curation.


class Undone(Brief):
    undone: str
    conflicts: list[Brief]  # that the restored thought is now in


class Conflicts(TypedDict):
    conflicts: list[list[Brief]]  # pairs


class Kept(TypedDict):
    kept: Brief
    replaced: list[Brief]
    unsettled_for: list[str]  # the teams that keep the other side, since they do not have this one
    awaits_review: bool


Reset = TypedDict("Reset", {"dropped": int})
EditOpened = TypedDict("EditOpened", {"open_edit": str, "path": str, "others": list[str]})
Refusal = TypedDict("Refusal", {"path": str, "problem": str, "partly": bool})
Drop = TypedDict("Drop", {"path": str, "refused": list[Refusal]})


class Forgot(TypedDict, total=False):
    """A dry run gives only `thoughts`, `passages`, `unreached` and `refusal`."""

    thoughts: list[Brief]
    passages: int
    forgotten: list[str]
    unreached: list[Brief]
    similar: list[Brief]
    other_projects: list[str]
    refusal: str  # why it would be refused; empty if it would not


class EditApplied(TypedDict):
    changes: list[Json]  # action, id, text, kind, was, earlier
    summary: str
    sweeping: bool
    applied: bool


# Claims and skills.


class Claim(Said):
    id: str
    text: str
    proof: str
    command: str
    depends: list[str]
    expected: str
    status: str
    found: str
    checked: str | None


class RecordedClaim(Claim):
    audience: str


class ShellProof(Claim):
    allowed: bool


class Skill(Brief):
    name: str
    description: str
    mine: bool
    applies: bool
    audiences: list[str]


ShellProofs = TypedDict("ShellProofs", {"claims": list[ShellProof]})
Claims = TypedDict("Claims", {"claims": list[Claim]})
Skills = TypedDict("Skills", {"skills": list[Skill]})
SkillRemoved = TypedDict("SkillRemoved", {"id": str, "name": str, "mine": bool})
SkillShared = TypedDict("SkillShared", {"id": str, "team": str})
Accepted = TypedDict("Accepted", {"accepted": list[Brief]})


class SkillAdded(Skill):
    replaced: bool
    redacted: bool


class Offer(Shown):
    accepted: bool
    applies: bool


Offers = TypedDict("Offers", {"offers": list[Offer]})

# Agents and their conversations.


Block = TypedDict("Block", {"block": str, "lines": list[str]})
Skeleton = TypedDict("Skeleton", {"text": str, "complete": bool})
Checkpoint = TypedDict("Checkpoint", {"id": str | None, "conversation": str, "text": str, "audience": str})
Paths = TypedDict("Paths", {"home": str, "journals": str, "journal": str | None, "digest": str | None})


class Step(TypedDict):
    at: str
    kind: str
    where: str
    text: str
    id: NotRequired[str]
    current: NotRequired[bool]


class Conversation(TypedDict):
    id: str
    agent: str
    parent: str
    relation: str
    where: str
    summary: str
    focus: str
    started: str
    updated: str
    ended: str | None
    context: int | None  # percent of its window
    handoff: str | None
    elsewhere: bool


class Logged(Conversation):
    matches: list[Step]
    depth: NotRequired[int]  # in a tree


Log = TypedDict("Log", {"conversations": list[Logged], "more": bool, "opted_in": bool})


class Task(Brief):
    state: str


class Record(Conversation):
    tasks: list[Task]
    assumptions: list[Brief]
    edited: list[str]
    failed: list[Json]  # command, test
    run: Json  # commands, ports, variables
    steps: list[Step]
    journal: str


class ToldConversation(TypedDict):
    id: str
    agent: str
    focus: str
    started: str
    updated: str
    lines: int  # that showed a thought
    stops: int


class ToldThought(Shown):
    muted: bool  # a person has since said "not here"


class ToldSection(TypedDict):
    why: str
    occasion: str  # for `mark`
    here: str  # the same, in words
    thoughts: list[ToldThought]
    other_lines: int


class ToldBlock(TypedDict):
    at: str
    event: str
    subagent: bool
    call: str  # the one that a rule stopped or warned of
    stopped: bool
    overridden: bool  # the agent then made the call again
    sections: list[ToldSection]


ToldList = TypedDict("ToldList", {"conversations": list[ToldConversation], "next": int | None})
Told = TypedDict("Told", {"conversation": ToldConversation | None, "blocks": list[ToldBlock], "dropped": int})


class Spent(TypedDict):
    responses: int
    tokens: dict[str, int]
    injected: dict[str, dict[str, int]]  # by channel: times, bytes
    injected_tokens: int
    rereads_saved: int
    saved_tokens: int


class Telemetry(TypedDict):
    agents: dict[str, Spent]
    reads_before_first_edit: dict[str, Json]  # with_memory and without_memory: conversations, median


class Cited(TypedDict):
    answer: str | None
    cut: str | None
    cited: list[Hit]
    dropped_citations: int
    given: list[Hit]


class Answer(Cited):
    withheld: int
    hyde: Imagined | None


class Llm(TypedDict):
    on: bool
    url: str | None
    model: str
    config: str
    not_distilling: str | None
    queued: int
    problem: str | None
    daily_tokens: int
    request_tokens: int
    used_today: int
    today: dict[str, dict[str, int]]
    days: dict[str, dict[str, dict[str, int]]]  # by day, then purpose


# Projects.


Counts = TypedDict("Counts", {"hot": int, "cold": int, "current": int})


class Project(TypedDict):
    id: str
    name: str
    opted_in: bool
    here: bool
    aliases: list[str]
    audience: str
    audiences: list[str]
    checkouts: list[str]
    forks: list[str]
    thoughts: Counts


Projects = TypedDict("Projects", {"projects": list[Project]})


class OptedIn(TypedDict):
    project: str
    root: str
    audience: str
    forks: list[str]
    past_conversations: int
    importable: list[dict[str, str]]  # path, what


OptedOut = TypedDict("OptedOut", {"project": str, "was_on": bool})
Aliases = TypedDict("Aliases", {"project": str, "aliases": list[str]})
Unshared = TypedDict("Unshared", {"project": str, "audience": str})


class Previewed(Brief):
    reasons: list[Reason]


class Shared(TypedDict):
    project: str
    team: str
    published: int
    waiting: int
    thoughts: list[Previewed]


class Held(Brief):
    team: str


class Doubted(Shown):
    """`undo` says that it holds, and `archive` that it does not."""

    cause: str  # code or branch


class Side(Shown):
    awaited_by: str  # the team that gets it once it is approved


class InboxItem(TypedDict):
    kind: str  # conflict, overridden, doubt or waiting
    note: str
    reach: int  # the conversations that were told it
    thoughts: list[Side]  # two, for a conflict


class Judged(Brief):
    here: str  # for not_here: the occasion, in words


Inbox = TypedDict("Inbox", {"items": list[InboxItem], "total": int, "counts": dict[str, int], "next": int | None})
Review = TypedDict("Review", {"queue": list[Held], "doubts": list[Doubted], "inbox": Inbox})
Marked = TypedDict("Marked", {"verdict": str, "thoughts": list[Judged]})


class Reviewed(TypedDict, total=False):
    approved: list[str]
    rejected: list[str]


# Peers and teams.


Device = TypedDict("Device", {"id": str, "name": str, "person": str})
Invite = TypedDict("Invite", {"token": str, "team": str | None, "expires": str, "addresses": list[str]})
Founded = TypedDict("Founded", {"team": str, "id": str, "recovery_key": str})
Ranked = TypedDict("Ranked", {"team": str, "person": str, "rank": str})
Left = TypedDict("Left", {"team": str, "devices": list[Device], "delivered": bool})


class Peer(Device):
    state: str  # online or offline
    in_sync: bool
    last_sync: str | None
    address: str | None
    found_by: str | None
    own_device: bool
    teams: list[str]
    projects: list[Json]  # project, audience, in_sync
    problem: dict[str, str] | None  # stage, cause, advice
    copied: bool
    dialled_by: str | None
    round_trip_ms: float | None
    clock_offset_seconds: float | None
    version: str | None
    sent_bytes: int
    received_bytes: int


class Peers(TypedDict):
    peers: list[Peer]
    listening: str | None
    addresses: list[str]
    problems: list[str]


class Joined(TypedDict):
    team: str | None
    inviter: Device
    in_sync: bool
    projects: list[Json]  # project, opted_in


class Member(Device):
    rank: str
    state: str
    purged: bool


Team = TypedDict("Team", {"name": str, "id": str, "rank": str, "state": str, "members": list[Member]})
Teams = TypedDict("Teams", {"teams": list[Team]})


class Invitee(Device):
    circle: str
    ended: bool


class Recovered(TypedDict):
    team: str
    revoked: list[Device]
    raised: list[dict[str, str]]  # person, rank
    invited: list[Invitee]


class Revoked(TypedDict):
    nodes: list[Device]
    circles: list[str]
    not_allowed_in: list[str]
    other_devices: list[Device]
    invited: list[Invitee]
    purged: bool


# The node.


class Status(TypedDict):
    node: str
    name: str
    person: str
    pid: int
    version: str
    build: str  # orders two installations of one version
    format: int
    home: str
    encoder: str | None
    encoder_problem: str | None
    without_vectors: int
    project: str
    opted_in: bool
    audience: str
    thoughts: Counts
    evidence: int
    capture: Json  # last, queued, failed, skipped
    notices: list[str]
    forgotten_by_others: list[Json]  # id, project, by, team, at, still_held
    not_imported: list[Refusal]
    llm_problem: str | None
    disk_full: bool


class Checks(TypedDict):
    checks: list[dict[str, str]]  # name, state, detail, remedy


Tidied = TypedDict("Tidied", {"cooled": int, "evidence_dropped": int})
Backup = TypedDict("Backup", {"file": str, "bytes": int, "rows": int})

# The page.


Page = TypedDict("Page", {"url": str, "launcher": str})
Graph = TypedDict("Graph", {"nodes": list[Json], "edges": list[Json], "more": int})


class Dated(Shown):
    since_ended: bool


Members = TypedDict("Members", {"thoughts": list[Shown], "next": int | None})
Revision = TypedDict("Revision", {"memory": str, "told": int})
Timeline = TypedDict("Timeline", {"thoughts": list[Dated], "next": list[float] | None})


class Periods(TypedDict):
    periods: list[Json]  # start, and each amount
    days: int
