"""Whose word counts in a project: mine, that of the team that I share it with, and what I accepted."""

from collections.abc import Iterator, Sequence

from ck_crdt.entries import GLOBAL, Entry
from ck_crdt.thoughts import Reason, Statement
from ck_crdt.view import Signed, Thought
from ck_node.store import Flag, Store, Stored


class Bounds:
    def __init__(self, store: Store, projects: Sequence[str]) -> None:
        self._store, self._projects, self._team = store, projects, store.shared_with(projects)

    def _is_ours(self, entry: Entry) -> bool:
        circle = self._store.circles[entry.space.audience]
        return circle.audience == self._team or circle.same_person(self._store.own, entry.author) or circle.is_personal

    def other_team(self, signed: Signed[Statement | Reason]) -> str:
        """The name of the team that it came through, unless that is this project's."""
        if any(map(self._is_ours, signed.entries)):
            return ""
        return self._store.circles[signed.entries[0].space.audience].name or "unnamed"

    def counts(self, thought: Thought, signed: Signed[Statement | Reason]) -> bool:
        return any(map(self._is_ours, signed.entries)) or thought.accepted(signed)

    def withholds(self, thought: Thought, signed: Signed[Statement | Reason]) -> bool:
        """Another team's memory of this project is shown, with its name. Its global memory is only on offer."""
        elsewhere = all(entry.space.project == GLOBAL for entry in signed.entries) and self._projects[0] != GLOBAL
        return elsewhere and not self.counts(thought, signed)

    def applies(self, thought: Thought) -> bool:
        return not all(self.withholds(thought, said) for said in thought.standing or thought.statements)

    def withheld(self, flags: int = Flag.PRESENT) -> Iterator[Stored]:
        """The global records that do not apply here."""
        store = self._store
        if GLOBAL in self._projects[1:] and (everywhere := store.entry_set.project_numbers([GLOBAL])):
            for stored in store.records.each(store.catalog.numbers(everywhere, flags | Flag.FOREIGN)):
                if not self.applies(store.thought([GLOBAL], stored.record.id)):
                    yield stored
