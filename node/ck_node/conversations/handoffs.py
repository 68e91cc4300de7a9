"""Handoffs: what the next conversation needs, put together by rule and stated to my own devices.

The text holds the checkpoint's words, the files and the commands. Tasks, assumptions and decisions are held by id, so
a handoff never repeats a thought that was since replaced or forgotten. Nothing taken from a prompt is in it.
"""

import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ck_crdt.drafts import ending
from ck_crdt.entries import LOCAL, ME, narrowest
from ck_crdt.thoughts import Replacement, Statement, thought_id
from ck_crdt.view import Thought
from ck_node.conversations.ledger import Conversation, Ledger
from ck_node.conversations.summaries import Summary, summarise
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.presenting import Presenter
from ck_node.memory.statements import JUDGED_KINDS, NewStatement, StatementWriter, cleaned
from ck_node.projects import Project
from ck_node.store import Flag, Store

MAX_FILES, MAX_COMMANDS, MAX_THOUGHTS = 15, 5, 12  # the latest of each sort
KEPT_CURRENT = 20  # handoffs of a project; older ones are ended
KEPT_ENDED = 40  # beyond it all that this node wrote are erased together, since erasing rewrites the store
TASKS, ASSUMPTIONS, DECISIONS = "tasks", "assumptions", "decisions"  # details: ids, with spaces between
HEADING, FOCUS, SUMMARY = "Handoff of conversation ", "Focus: ", "Summary: "

# Outside the checkout, in a hidden or temporary folder: an agent's own plans, notes and trials.
_SCRATCH = re.compile(r"(?:[/~]|\w:).*/\.[^/]+/|(?:/private)?/tmp/")
_WHERE = re.compile(r"(.*?)(?:@([0-9a-f]+))?(\+dirty)?\Z", re.DOTALL)


def compose(found: Summary, audience: str) -> Statement | None:
    """None if nothing happened that is worth handing on."""
    conversation = found.conversation
    edited = [path for path in found.edited if not _SCRATCH.match(path)]
    parts = {
        FOCUS: conversation.focus,
        SUMMARY: conversation.summary,
        "Edited: ": ", ".join(edited[-MAX_FILES:]) + _more(edited, MAX_FILES),
        "Failing tests: ": _quoted([step.text for step in found.failed if step.kind == "failed_test"]),
        "Failed commands: ": _quoted([step.text for step in found.failed if step.kind == "failed_command"]),
        "To run it: ": _quoted(found.run),
        "Ports: ": ", ".join(map(str, found.ports[:MAX_FILES])),
    }
    decided = found.of_kind(*(kind for kind in JUDGED_KINDS if kind != "assumption"))
    named = {TASKS: found.tasks, ASSUMPTIONS: found.of_kind("assumption"), DECISIONS: decided}
    details = {name: ids for name, thoughts in named.items() if (ids := _ids(thoughts, audience))}
    lines = [label + " ".join(text.split()) for label, text in parts.items() if text]
    if not lines and not details:
        return None
    text = "\n".join([HEADING + conversation.id, *lines])
    said = Statement(secrets.token_bytes(16), text, "handoff", conversation.updated, by_user=not conversation.agent)
    branch, commit, dirty = _WHERE.findall(conversation.where)[0]
    said = replace(said, branch=branch, commit=commit, dirty=bool(dirty))
    return replace(said, agent=conversation.agent, conversation=conversation.id, details=details)


def line_of(text: str, label: str) -> str:
    return next((line.removeprefix(label) for line in text.split("\n") if line.startswith(label)), "")


def named_in(details: Mapping[str, str], name: str) -> list[str]:
    return details.get(name, "").split()[:MAX_THOUGHTS]


def _ids(thoughts: list[Thought], audience: str) -> str:
    """An entry goes only where everyone who gets it may see all that it refers to."""
    seen = [thought for thought in thoughts if audience == LOCAL or thought.audiences != {LOCAL}]
    return " ".join(thought.id.hex()[:16] for thought in seen[-MAX_THOUGHTS:])


def _quoted(commands: Sequence[str]) -> str:
    return ", ".join(f"`{command}`" for command in commands[-MAX_COMMANDS:]) + _more(commands, MAX_COMMANDS)


def _more(items: Sequence[str], shown: int) -> str:
    return f" and {len(items) - shown} more" * (len(items) > shown)


class Handoffs:
    def __init__(
        self,
        store: Store,
        ledger: Ledger,
        statement_writer: StatementWriter,
        forgetter: Forgetter,
        person: Callable[[Path | None], str],
    ) -> None:
        self._store, self._ledger, self._statement_writer, self._forgetter = store, ledger, statement_writer, forgetter
        self._person = person

    def current(self, project: Project) -> list[Thought]:
        """My own, from any of my devices, the latest first."""
        found = (self._store.thought(project.ids, one) for one in self._held(project, Flag.LIVE))
        return sorted((one for one in found if one.current), key=lambda one: -one.standing[-1].body.at)

    def _held(self, project: Project, flags: int, without: int = 0) -> list[bytes]:
        mine = Presenter(self._store, project.ids).numbers()
        numbers = self._store.catalog.numbers(mine, flags, Flag.FOREIGN | without, ["handoff"])
        return list(dict.fromkeys(stored.record.id for stored in self._store.records.each(numbers)))

    def draft(self, project: Project, conversation: Conversation) -> Statement | None:
        found = summarise(self._store, self._ledger, project.ids, conversation)
        return compose(found, narrowest(project.audience, ME))

    def write(self, project: Project, conversation_id: str) -> str:
        """Replace the conversation's handoff, unless it would say the same. Returns its id; empty if it has none."""
        person = self._person(project.root)
        # The store's lock is held from reading to stating, or a forget in between would be undone.
        with self._store.transaction():
            conversation = self._ledger.get(project.id, conversation_id)
            if not conversation or conversation.relation == "subagent":
                return ""
            if said := self.draft(project, conversation):
                said = cleaned(replace(said, author=person))
                self._state(project, said)
            with self._ledger.editing(project.id, conversation_id) as (conversation, _):
                conversation.handoff, conversation.unsaved = thought_id(said.text).hex() if said else "", False
            self._bound(project)
            return conversation.handoff

    def _state(self, project: Project, said: Statement) -> None:
        older = [one for one in self.current(project) if one.lead.body.conversation == said.conversation]
        last = older[0].standing[-1].body if older else None
        if not last or (last.text, last.details) != (said.text, said.details):
            said = replace(said, at=max(said.at, last.at + 0.001) if last else said.at)
            self._statement_writer.state(project, NewStatement(said, narrowest(project.audience, ME), replaces=older))

    def _bound(self, project: Project) -> None:
        for old in self.current(project)[KEPT_CURRENT:]:
            act = Replacement(secrets.token_bytes(16), old.id, (), b"", self._store.clock())
            self._store.write(ending(act, old.standing, ()))
        # Only their writer erases them. Another device might hear of that before the ending, and take it for a forget.
        held = (self._store.thought(project.ids, one) for one in self._held(project, Flag.PRESENT, without=Flag.LIVE))
        ended = [one.id for one in held if not one.current and one.lead.entries[0].author == self._store.own]
        if len(ended) > KEPT_ENDED:
            self._forgetter.forget(project.ids, ended)
