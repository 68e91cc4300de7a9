"""Memory at the moment of need: with a prompt, a file, a command or a failure, and after what the agent says.

A tool hook embeds nothing. The agent's own words are read and embedded while its call runs, and the next hook brings
what they call for.
"""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from ck_extraction.dialogue import Turn
from ck_extraction.mentions import mentions
from ck_extraction.readers import TranscriptError, read
from ck_extraction.readers.log import derived_id
from ck_extraction.readers.records import as_record, as_text
from ck_extraction.readers.speech import prompted
from ck_extraction.standalone import only_agrees
from ck_node.agents import lines
from ck_node.agents.adapters import adapters
from ck_node.agents.attempts import files_of
from ck_node.agents.events import HookEvent
from ck_node.agents.windows import Windows
from ck_node.delivery import calls, occasions
from ck_node.delivery.blocks import Blocks
from ck_node.delivery.pools import Pools
from ck_node.delivery.surroundings import Surroundings
from ck_node.machine import settings
from ck_node.machine.priority import give_way
from ck_node.machine.system import native_path
from ck_node.machine.worker import Worker
from ck_node.memory.models import Models
from ck_node.memory.presenting import Presenter
from ck_node.store import Store
from ck_retrieval.offers import moments
from ck_retrieval.offers.choosing import Chooser, is_worth_telling
from ck_retrieval.offers.moments import Moment, Thread
from ck_retrieval.offers.pool import Known
from ck_retrieval.offers.repeats import is_said
from ck_retrieval.packing import Line, Section, pack
from ck_retrieval.terms import tokens
from ck_retrieval.words import IndexDamaged

OFFER_BYTES = 2000
SHOWN_CHARACTERS = 600
KEPT_CONVERSATIONS = 32
AFTER_REPLY_SECONDS = 0.005  # so that reading a transcript does not hold up the hook that asked for it


@dataclass
class _Following:
    thread: Thread = field(default_factory=Thread)
    words: Moment | None = None  # the agent's latest, until a hook has answered them
    last_said: str = ""
    cursor: str = ""
    seen: set[str] = field(default_factory=set)  # files and commands
    lock: threading.Lock = field(default_factory=threading.Lock)  # an agent makes calls side by side


class Offers:
    def __init__(
        self,
        store: Store,
        models: Models,
        windows: Windows,
        pools: Pools,
        surroundings: Surroundings,
        chooser: Chooser,
        blocks: Blocks,
    ) -> None:
        self._store, self._models, self._windows, self._pools = store, models, windows, pools
        self._surroundings, self._chooser, self._blocks = surroundings, chooser, blocks
        self._following: dict[tuple[str, str], _Following] = {}  # the latest last
        self._unread: dict[str, HookEvent] = {}
        self.worker = Worker("offers", self._read_on)

    def on_start(self, event: HookEvent) -> None:
        """After a compaction, each file is met as for the first time."""
        self._of(event).seen.clear()
        self._surroundings.look_again(event.project.root, wait=True)

    def on_prompt(self, event: HookEvent) -> list[str]:
        if not self._most(event) or not (text := prompted(event.text("prompt"))):
            return []
        following, files = self._of(event), mentions(text[: moments.TERM_CHARACTERS])[0]
        moment = moments.said("prompt", text, self._models.embed, files)
        with following.lock:
            words, following.words = following.words, None
            moment = moments.answering(moment, words, _agrees(text))
            return self._answer(event, following, moment, occasions.PROMPT_TITLE)

    def on_tool(self, event: HookEvent) -> list[str]:
        if not self._most(event):
            return []
        following, files, found = self._of(event), files_of(event), list[str]()
        command = "" if files else as_text(as_record(event.payload.get("tool_input")).get("command"))
        with following.lock:
            if words := following.words:
                following.words = None
                found += self._answer(event, following, words, occasions.WORDS_TITLE, followed=True)
            target = "\n".join(files) or (command and derived_id(command))
            if target and target not in following.seen and len(following.seen) < moments.KEPT_TERMS:
                following.seen.add(target)
                moment = moments.touching(files) if files else calls.running(command)
                title = occasions.file_title(files[0]) if files else occasions.COMMAND_TITLE
                found += self._answer(event, following, moment, title, found)
        self._listen(event)
        return found

    def after_tool(self, event: HookEvent) -> list[str]:
        if event.text("tool_name") == "Read" and not adapters()[event.agent].announces_reads:
            return self.on_tool(event)
        command = as_text(as_record(event.payload.get("tool_input")).get("command"))
        response = as_record(event.payload.get("tool_response"))
        output = "\n".join(as_text(response.get(stream)) for stream in ("stdout", "stderr"))
        return self._diagnose(event, calls.hidden_failure(command, output))

    def on_failure(self, event: HookEvent) -> list[str]:
        return [] if event.payload.get("is_interrupt") else self._diagnose(event, calls.failure(event.text("error")))

    def _diagnose(self, event: HookEvent, error: str) -> list[str]:
        if not error or not self._most(event):
            return []
        following, moment = self._of(event), moments.said("failure", error, self._models.embed)
        with following.lock:
            return self._answer(event, following, moment, occasions.FAILURE_TITLE)

    def on_stop(self, event: HookEvent) -> None:
        """The agent's last words are what "yes, do that" will mean."""
        self._listen(event)
        self._surroundings.look_again(event.project.root)

    def _listen(self, event: HookEvent) -> None:
        if not event.subagent and self._most(event):
            self._unread[event.conversation] = event
            self.worker.wake()

    def on_end(self, event: HookEvent) -> None:
        self._following.pop((event.conversation, event.subagent), None)

    def _most(self, event: HookEvent) -> int:
        return settings.load(self._store.home).prompt_memories

    def _of(self, event: HookEvent) -> _Following:
        key = event.conversation, event.subagent
        known = self._following.pop(key, None)
        following = self._following[key] = known or _Following()
        for oldest in list(self._following)[:-KEPT_CONVERSATIONS]:
            self._following.pop(oldest, None)
        return following

    def _answer(
        self,
        event: HookEvent,
        following: _Following,
        moment: Moment,
        title: str,
        said: list[str] | None = None,
        followed: bool = False,
    ) -> list[str]:
        """Nothing that the agent has been told, or that was said in this conversation."""
        project, thread = event.project, following.thread
        thread.branch = self._surroundings.work(project.root).branch
        if not followed:
            thread.follow(moment)
        pool, others = self._pools.of(project), list[Known]()
        held = self._windows.get(event.conversation, event.subagent).held
        held |= set(lines.ids_in("\n".join((*event.said, *(said or ())))))
        own = event.conversation if event.conversation and not event.subagent else None

        def is_told(known: Known) -> bool:
            return known.short_id in held or known.conversation == own

        with suppress(IndexDamaged):
            others = self._pools.beyond(project, moment)
        told = np.array(list(map(is_told, pool.thoughts)), np.bool_)
        presenter, found = Presenter(self._store, project.readable), list[Line]()
        for offer in self._chooser.offers(pool, moment, thread, told, self._store.clock(), others):
            if len(found) >= self._most(event) or is_told(offer.known) or not is_worth_telling(offer, thread):
                continue
            heard = (known.gist for known in pool.thoughts if known.short_id in held)
            if is_said(offer.known.gist, chain(self._surroundings.instructions(project.root), heard)):
                continue
            stored = self._store.records.get(offer.known.number)
            if (
                stored
                and stored.record.current
                and not stored.record.archived
                and self._blocks.fits(project, stored.record, moment.files if moment.occasion == "file" else ())
                and not self._blocks.mutes.silences(event, stored.record, title)
            ):
                shown = lines.shortened(presenter.present(stored), SHOWN_CHARACTERS)
                found.append(Line(self._blocks.line(project, stored.record, shown, kind=True), offer.chance))
                held.add(offer.known.short_id)
                thread.offered += 1
        return pack([Section(title, found)], OFFER_BYTES).lines

    def _read_on(self) -> None:
        while self._unread:
            time.sleep(AFTER_REPLY_SECONDS)
            give_way()
            event = self._unread.popitem()[1]
            following = self._of(event)
            text = event.text("last_assistant_message") or _latest_words(event, following)
            if text and text != following.last_said:
                moment = moments.said("words", text, self._models.embed)
                with following.lock:
                    following.thread.follow(moment)
                    following.words, following.last_said = moment, text


def _agrees(prompt: str) -> bool:
    """Whether it opens with consent, and has no subject of its own."""
    words = prompt[: moments.PIECE_CHARACTERS].split()
    own = " ".join(word for word in words if not only_agrees(word))
    return all(map(only_agrees, words[:1])) and len(tokens(own)) < moments.SHORT_TERMS


def _latest_words(event: HookEvent, following: _Following) -> str:
    text = ""
    with suppress(TranscriptError):
        path = event.path("transcript_path")
        for chunk in read(native_path(path), following.cursor, event.conversation) if path else ():
            give_way()
            turns = (one for one in chunk.events if isinstance(one, Turn) and one.text)
            for turn in turns:
                text = turn.text if turn.role == "assistant" else ""
            following.cursor = chunk.cursor
    return text
