"""From a transcript's events, and from the statements made in a conversation, to its record."""

from collections.abc import Sequence
from pathlib import Path

from ck_crdt.entries import GLOBAL, LAST_TIME
from ck_crdt.thoughts import Statement, derived_id
from ck_extraction import sentences
from ck_extraction.dialogue import Action, Compaction, Event, Header, Turn
from ck_node.conversations import commands
from ck_node.conversations.context_usage import ContextUsage
from ck_node.conversations.ledger import THOUGHT, Conversation, Ledger, Step, step_key
from ck_node.machine import git, settings
from ck_node.machine.system import native_path
from ck_node.memory import evidence
from ck_node.memory.capturing import LIVE_SECONDS
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.forgotten_text import words_of
from ck_node.memory.presenting import where
from ck_node.memory.statements import clean
from ck_node.projects import Project
from ck_node.store import Store, Write, project_key

FOCUS_CHARS = 160
FOCUS_SENTENCES = 5  # of a prompt, among which its focus is sought
MIN_FOCUS_CHARS = 12  # "hi" and "continue" are no focus
SAID_FROM_SHARE = 0.6  # of a sentence's words, found in one thought
MAX_ANCESTORS = 20


def place(here: git.Position) -> str:
    return clean(where(Statement(b"", "", branch=here.branch, commit=here.commit, dirty=here.dirty)))


class Recorder:
    def __init__(self, store: Store, ledger: Ledger, context_usage: ContextUsage, forgetter: Forgetter) -> None:
        self._store, self._ledger, self._context_usage, self._forgetter = store, ledger, context_usage, forgetter

    def observe(self, project: Project, header: Header, events: Sequence[Event]) -> None:
        events = [event for event in events if 0 < event.at < LAST_TIME]
        if not header.conversation or not events:
            return
        live = project.root and self._store.clock() - events[-1].at < LIVE_SECONDS
        here = git.position(project.root) if project.root and live else git.Position(header.branch, header.commit[:12])
        said_at, reading = place(here), self._context_usage.reading(project.id, header.conversation)
        with self._ledger.editing(project.id, clean(header.conversation)) as (conversation, batch):
            conversation.agent, conversation.where = header.agent, said_at
            conversation.tokens, conversation.window = reading.tokens, reading.window
            self._place_in_tree(conversation, header, events)
            ancestors = self._ancestors(conversation)
            for event in events:
                conversation.saw(event.at)
                for identity, step in self._steps(project, header, event, said_at):
                    if not any(self._ledger.step_rows.get(step_key(key, identity)) for key in ancestors):
                        self._ledger.add(conversation, identity, step, batch)
            if conversation.prompt is None and settings.load(self._store.home, project.root).evidence:
                self._take_focus(project, conversation, events)
        if conversation.relation == "subagent":  # it has no handoff of its own, so its edits count as its parent's too
            edits = [step for step in self._ledger.steps(conversation) if step.kind == "edit"]
            with self._ledger.editing(project.id, conversation.parent) as (parent, batch):
                parent.agent = parent.agent or header.agent
                parent.saw(conversation.started)
                for step in edits:
                    self._ledger.add(parent, f"{conversation.id} {step.at} {step.text}", step, batch)

    def _place_in_tree(self, conversation: Conversation, header: Header, events: Sequence[Event]) -> None:
        """A fork may name no parent, but it begins with a copy of its parent's first turn."""
        first = next((event for event in events if isinstance(event, Turn) and event.id), None)
        if first and not conversation.opening:
            conversation.opening = derived_id(first.id, first.text, str(first.at)).hex()
            rows = (row for _, row in self._ledger.rows.items(project_key(conversation.project)))
            copied = [row for row in rows if row["opening"] == conversation.opening and not row["parent"]]
            if copied and not header.parent:
                conversation.parent, conversation.relation = copied[0]["id"], "fork"
        if header.parent and header.parent != header.conversation:
            conversation.parent, conversation.relation = clean(header.parent), header.relation

    def _ancestors(self, conversation: Conversation) -> list[str]:
        """Their keys. What a conversation copied from them is theirs."""
        keys, found = [conversation.key], conversation
        while len(keys) <= MAX_ANCESTORS and (parent := self._ledger.get(found.project, found.parent)):
            keys.append((found := parent).key)
        return [key for key in keys if key != conversation.key]

    def _steps(self, project: Project, header: Header, event: Event, said_at: str) -> list[tuple[str, Step]]:
        if isinstance(event, Compaction):
            return [(event.id, Step(event.at, "compaction", said_at))]
        if isinstance(event, Action) and event.kind == "edit" and not event.failed:
            paths = (_relative(path, project.root, header.cwd) for path in event.paths)
            return [(event.id + path, Step(event.at, "edit", said_at, path)) for path in paths]
        if isinstance(event, Action) and event.kind == "command":
            command = commands.without_values(event.command)
            if not commands.only_looks(command) and not self._forgetter.quotes_forgotten(project.ids, command):
                kind = "failed_" * event.failed + ("test" if commands.is_test(command) else "command")
                ports = commands.ports(event.command) if commands.runs_project(command) else []
                return [(event.id, Step(event.at, kind, said_at, command, ports))]
        return []

    def _take_focus(self, project: Project, conversation: Conversation, events: Sequence[Event]) -> None:
        """The first request, or its title. A sentence that became a thought would outlive its replacement here."""
        stated = [bytes.fromhex(step.text) for step in self._ledger.steps(conversation) if step.kind == THOUGHT]
        thoughts = [thought for one in stated if (thought := self._store.thought(project.ids, one)).statements]
        known = [set(words_of(thought.text).split()) for thought in thoughts if thought.lead.body.kind != "task"]
        for turn in events:
            if not isinstance(turn, Turn) or turn.role != "user" or turn.at <= conversation.erased:
                continue
            found = sentences.split(turn.text)[:FOCUS_SENTENCES]
            spans = evidence.spans_of(turn, range(len(found)))
            if self._forgetter.refuses_passage(project.ids, turn.text, spans, turn.at):
                continue
            texts = [(sentence.text, set(words_of(sentence.text).split())) for sentence in found]
            kept = (text for text, own in texts if all(len(own & one) < SAID_FROM_SHARE * len(own) for one in known))
            titles = [one.text for one in found[:2] if one.form == "heading" and len(one.text) >= MIN_FOCUS_CHARS]
            if len(focus := " ".join(" ".join(titles[:1] or kept).split())) >= MIN_FOCUS_CHARS:
                conversation.prompt = focus if len(focus) <= FOCUS_CHARS else focus[:FOCUS_CHARS] + "…"
                conversation.spans = [span.hex() for span in spans]
                return

    def note_statements(self, write: Write) -> None:
        opened: dict[str, Conversation] = {}
        for entry in () if write.source else write.change.added:
            said, project = entry.body, entry.space.project
            if not isinstance(said, Statement) or not (said.conversation and said.agent) or said.kind == "handoff":
                continue
            if entry.author == self._store.own and project != GLOBAL:
                if (key := project_key(project, said.conversation)) not in opened:
                    opened[key] = self._ledger.by_key(key) or Conversation(said.conversation, project, said.agent)
                step = Step(said.at, THOUGHT, where(said), entry.about[0].hex())
                self._ledger.add(opened[key], entry.about[0], step, write.batch)
        for conversation in opened.values():
            self._ledger.put(conversation, write.batch)


def _relative(path: str, root: Path | None, cwd: str) -> str:
    """From the root of the checkout; for a transcript that was made elsewhere, from its own folder."""
    found = native_path(path) if "\0" not in path else None
    if root and found and found.is_relative_to(root):
        return found.relative_to(root).as_posix()
    if cwd[1:2] == ":":
        path, cwd = path.replace("\\", "/"), cwd.replace("\\", "/")
    return path.removeprefix(cwd.rstrip("/") + "/") if cwd else path
