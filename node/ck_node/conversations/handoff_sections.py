"""Conversations in the start block: the last handoff, and the state of the conversation that asks."""

from contextlib import suppress

from ck_crdt.thoughts import Statement
from ck_crdt.view import Thought
from ck_node.agents import lines
from ck_node.conversations import handoffs
from ck_node.conversations.context_usage import ContextUsage
from ck_node.conversations.handoffs import Handoffs
from ck_node.conversations.ledger import Ledger
from ck_node.conversations.summaries import TASK_STATES, task_state
from ck_node.machine import times
from ck_node.machine.errors import CkError
from ck_node.memory.branches import Branches, Fate
from ck_node.memory.presenting import Presenter, is_live, where
from ck_node.projects import Project
from ck_node.store import Store
from ck_retrieval.packing import Line, Section

WEIGHT = 1.8  # of a handoff's first line: below a rule, above a decision
DRAFTS = 3  # conversations that are looked into for what their handoff lacks
CHECKPOINT_OUTLIVES_SECONDS = 86_400  # a later handoff that has no summary does not hide one that has, for this long
HANDOFF_OUTLIVES_SECONDS = 30 * 86_400
TRACE_WEIGHT = 0.55  # of the files and commands, against the words
THOUGHT_CHARS = 200


class HandoffSections:
    def __init__(
        self, store: Store, ledger: Ledger, context_usage: ContextUsage, stated: Handoffs, branches: Branches
    ) -> None:
        self._branches = branches
        self._store, self._ledger, self._context_usage, self._handoffs = store, ledger, context_usage, stated

    def sections(self, project: Project, conversation: str) -> list[Section]:
        """A conversation may end with no hook, so one that has no handoff yet is told from its record."""
        stated = [one.standing[-1].body for one in self._handoffs.current(project)]
        found = {said.conversation: said for said in reversed(stated)}
        recorded = [one for one in self._ledger.of(project) if one.relation != "subagent" and one.unsaved]
        for one in recorded[:DRAFTS] + [one for one in recorded[DRAFTS:] if one.id == conversation]:
            if said := self._handoffs.draft(project, one):
                found[one.id] = said
        own = found.pop(conversation, None) if conversation else None
        recent = (said for said in found.values() if self._store.clock() - said.at < HANDOFF_OUTLIVES_SECONDS)
        kept = (said for said in recent if self._branches.fate(project, said.branch, said.at) != Fate.ABANDONED)
        others = sorted(kept, key=lambda said: -said.at)
        lately = (said for said in others if others[0].at - said.at < CHECKPOINT_OUTLIVES_SECONDS)
        summarised = [said for said in lately if handoffs.line_of(said.text, handoffs.SUMMARY)]
        chosen = {said.conversation: said for said in others[:1] + summarised[:1]}.values()
        told = [Section(self._title(said), self._lines(project, said, WEIGHT / n)) for n, said in enumerate(chosen, 1)]
        return [*self._own(project, conversation, own), *told] if conversation else told

    def _own(self, project: Project, conversation: str, said: Statement | None) -> list[Section]:
        found = self._lines(project, said or Statement(b"", "", conversation=conversation), WEIGHT)
        if (reading := self._context_usage.reading(project.id, conversation)).tokens:
            percent = self._context_usage.percent(reading.tokens, reading.window)
            found.append(Line(f"- Context: {percent:.0f}% used ({reading.tokens:,} tokens)", WEIGHT))
        return [Section("This conversation so far", found, counted=False)]

    def _title(self, said: Statement) -> str:
        origin = f"a conversation with {lines.name(said.agent)}" if said.agent else "a checkpoint"
        on = f" on {lines.name(where(said))}" * bool(where(said))
        return f"Handoff from {origin}{on}, {times.age(self._store.clock() - said.at)}"

    def _lines(self, project: Project, said: Statement, weight: float) -> list[Line]:
        texts = [text for text in said.text.split("\n") if text and not text.startswith(handoffs.HEADING)]
        known = self._ledger.get(project.id, said.conversation)
        if known and known.prompt and not known.focus:
            texts.insert(0, handoffs.FOCUS + known.prompt)
        words = sum(text.startswith((handoffs.FOCUS, handoffs.SUMMARY)) for text in texts)
        told = [Line(f"- {lines.inert(text)}", weight) for text in texts[:words]]
        told += [Line(text, weight * 0.9) for text in self._thoughts(project, said)]
        return told + [Line(f"- {lines.inert(text)}", weight * TRACE_WEIGHT) for text in texts[words:30]]

    def _thoughts(self, project: Project, said: Statement) -> list[str]:
        presenter = Presenter(self._store, project.ids)

        def named(name: str) -> list[Thought]:
            found = []
            for prefix in handoffs.named_in(said.details, name):
                with suppress(CkError):  # it was forgotten, or has yet to arrive
                    found.append(presenter.find_thought(prefix))
            return found

        tasks = named(handoffs.TASKS)
        told = {f"Tasks {state}": [_cut(t.text) for t in tasks if task_state(t) == state] for state in TASK_STATES}
        assumed = (presenter.brief(one) for one in named(handoffs.ASSUMPTIONS) if is_live(one))
        told["Assumed"] = [lines.said(one | {"text": _cut(one["text"])}) for one in assumed]
        return [f"- {label}: {lines.inert('; '.join(texts))}" for label, texts in told.items() if texts]


def _cut(text: str) -> str:
    return text if len(text) <= THOUGHT_CHARS else text[:THOUGHT_CHARS] + "…"
