"""Conversations: the log, one conversation's record, checkpoints, and where the plain files are."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

from ck_crdt.drafts import ending
from ck_crdt.entries import LOCAL, ME, narrowest
from ck_crdt.thoughts import KINDS, Replacement, derived_id, thought_id
from ck_crdt.view import Thought
from ck_node import results
from ck_node.conversations.context_usage import ContextUsage
from ck_node.conversations.handlers import Conversations
from ck_node.conversations.handoffs import FOCUS, SUMMARY, Handoffs, line_of
from ck_node.conversations.journals import Journals
from ck_node.conversations.ledger import STEP_KINDS, THOUGHT, Conversation, Ledger, Step
from ck_node.conversations.recording import place
from ck_node.conversations.summaries import STATE, TASK_STATES, Summary, summarise, task_state
from ck_node.delivery.digest_files import DigestFiles, digest_name
from ck_node.machine import git
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home
from ck_node.machine.times import iso
from ck_node.memory.presenting import is_id, is_live, where
from ck_node.memory.statements import clean
from ck_node.operations.table import Call, operation
from ck_node.operations.writing import Speaker, check_text
from ck_node.store import Store
from ck_retrieval.terms import tokens

LOG_KINDS = (*(kind for kind in KINDS if kind != "skill"), *STEP_KINDS, "failure", "focus")
MAX_MATCHES = 20  # the latest, of one conversation
MAX_FOCUS_CHARS, MAX_SUMMARY_CHARS, MAX_TASKS = 300, 3_000, 50
UNDER_WAY_SECONDS = 3_600  # a person's checkpoint joins a conversation that was active this recently


def _brief(context_usage: ContextUsage, one: Conversation) -> results.Conversation:
    percent = context_usage.percent(one.tokens, one.window)
    return {
        "id": one.id,
        "agent": one.agent,
        "parent": one.parent,
        "relation": one.relation,
        "where": one.where,
        "summary": one.summary,
        "focus": one.focus or one.prompt or "",
        "started": iso(one.started),
        "updated": iso(one.updated),
        "ended": iso(one.ended) if one.ended else None,
        "context": round(percent) if one.tokens else None,
        "handoff": one.handoff or None,
        "elsewhere": not one.project,
    }


def _logged(context_usage: ContextUsage, one: Conversation, matches: list[results.Step]) -> results.Logged:
    return cast(results.Logged, {**_brief(context_usage, one), "matches": matches})


def _known(
    call: Call, conversations: Conversations, handoffs: Handoffs, ledger: Ledger
) -> list[tuple[Conversation, Thought | None]]:
    """This machine's conversations, and those of my other devices as far as their handoffs tell; the latest first."""
    conversations.flush()
    stated = {one.lead.body.conversation: one for one in handoffs.current(call.project)[::-1]}
    found = [(one, stated.pop(one.id, None)) for one in ledger.of(call.project)]
    for name, handoff in stated.items():
        said = handoff.standing[-1].body
        focus, summary = (line_of(said.text, label) for label in (FOCUS, SUMMARY))
        one = Conversation(name, "", said.agent, started=said.at, updated=said.at, where=where(said))
        found += [(replace(one, focus=focus, summary=summary, handoff=handoff.id.hex()), handoff)] * bool(name)
    return sorted(found, key=lambda pair: -pair[0].updated)


def _summarise(call: Call, store: Store, ledger: Ledger, one: Conversation) -> Summary:
    return summarise(store, ledger, call.project.ids, one)


def _steps(found: Summary, handoff: Thought | None) -> Iterator[results.Step]:
    one = found.conversation
    if focus := one.focus or one.prompt:
        yield {"at": iso(one.started), "kind": "focus", "where": one.where, "text": focus}
    for step in found.steps:
        kind, text = found.line(step)
        shown: results.Step = {"at": iso(step.at), "kind": kind, "where": step.where, "text": text}
        yield (
            shown | {"id": step.text, "current": is_live(found.thoughts[step.text])} if step.kind == THOUGHT else shown
        )
    if handoff:
        said = handoff.standing[-1].body
        yield {"at": iso(said.at), "kind": "handoff", "where": where(said), "text": said.text, "id": handoff.id.hex()}


@operation
def log(
    call: Call,
    store: Store,
    context_usage: ContextUsage,
    conversations: Conversations,
    handoffs: Handoffs,
    ledger: Ledger,
    /,
    query: str = "",
    kinds: Sequence[str] = (),
    limit: int = 20,
    tree: bool = False,
) -> results.Log:
    """With a query or kinds: the conversations that have such steps. A tree also has their ancestors."""
    wanted = {kind.lower().replace("-", "_") for kind in kinds}
    if unknown := wanted - set(LOG_KINDS):
        raise CkError(f"{min(unknown)[:40]!r} is no kind; use one of {', '.join(LOG_KINDS)}")
    if limit < 1:
        raise CkError("the limit must be at least 1")
    wanted |= {"failed_command", "failed_test"} if "failure" in wanted else set()
    terms, phrase = set(tokens(check_text(query, "query"))), query.strip().casefold()

    def matches(step: results.Step) -> bool:
        if step["kind"] not in wanted and (wanted or (step["kind"] == "handoff" and found_here)):
            return False
        return phrase in step["text"].casefold() or (bool(terms) and terms <= set(tokens(step["text"])))

    known, shown, more = _known(call, conversations, handoffs, ledger), dict[str, results.Logged](), False
    for one, handoff in known:
        found_here = bool(one.project)  # then its handoff only repeats its steps
        steps = list(filter(matches, _steps(_summarise(call, store, ledger, one), handoff))) if phrase or wanted else []
        if steps or not (phrase or wanted):
            if more := len(shown) == limit:
                break
            shown[one.id] = _logged(context_usage, one, steps[-MAX_MATCHES:])
    rows = _as_tree(context_usage, shown, {one.id: one for one, _ in known}) if tree else list(shown.values())
    return {"conversations": rows, "more": more, "opted_in": call.project.on}


def _as_tree(
    context_usage: ContextUsage, shown: dict[str, results.Logged], known: dict[str, Conversation]
) -> list[results.Logged]:
    """Depth first, each row with its `depth`."""
    for row in (waiting := list(shown.values())):  # grows while it is read
        if row["parent"] in known and row["parent"] not in shown:
            waiting.append(shown.setdefault(row["parent"], _logged(context_usage, known[row["parent"]], [])))
    rows: dict[str, results.Logged] = {}
    oldest = sorted(shown.values(), key=lambda row: known[row["id"]].started)
    # Roots are taken first. What is left after them names itself as an ancestor.
    stack = [(row, 0) for row in sorted(oldest, key=lambda row: row["parent"] in shown)][::-1]
    while stack:
        row, depth = stack.pop()
        if row["id"] not in rows:
            rows[row["id"]] = row | {"depth": depth}
            stack += [(child, depth + 1) for child in reversed(oldest) if child["parent"] == row["id"]]
    return list(rows.values())


def _named(call: Call, conversations: Conversations, ledger: Ledger, given: str) -> Conversation:
    conversations.flush()
    if not (found := ledger.find(call.project, given)):
        raise CkError(f"this machine has no record of a conversation {given[:60]!r}; `ck-node log` lists them")
    return found


@operation
def conversation(
    call: Call,
    store: Store,
    context_usage: ContextUsage,
    conversations: Conversations,
    journals: Journals,
    ledger: Ledger,
    /,
    id: str,
) -> results.Record:
    """One conversation's whole record."""
    found, brief = _summarise(call, store, ledger, _named(call, conversations, ledger, id)), call.presenter.brief
    return {
        **_brief(context_usage, found.conversation),
        "tasks": [{**brief(task), "state": task_state(task)} for task in found.tasks],
        "assumptions": list(map(brief, found.of_kind("assumption"))),
        "edited": found.edited,
        "failed": [{"command": step.text, "test": step.kind == "failed_test"} for step in found.failed],
        "run": {"commands": found.run, "ports": found.ports, "variables": found.variables},
        "steps": list(_steps(found, None)),
        "journal": str(journals.path(found.conversation)),
    }


@operation
def checkpoint(
    call: Call,
    speaker: Speaker,
    store: Store,
    conversations: Conversations,
    handoffs: Handoffs,
    ledger: Ledger,
    /,
    summary: str = "",
    focus: str = "",
    tasks: dict[str, str] | None = None,
    to: str = "",
) -> results.Checkpoint:
    """Write the handoff now. `tasks` gives each one's state by its text or its id. `to` names a conversation."""
    project, tasks = call.writable(), tasks or {}
    if len(summary) > MAX_SUMMARY_CHARS or len(focus) > MAX_FOCUS_CHARS or len(tasks) > MAX_TASKS:
        limits = f"a summary of {MAX_SUMMARY_CHARS} characters, a focus of {MAX_FOCUS_CHARS} and {MAX_TASKS} tasks"
        raise CkError(f"a checkpoint takes at most {limits}; shorten it")
    if any(given not in TASK_STATES or not clean(check_text(text, "task")) for text, given in tasks.items()):
        raise CkError(f"each task needs a text, and a state that is one of {', '.join(TASK_STATES)}")
    call.conversation = (
        _named(call, conversations, ledger, to).id
        if to
        else clean(call.conversation) or _under_way(call, store, conversations, ledger)
    )
    conversations.catch_up(call.conversation)
    stated = [_set_task(call, speaker, store, text, given) for text, given in tasks.items()]
    now, here = store.clock(), place(git.position(project.root)) if project.root else ""
    with ledger.editing(project.id, call.conversation) as (one, batch):
        one.agent, one.live = one.agent or call.agent, True
        one.focus, one.summary = clean(focus) or one.focus, clean(summary) or one.summary
        for task in stated:
            ledger.add(one, task, Step(now, THOUGHT, here, task.hex()), batch)
        ledger.add(one, secrets.token_bytes(8), Step(now, "checkpoint", here, clean(summary)), batch)
    handoff = handoffs.write(project, call.conversation)
    conversations.flush()
    text = call.presenter.thought(bytes.fromhex(handoff)).text if handoff else ""
    audience = call.presenter.audience_name(narrowest(project.audience, ME))
    return {"id": handoff or None, "conversation": call.conversation, "text": text, "audience": audience}


def _under_way(call: Call, store: Store, conversations: Conversations, ledger: Ledger) -> str:
    """A person's checkpoints outside any conversation make one of their own each day."""
    conversations.flush()
    now, own = store.clock(), store.own
    known = ledger.of(call.project)
    active = [one.id for one in known if one.live and not one.ended and now - one.updated < UNDER_WAY_SECONDS]
    return active[0] if active else f"cli-{derived_id(own, iso(now)[:10]).hex()[:12]}"


def _set_task(call: Call, speaker: Speaker, store: Store, given: str, wanted: str) -> bytes:
    """A task is a thought, so it stays open work until some conversation finishes it."""
    project = call.project
    by_id = is_id(given) and any(character.isdigit() for character in given) and len(given) >= 8
    task = call.presenter.find_thought(given) if by_id else store.thought(project.ids, thought_id(clean(given)))
    if task.statements and task.lead.body.kind != "task":
        raise CkError(f"{given[:60]!r} is in memory, but as no task; word the task differently")
    if not task.statements or (wanted != "done" and task_state(task) != wanted):
        details = {STATE: wanted} if wanted == "blocked" else {}
        audience = LOCAL if task.audiences == {LOCAL} else narrowest(project.audience, ME)
        stated = speaker.state(task.text if task.statements else given, "task", audience=audience, details=details)
        task = store.thought(project.ids, bytes.fromhex(stated["id"]))
    if wanted == "done":
        act = Replacement(secrets.token_bytes(16), task.id, (), b"", store.clock(), conversation=call.conversation)
        store.write(ending(act, task.standing, ()))
    return task.id


@operation
def path(
    call: Call,
    home: Home,
    conversations: Conversations,
    digest_files: DigestFiles,
    journals: Journals,
    ledger: Ledger,
    /,
    conversation: str = "",
) -> results.Paths:
    """Where the project's plain files are, once they are up to date."""
    project = call.project.require_on()
    conversations.flush()
    digest_files.write()
    journals.folder(project.id).mkdir(0o700, parents=True, exist_ok=True)
    return {
        "home": str(home.root),
        "journals": str(journals.folder(project.id)),
        "journal": str(journals.path(_named(call, conversations, ledger, conversation))) if conversation else None,
        "digest": str(home.digests / digest_name(project.root)) if project.root else None,
    }
