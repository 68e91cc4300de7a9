"""What a conversation is told unasked: the start block, and with each prompt the news.

`offers.py` adds what each moment calls for, and `agents/lines.py` words each thought.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ck_node.agents import lines
from ck_node.agents.events import HookEvent
from ck_node.agents.windows import Window, Windows
from ck_node.delivery.blocks import Blocks
from ck_node.delivery.digest_files import DigestFiles
from ck_node.delivery.digests import Digests, Note
from ck_node.delivery.occasions import NEWS_TITLE
from ck_node.machine.errors import CkError
from ck_node.memory.presenting import Presenter
from ck_node.memory.scopes import folder_in
from ck_node.projects import Project
from ck_node.store import Record, Store, Write
from ck_retrieval.packing import Line, Section, pack

NEWS_BYTES = 2000
ENDED_CHARACTERS = 100
MAX_SUCCESSORS = 100


class Briefing:
    def __init__(self, store: Store, windows: Windows, digests: Digests, blocks: Blocks, files: DigestFiles) -> None:
        self._store, self._windows = store, windows
        self._digests, self._blocks, self._files = digests, blocks, files
        # Told of the thoughts in a cached digest that the hook served without the daemon.
        self.served_listeners: Sequence[Callable[[HookEvent, Sequence[str]], None]] = ()
        self._starts = store.table("last starts")  # by project
        self._latest: dict[tuple[str, Path | None], str] = {}  # by agent and checkout: the last conversation heard
        self._cleared: dict[Path | None, str] = {}
        self._written = store.clock()  # when the last write that is visible began; one under way began later

    def after_write(self, write: Write) -> None:
        self._written = write.now

    def block(self, project: Project, conversation: str, cwd: str) -> list[str]:
        window = self._windows.get(conversation)
        since = window.since if window.started else self._last(project)
        return self._blocks.start(project, conversation, since, folder_in(project.root, cwd))

    def conversation(self, agent: str, project: Project, named: str) -> str:
        """Which conversation an MCP server serves. Claude Code names a stale one after /clear, and OpenCode none."""
        for _ in range(MAX_SUCCESSORS):
            if not named or not (successor := self._windows.get(named).successor):
                break
            named = successor
        return named or self._latest.get((agent, project.root), "")

    def on_start(self, event: HookEvent) -> list[str]:
        self._begin(event)
        if event.text("source") == "compact":
            with suppress(CkError), self._windows.edit(event.conversation) as window:
                window.compacted = list(window.shown)
        if event.text("source") == "clear" and (cleared := self._cleared.pop(event.project.root, "")):
            with suppress(CkError), self._windows.edit(cleared) as window:
                window.successor = event.conversation
        return self.block(event.project, event.conversation, event.path("cwd"))

    def on_subagent_start(self, event: HookEvent) -> list[str]:
        return self._blocks.rules(event.project)

    def on_end(self, event: HookEvent) -> None:
        if event.text("reason") == "clear":
            self._cleared[event.project.root] = event.conversation

    def on_prompt(self, event: HookEvent) -> list[str]:
        project, before = event.project, self._windows.get(event.conversation)
        briefed = before.started and not before.start_lost
        postponed = briefed and self._store.flooded  # the news comes with the first prompt after the flood
        if not postponed:
            self._begin(event)
        if briefed:
            told = [] if postponed else self._news(event, before)
        elif not before.start_lost and not self._files.went_unanswered(event.agent, event.conversation):
            told = []  # it began before the opt-in
        else:
            served = before.shown if before.start_lost else self._files.served(project)
            self._windows.show(event.conversation, served)
            for listen in self.served_listeners:
                listen(event, served)
            since = self._windows.get(event.conversation).since
            told = self._blocks.missed(project, event.conversation, since, served) + self._ended(event, served)
        return told

    def on_loss(self, event: HookEvent, block: str) -> None:
        """What a late answer held comes with the next prompt, or stops the next attempt."""
        with self._windows.edit(event.conversation, event.subagent) as window:
            window.take_back(lines.ids_in(block))
            if event.name == "SessionStart":
                window.start_lost = True
                window.show(self._files.serving(event.project))
            elif event.name == "UserPromptSubmit":
                window.told = min(window.told, window.started)

    def _last(self, project: Project) -> float:
        return float(self._starts.get(project.id, 0.0))

    def _begin(self, event: HookEvent) -> None:
        now = self._store.clock()
        self._latest[event.agent, event.project.root] = event.conversation
        with suppress(CkError), self._windows.edit(event.conversation) as window:  # a full disk must not fail a read
            window.told, window.successor, window.start_lost = self._written, "", False
            if not window.started:
                window.started, window.since = now, self._last(event.project)
                self._starts.put(event.project.id, now, sync=False)

    def _news(self, event: HookEvent, window: Window) -> list[str]:
        """What would have been in the start block, had sync or capture brought it in time."""
        fresh = [note for note in self._digests.of(event.project).notes if _is_news(note, event.conversation, window)]
        fresh = [note for note in fresh if not self._blocks.mutes.silences(event, note.record, NEWS_TITLE)]
        fresh = [note for note in fresh if self._blocks.fits(event.project, note.record)]
        found = [Line(self._blocks.line(event.project, n.record, n.shown, kind=True), n.weight) for n in fresh]
        packed = pack([Section(NEWS_TITLE, found)], NEWS_BYTES)
        more = [f"{packed.left_out} more arrived; `get_session_state` has them."] * bool(packed.left_out)
        return packed.lines + more + (self._ended(event, window.shown) if fresh else [])

    def _ended(self, event: HookEvent, shown: list[str]) -> list[str]:
        """Which of the thoughts that it was shown have been replaced elsewhere. Each is named once."""
        presenter, ended = Presenter(self._store, event.project.readable), []
        for stored in presenter.by_prefixes(shown):
            if not stored.record.current:
                acts = presenter.thought(stored.record.id).replaced_by
                if all(act.body.conversation != event.conversation for act in acts):
                    short, text = stored.record.id.hex()[: lines.SHORT_ID], lines.inert(stored.record.text)
                    ended.append(f"{short} ({text[:ENDED_CHARACTERS]})")
        with self._windows.edit(event.conversation) as window:
            ended = [one for one in ended if window.first(f"ended {one[: lines.SHORT_ID]}")]
        return [f"No longer current: {'; '.join(ended)}"] * bool(ended)


def _said_in(record: Record, conversation: str) -> bool:
    return bool(conversation) and record.conversation == conversation


def _is_news(note: Note, conversation: str, window: Window) -> bool:
    record = note.record
    if record.arrived <= window.told and not note.shown["conflicts"]:
        return False
    if shown := [short for short in note.ids if short in window.shown]:
        return len(shown) < len(note.ids)  # it was shown one side of what is now a conflict
    late = note.from_peer or record.at < window.started
    return late and record.arrived > window.told and not _said_in(record, conversation)
