"""The events of one chunk, and the limits that keep a chunk small."""

from dataclasses import replace

from ck_extraction.dialogue import Action, Chunk, Event, Header, Turn

CHUNK_TURNS = 300
CHUNK_EVENTS = 5_000
CHUNK_CHARACTERS = 2_000_000
MAX_TURN_CHARACTERS = 200_000
MAX_COMMAND_CHARACTERS = 2_000
MAX_SKIPPED = 100  # listed per chunk; the rest are counted


class Batch:
    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self._events: list[Event] = []
        self._actions: dict[str, int] = {}
        self._skipped: list[str] = []
        self._unlisted = self._turns = self._characters = 0

    def ends_before(self, events: list[Event]) -> bool:
        """A full chunk ends before the user's next turn, so that a request stays with its answer, or at twice full."""
        if not events:
            return False
        load = max(self._turns / CHUNK_TURNS, len(self._events) / CHUNK_EVENTS, self._characters / CHUNK_CHARACTERS)
        return load >= 2 or (load >= 1 and any(isinstance(event, Turn) and event.role == "user" for event in events))

    def add(self, event: Event, where: str) -> None:
        if isinstance(event, Turn):
            if len(event.text) > MAX_TURN_CHARACTERS:
                self.skip(where, f"only the first {MAX_TURN_CHARACTERS:,} characters of the message were read")
                event = replace(event, text=_whole_words(event.text, MAX_TURN_CHARACTERS))
            self._turns += 1
            self._characters += len(event.text)
        elif isinstance(event, Action):
            if len(event.command) > MAX_COMMAND_CHARACTERS:
                event = replace(event, command=_whole_words(event.command, MAX_COMMAND_CHARACTERS))
            if event.id in self._actions:  # its outcome, which follows the call
                self._events[self._actions[event.id]] = event
                return
            self._actions[event.id] = len(self._events)
            self._characters += len(event.command)
        self._events.append(event)

    def skip(self, where: str, why: str) -> None:
        if len(self._skipped) < MAX_SKIPPED:
            self._skipped.append(f"{where}: {why}")
        else:
            self._unlisted += 1

    def take(self, header: Header, cursor: str) -> Chunk:
        more = [f"and {self._unlisted:,} more"] if self._unlisted else []
        chunk = Chunk(header, self._events, cursor, self._skipped + more)
        self._clear()
        return chunk


def _whole_words(text: str, limit: int) -> str:
    """Cuts between words, since redaction would not recognise half a key."""
    head = text[:limit]
    return head[: max(head.rfind(" "), head.rfind("\n"), 0)] or head
