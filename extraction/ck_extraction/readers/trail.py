"""The course of a conversation, kept so that a rewind can say which turns it takes back."""

from dataclasses import dataclass, field

from ck_extraction.dialogue import Event, Rewind, Turn
from ck_extraction.readers.records import Record, as_list, as_text

ROOT = ""
REMEMBERED_TURNS = 1000  # in a cursor, and so the furthest that a client's erasure of turns is followed


@dataclass(slots=True)
class Step:
    key: str
    after: str  # the step that it continues
    is_prompt: bool
    turns: list[str] = field(default_factory=list)


class Trail:
    """For a client that leaves undone turns in its file. It holds ids only."""

    def __init__(self) -> None:
        self._standing: list[Step] = []
        self._undone: dict[str, Step] = {}
        self._steps: dict[str, str] = {}  # by record: its step, or the one that it hangs from

    def __contains__(self, key: str) -> bool:
        return key in self._steps

    def step(self, key: str, is_prompt: bool = False, parent: str | None = None) -> None:
        """The turns that are heard from now on belong to this record."""
        self._standing.append(Step(key, self._step_of(parent), is_prompt))
        self._steps[key] = key

    def aside(self, key: str, parent: str | None) -> None:
        """A record that is no part of the dialogue, though the next one may name it as its parent."""
        self._steps[key] = self._step_of(parent)

    def heard(self, turn: str) -> None:
        if self._standing:
            self._standing[-1].turns.append(turn)

    def undo_from(self, key: str, at: float) -> list[Event]:
        return self._undo(self._index(key), at)

    def undo_prompts(self, count: int, at: float) -> list[Event]:
        prompts = [index for index, step in enumerate(self._standing) if step.is_prompt]
        return self._undo(prompts[-count:][0], at) if prompts and count else []

    def branch(self, parent: str | None, at: float) -> list[Event]:
        """A prompt continues `parent`. It is a rewind only if another prompt did so before.

        Clients also fork their records for parallel calls. And two terminals may continue one conversation: the
        first one's turns stand again when it goes on.
        """
        key, back = self._step_of(parent), list[Step]()
        while step := self._undone.pop(key, None):
            back.append(step)
            key = step.after
        if back:
            self._standing += reversed(back)
            return _rewind(back[::-1], at, restores=True)
        for index in reversed(range(len(self._standing))):
            step = self._standing[index]
            if step.key == key:
                break
            if step.is_prompt and step.after == key:
                return self._undo(index, at)
        return []

    def _step_of(self, record: str | None) -> str:
        """A record that is not in the file is taken for the latest."""
        latest = self._standing[-1].key if self._standing else ROOT
        return ROOT if record == ROOT else latest if record is None else self._steps.get(record, latest)

    def _index(self, key: str) -> int:
        return next((index for index, step in enumerate(self._standing) if step.key == key), len(self._standing))

    def _undo(self, index: int, at: float) -> list[Event]:
        gone, self._standing = self._standing[index:], self._standing[:index]
        self._undone |= {step.key: step for step in gone}
        return _rewind(gone, at)


def _rewind(steps: list[Step], at: float, restores: bool = False) -> list[Event]:
    turns = tuple(turn for step in steps for turn in step.turns)
    return [Rewind(at, turns, restores)] if turns else []


class Remembered:
    """For a client that erases undone turns: the ids of the latest turns, kept in a cursor's `state`."""

    def __init__(self, state: Record) -> None:
        self._state = state

    def ids(self, key: str = "turns") -> list[str]:
        return list(map(as_text, as_list(self._state.get(key))))

    def heard(self, turn: Turn) -> list[Event]:
        """The turn, and its return if it had been erased."""
        if turn.id not in as_list(self._state.get("turns")):
            self._keep("turns", [*as_list(self._state.get("turns")), turn.id])
            if turn.role == "user" and not turn.midway:
                self._keep("prompts", [*as_list(self._state.get("prompts")), turn.id])
        if turn.id not in as_list(self._state.get("erased")):
            return [turn]
        self._keep("erased", [one for one in self.ids("erased") if one != turn.id])
        return [Rewind(turn.at, (turn.id,), restores=True), turn]

    def erase(self, turns: list[str], at: float) -> list[Event]:
        if not turns:
            return []
        self._keep("turns", [one for one in self.ids() if one not in turns])
        self._keep("erased", [*self.ids("erased"), *turns])
        return [Rewind(at, tuple(turns))]

    def _keep(self, key: str, ids: list[str] | list[object]) -> None:
        self._state[key] = ids[-REMEMBERED_TURNS:]  # a new list, since earlier copies of the state share the old one
