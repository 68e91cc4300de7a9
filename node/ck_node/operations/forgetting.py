"""Taking things out for good: forget, on every node, and reset, on this one."""

from ck_crdt import drafts
from ck_crdt.entries import Draft
from ck_crdt.thoughts import Act, Replacement, Setting, Statement, derived_id, thought_id
from ck_crdt.view import Signed, Thought
from ck_node.errors import CkError
from ck_node.memory import evidence
from ck_node.memory.corpus import Filters, StoreCorpus
from ck_node.memory.quoting import Forgotten
from ck_node.operations.table import Call, operation
from ck_node.rows import Json
from ck_node.store.records import EVIDENCE

DROPPED_AT_ONCE = 500
SIMILAR_SHOWN = 3
SEARCHED_FOR_QUOTES = 50  # thoughts, by the forgotten words


@operation
def forget(call: Call, thought: str = "", conversation: str = "", dry_run: bool = False) -> Json:
    """Returns once the text is in no file of this node."""
    call.require_person("forget")
    if bool(thought) == bool(conversation):
        raise CkError("name either a thought's id or a conversation")
    node, passages, involved = call.node, list[int](), list[Thought]()
    node.conversations.flush()
    recorded = node.conversations.ledger.find(call.project, conversation) if conversation else None
    if conversation := recorded.id if recorded else conversation:
        involved, passages = _of_conversation(call, conversation, recorded is not None)
        doomed, shared = _split(call, conversation, involved)
    elif (stored := call.presenter.find(thought)).record.kind == EVIDENCE:
        doomed, shared, passages = [], [], [stored.number]
    else:
        doomed, shared = [call.presenter.thought(stored.record.id)], []
    if dry_run:
        return {"thoughts": list(map(call.presenter.brief, doomed)), "passages": len(passages)}

    similar = _restatements(call, doomed[0]) if thought and doomed else []
    if conversation:
        _take_back(call, conversation, involved, shared)
    if recorded:
        with node.store.writing() as write:
            node.conversations.eraser.wipe(recorded, write)
    beyond = node.forgetter.forget(call.project.readable, [one.id for one in doomed])
    node.forgetter.forget_passages(passages)
    left = [one for one in doomed if call.presenter.thought(one.id).statements]
    if thought and left and len(call.presenter.thought(left[0].id).statements) == len(left[0].statements):
        authors = ", ".join(sorted({call.presenter.signer(entry) for entry in beyond}))
        raise CkError(f"only {authors} or an admin can forget this; hide it with `ck-node archive {thought}`")
    node.store.scrub()
    return {
        "forgotten": [one.id.hex() for one in doomed if one not in left],
        "passages": len(passages),
        "unreached": [call.presenter.brief(call.presenter.thought(one.id)) for one in (*left, *shared)],
        "similar": list(map(call.presenter.brief, similar)),
        "other_projects": [
            project
            for project in node.projects.known()
            if project not in call.project.ids and any(node.store.thought([project], t.id).statements for t in doomed)
        ],
    }


def _restatements(call: Call, thought: Thought) -> list[Thought]:
    """Other thoughts that may say the same, which a tombstone does not reach."""
    vector = call.node.models.vectors([thought.text]).get(thought.id)
    near = [call.presenter.thought(other) for other in call.node.stater.neighbours(call.project, thought.text, vector)]
    others = [other for other in near if other.id != thought.id and other.statements]
    verdicts = call.node.models.judge.compare([(thought.text, other.text) for other in others])
    alike = [other for other, v in zip(others, verdicts, strict=True) if v.relation != "unrelated"][:SIMILAR_SHOWN]
    return list({other.id: other for other in (*_quoting(call, thought), *alike)}.values())


def _quoting(call: Call, thought: Thought) -> list[Thought]:
    """Thoughts of any kind, current or not, whose text or reasons hold this one's words."""
    store, forgotten = call.node.store, Forgotten([thought.text])
    scopes = StoreCorpus(store, call.project.readable, Filters(past=True)).scopes()
    numbers = [number for number, _ in store.caches.words.search(thought.text, scopes, SEARCHED_FOR_QUOTES)]
    return [
        call.presenter.thought(record.id)
        for record in (stored.record for stored in store.records.each(numbers))
        if record.id != thought.id and record.kind != "handoff"
        # A reason that is just these words goes with the thought.
        if any(forgotten.held_by(said) for said in (record.text, *record.reasons.split("\n")) if said != thought.text)
    ]


def _of_conversation(call: Call, conversation: str, recorded: bool) -> tuple[list[Thought], list[int]]:
    """The thoughts that a conversation stated or ended, and its passages."""
    store, ids = call.node.store, call.project.readable
    involved = {
        thought_id(entry.body.text) if isinstance(entry.body, Statement) else entry.body.thought
        for lane in store.shelf.lanes()
        if lane.space.project in ids
        for entry in store.shelf.entries(lane)
        if isinstance(entry.body, Statement | Replacement) and entry.body.conversation == conversation
    }
    known = store.shelf.project_numbers(ids)
    passages = [number for project in known for number in store.records.thread(project, conversation, evidence=True)]
    if not involved and not passages and not recorded:
        raise CkError(f"nothing here came from the conversation {conversation[:60]!r}; `ck-node log` lists them")
    return [thought for one in sorted(involved) if (thought := call.presenter.thought(one)).statements], passages


def _split(call: Call, conversation: str, involved: list[Thought]) -> tuple[list[Thought], list[Thought]]:
    """The thoughts said only in this conversation or in others that were forgotten, and those also said elsewhere."""
    doomed, shared = list[Thought](), list[Thought]()
    for thought in involved:
        if conversation in (places := {said.body.conversation for said in thought.statements}):
            alone = all(map(call.node.forgetter.is_forgotten_conversation, places - {conversation}))
            (doomed if alone else shared).append(thought)
    return doomed, shared


def _take_back(call: Call, conversation: str, involved: list[Thought], shared: list[Thought]) -> None:
    """What a bad capture replaced or closed stands again, and what it said of thoughts that stay no longer does."""
    acts: list[Signed[Act]] = [a for one in involved for a in one.replaced_by if a.body.conversation == conversation]
    endings: list[Draft] = []
    for thought in shared:
        there = [s for s in thought.statements if s.body.conversation == conversation and call.node.stater.is_mine(s)]
        for said in there:
            act = Replacement(derived_id(said.body.id, "taken back"), thought.id, (), b"", said.body.at)
            endings += drafts.ending(act, [said], ())
            acts += [
                reason
                for reason in thought.reasons
                for other in (reason.body.source, reason.body.target)
                if reason.body.id == derived_id(said.body.id, reason.body.relation, other)
            ]
    now = call.node.store.clock()
    call.node.store.write([*endings, *(draft for act in acts for draft in drafts.retracting(act, now))])
    call.node.forgetter.forget_conversation(conversation)


@operation
def reset(call: Call) -> Json:
    """Drop this machine's copy of the project. No tombstone is written, so peers keep theirs and send it back."""
    call.require_person("reset a project")
    store, ids, dropped = call.node.store, call.project.ids, 0
    for lane in store.shelf.lanes():
        while lane.space.project in ids and not lane.tombstones:
            with store.lock:
                kept = (entry for entry in store.shelf.entries(lane) if not isinstance(entry.body, Setting))
                entries = [entry for entry, _ in zip(kept, range(DROPPED_AT_ONCE), strict=False)]
                with store.writing(dropped=entries):
                    dropped += sum(entry.type == "statement" for entry in entries)
            if len(entries) < DROPPED_AT_ONCE:
                break
    known = store.shelf.project_numbers(ids)
    with store.writing() as write:
        write.needs_scrub = True
        for number in store.caches.catalog.numbers(known, kinds=[EVIDENCE]):
            evidence.drop(write, number)
        for project in ids:
            for clear in call.node.on_reset:
                clear(project, write.batch)
    store.scrub()
    return {"dropped": dropped}
