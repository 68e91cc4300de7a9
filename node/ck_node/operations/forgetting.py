"""Taking things out for good: forget, on every node, and reset, on this one."""

from collections.abc import Callable

from ck_crdt import drafts
from ck_crdt.entries import Draft
from ck_crdt.thoughts import Act, Replacement, Setting, Statement, Tombstone, derived_id, thought_id
from ck_crdt.view import Signed, Thought
from ck_node import results
from ck_node.conversations.erasing import Eraser
from ck_node.conversations.handlers import Conversations
from ck_node.conversations.ledger import Ledger
from ck_node.delivery.told import Told
from ck_node.machine.errors import CkError
from ck_node.memory import evidence
from ck_node.memory.corpus import Filters, StoreCorpus
from ck_node.memory.correcting import earlier_wordings
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.forgotten_text import Forgotten
from ck_node.memory.models import Models
from ck_node.memory.statements import StatementWriter
from ck_node.operations.table import Call, operation
from ck_node.projects import Projects
from ck_node.store import EVIDENCE, Batch, Store

DROPPED_AT_ONCE = 500
SIMILAR_SHOWN = 3
SEARCHED_FOR_QUOTES = 50  # thoughts, by the forgotten words


@operation
def forget(
    call: Call,
    store: Store,
    projects: Projects,
    conversations: Conversations,
    eraser: Eraser,
    forgetter: Forgetter,
    ledger: Ledger,
    models: Models,
    statement_writer: StatementWriter,
    told: Told,
    /,
    thought: str = "",
    conversation: str = "",
    dry_run: bool = False,
) -> results.Forgot:
    """Returns once the text is in no file of this node."""
    call.require_person("forget")
    if bool(thought) == bool(conversation):
        raise CkError("name either a thought's id or a conversation")
    passages, involved = list[int](), list[Thought]()
    conversations.flush()
    told.flush()
    recorded = ledger.find(call.project, conversation) if conversation else None
    if conversation := recorded.id if recorded else conversation:
        involved, passages = _of_conversation(call, store, conversation, recorded is not None)
        doomed, shared = _split(forgetter, conversation, involved)
    elif (stored := call.presenter.find(thought)).record.kind == EVIDENCE:
        doomed, shared, passages = [], [], [stored.number]
    else:
        named = call.presenter.thought(stored.record.id)
        doomed, shared = [named, *earlier_wordings(store, call.project.readable, named)], []
    if dry_run:
        return {
            "thoughts": list(map(call.presenter.brief, doomed)),
            "passages": len(passages),
            "unreached": [call.presenter.brief(one) for one in doomed if any(_out_of_reach(call, store, one))],
            "refusal": _refusal(call, store, doomed[0]) if thought and doomed else "",
        }

    similar = _restatements(call, store, models, statement_writer, doomed[0]) if thought and doomed else []
    similar = [other for other in similar if all(other.id != one.id for one in doomed)]
    if conversation:
        _take_back(store, forgetter, statement_writer, conversation, involved, shared)
    if recorded:
        with store.writing() as write:
            eraser.wipe(recorded, write)
    if thought and doomed and (refusal := _refusal(call, store, doomed[0])):
        # Its earlier wordings must not go while it stays whole. My own reasons for it do go.
        forgetter.forget(call.project.readable, [doomed[0].id])
        raise CkError(f"{refusal}; hide it with `ck-node archive {doomed[0].id.hex()[:8]}`")
    forgetter.forget(call.project.readable, [one.id for one in doomed])
    forgetter.forget_passages(passages)
    left = [one for one in doomed if call.presenter.thought(one.id).statements]
    store.scrub()
    return {
        "forgotten": [one.id.hex() for one in doomed if one not in left],
        "passages": len(passages),
        "unreached": [call.presenter.brief(call.presenter.thought(one.id)) for one in (*left, *shared)],
        "similar": list(map(call.presenter.brief, similar)),
        "other_projects": [
            project
            for project in projects.known()
            if project not in call.project.ids and any(store.thought([project], t.id).statements for t in doomed)
        ],
    }


def _out_of_reach(call: Call, store: Store, thought: Thought) -> list[set[str]]:
    """For each of its statements, the people whose copies my forget would leave."""
    held = store.concerning(call.project.readable, thought.id)
    _, beyond = drafts.forgetting(Tombstone(thought.id, b""), held, store.own, store.circles)
    return [{call.presenter.signer(entry) for entry in said.entries if entry in beyond} for said in thought.statements]


def _refusal(call: Call, store: Store, thought: Thought) -> str:
    """Why forgetting would leave a thought whole; empty if it would not."""
    left = _out_of_reach(call, store, thought)
    return f"only {', '.join(sorted(set[str]().union(*left) - {''}))} or an admin can forget this" if all(left) else ""


def _restatements(
    call: Call, store: Store, models: Models, statement_writer: StatementWriter, thought: Thought
) -> list[Thought]:
    """Other thoughts that may say the same, which a tombstone does not reach."""
    vector = models.vectors([thought.text]).get(thought.id)
    near = [call.presenter.thought(other) for other in statement_writer.neighbours(call.project, thought.text, vector)]
    others = [other for other in near if other.id != thought.id and other.statements]
    verdicts = models.judge.compare([(thought.text, other.text) for other in others])
    alike = [other for other, v in zip(others, verdicts, strict=True) if v.relation != "unrelated"][:SIMILAR_SHOWN]
    return list({other.id: other for other in (*_quoting(call, store, thought), *alike)}.values())


def _quoting(call: Call, store: Store, thought: Thought) -> list[Thought]:
    """Thoughts of any kind, current or not, whose text or reasons hold this one's words."""
    forgotten = Forgotten([thought.text])
    scopes = StoreCorpus(store, call.project.readable, Filters(past=True)).scopes()
    numbers = [number for number, _ in store.words.search(thought.text, scopes, SEARCHED_FOR_QUOTES)]
    return [
        call.presenter.thought(record.id)
        for record in (stored.record for stored in store.records.each(numbers))
        if record.id != thought.id and record.kind != "handoff"
        # A reason that is just these words goes with the thought.
        if any(forgotten.held_by(said) for said in (record.text, *record.reasons.split("\n")) if said != thought.text)
    ]


def _of_conversation(call: Call, store: Store, conversation: str, recorded: bool) -> tuple[list[Thought], list[int]]:
    """The thoughts that a conversation stated or ended, and its passages."""
    ids = call.project.readable
    involved = {
        thought_id(entry.body.text) if isinstance(entry.body, Statement) else entry.body.thought
        for lane in store.entry_set.lanes()
        if lane.space.project in ids
        for entry in store.entry_set.entries(lane)
        if isinstance(entry.body, Statement | Replacement) and entry.body.conversation == conversation
    }
    known = store.entry_set.project_numbers(ids)
    passages = [number for project in known for number in store.records.thread(project, conversation, evidence=True)]
    if not involved and not passages and not recorded:
        raise CkError(f"nothing here came from the conversation {conversation[:60]!r}; `ck-node log` lists them")
    return [thought for one in sorted(involved) if (thought := call.presenter.thought(one)).statements], passages


def _split(forgetter: Forgetter, conversation: str, involved: list[Thought]) -> tuple[list[Thought], list[Thought]]:
    """The thoughts said only in this conversation or in others that were forgotten, and those also said elsewhere."""
    doomed, shared = list[Thought](), list[Thought]()
    for thought in involved:
        if conversation in (places := {said.body.conversation for said in thought.statements}):
            alone = all(map(forgetter.is_forgotten_conversation, places - {conversation}))
            (doomed if alone else shared).append(thought)
    return doomed, shared


def _take_back(
    store: Store,
    forgetter: Forgetter,
    statement_writer: StatementWriter,
    conversation: str,
    involved: list[Thought],
    shared: list[Thought],
) -> None:
    """What a bad capture replaced or closed stands again, and what it said of thoughts that stay no longer does."""
    ended = (act for one in involved for act in (*one.replaced_by, *one.deferred))
    acts: list[Signed[Act]] = [act for act in ended if act.body.conversation == conversation]
    endings: list[Draft] = []
    for thought in shared:
        there = [s for s in thought.statements if s.body.conversation == conversation and statement_writer.is_mine(s)]
        for said in there:
            act = Replacement(derived_id(said.body.id, "taken back"), thought.id, (), b"", said.body.at)
            endings += drafts.ending(act, [said], ())
            acts += [
                reason
                for reason in thought.reasons
                for other in (reason.body.source, reason.body.target)
                if reason.body.id == derived_id(said.body.id, reason.body.relation, other)
            ]
    now = store.clock()
    store.write([*endings, *(draft for act in acts for draft in drafts.retracting(act, now))])
    forgetter.forget_conversation(conversation)


@operation
def reset(call: Call, store: Store, told: Told, on_reset: list[Callable[[str, Batch], None]], /) -> results.Reset:
    """Drop this machine's copy of the project. No tombstone is written, so peers keep theirs and send it back."""
    call.require_person("reset a project")
    ids, dropped = call.project.ids, 0
    told.flush()
    for lane in store.entry_set.lanes():
        while lane.space.project in ids and not lane.tombstones:
            with store.transaction():
                kept = (entry for entry in store.entry_set.entries(lane) if not isinstance(entry.body, Setting))
                entries = [entry for entry, _ in zip(kept, range(DROPPED_AT_ONCE), strict=False)]
                with store.writing(dropped=entries):
                    dropped += sum(entry.type == "statement" for entry in entries)
            if len(entries) < DROPPED_AT_ONCE:
                break
    known = store.entry_set.project_numbers(ids)
    with store.writing() as write:
        write.needs_scrub = True
        for number in store.catalog.numbers(known, kinds=[EVIDENCE]):
            evidence.drop(write, number)
        for project in ids:
            for clear in on_reset:
                clear(project, write.batch)
    store.scrub()
    return {"dropped": dropped}
