"""How full each conversation's context window is, by the agent's own usage figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ck_extraction.dialogue import Compaction, Event, Header, Turn, Usage
from ck_extraction.readers import latest_figures
from ck_node.conversations.ledger import Ledger
from ck_node.machine import settings
from ck_node.machine.home import Home
from ck_node.projects import Project

NUDGE, ADVICE, CHECKPOINT = 65, 75, 80  # percent
FLAG = "context"  # a statement's detail: how full the window was, if it was fuller than ADVICE
LARGE_WINDOW = 1_000_000  # tokens; assumed once a conversation outgrows the window that was assumed before
KEPT_CONVERSATIONS = 256


@dataclass
class Reading:
    tokens: int = 0
    window: int = 0  # 0 if the agent has not said
    at: float = 0.0  # of the figures
    read: int = 0  # the tokens at the last event that capture read, which may lag behind
    turns: dict[str, int] = field(default_factory=dict)  # the same for each turn of the chunk in hand


class ContextUsage:
    def __init__(self, home: Home, ledger: Ledger) -> None:
        self._home, self._ledger = home, ledger
        self._readings: dict[str, Reading] = {}

    def reading(self, project: str, conversation: str) -> Reading:
        if (found := self._readings.get(conversation)) is None:
            if len(self._readings) >= KEPT_CONVERSATIONS:
                self._readings = {}
            known = self._ledger.get(project, conversation)
            found = Reading(known.tokens, known.window, read=known.tokens) if known else Reading()
            found = self._readings.setdefault(conversation, found)
        return found

    def percent(self, tokens: int, window: int) -> float:
        if not window:
            assumed = max(1, settings.load(self._home).context_window)
            window = assumed if tokens <= assumed else max(assumed, LARGE_WINDOW)
        return min(100.0, 100 * tokens / window)

    def flag(self, project: str, conversation: str) -> dict[str, str]:
        """The details of a statement that is made now."""
        reading = self.reading(project, conversation)
        return self._flag(reading.tokens, reading.window)

    def annotate(self, header: Header, turn: Turn) -> dict[str, str]:
        reading = self._readings.get(header.conversation, Reading())
        return self._flag(reading.turns.get(turn.id, reading.read), reading.window)

    def _flag(self, tokens: int, window: int) -> dict[str, str]:
        percent = self.percent(tokens, window)
        return {FLAG: f"{percent:.0f}%"} if percent > ADVICE else {}

    def preview(self, project: Project, header: Header, events: Sequence[Event]) -> None:
        """A user's turn has no figures of its own: it is said into the window as the last response left it."""
        reading = self.reading(project.id, header.conversation)
        reading.turns = {}
        if events and 0 < events[0].at < reading.at and isinstance(events[0], Turn) and reading.read == reading.tokens:
            reading.read = 0  # the transcript is being read again from its start
        for event in events:
            if (tokens := _tokens(event)) is not None:
                reading.read = tokens
                _note(reading, event)
            if isinstance(event, Turn):
                reading.turns[event.id] = reading.read

    def glance(self, project: str, conversation: str, agent: str, transcript: Path) -> None:
        """Take the latest figures from the end of a transcript, which capture reads only when a turn is over."""
        event, window = latest_figures(agent, transcript, conversation)
        reading = self.reading(project, conversation)
        reading.window = window or reading.window
        if event:
            _note(reading, event)


def _tokens(event: Event) -> int | None:
    if isinstance(event, Usage):
        return event.input + event.cache_read + event.cache_write or None
    if isinstance(event, Turn):
        return event.context_tokens or None
    return 0 if isinstance(event, Compaction) else None


def _note(reading: Reading, event: Event) -> None:
    if isinstance(event, Usage):
        reading.window = event.window or reading.window
    if event.at >= reading.at and (tokens := _tokens(event)) is not None:
        reading.tokens, reading.at = tokens, event.at
