"""The parts that serve agents, and which hook each one answers."""

import logging
from dataclasses import replace

from ck_node.agents import lines, wiring
from ck_node.agents.blocks import Blocks
from ck_node.agents.briefing import Briefing
from ck_node.agents.digest_files import DigestFiles
from ck_node.agents.digests import Digests
from ck_node.agents.echoes import Echoes
from ck_node.agents.events import Handler, HookEvent, Hooks
from ck_node.agents.guards import Guards
from ck_node.agents.rereads import Rereads
from ck_node.agents.skeletons import Skeletons
from ck_node.agents.telemetry import Telemetry
from ck_node.agents.windows import Windows
from ck_node.agents.wiring.launchers import HOOK
from ck_node.errors import CkError
from ck_node.memory.capturing import Capturer
from ck_node.memory.cooling import Tick
from ck_node.memory.recalling import Recaller
from ck_node.memory.transcripts import Transcripts
from ck_node.projects import Projects
from ck_node.store.store import Store

log = logging.getLogger(__name__)

_CHANNELS = {"SessionStart": "start", "UserPromptSubmit": "prompt"}  # any other is a guard's


class Agents:
    def __init__(
        self,
        store: Store,
        projects: Projects,
        recaller: Recaller,
        capturer: Capturer,
        transcripts: Transcripts,
        tick: Tick,
    ) -> None:
        self._home, self._projects, self._transcripts = store.home, projects, transcripts
        self.windows, self.skeletons = Windows(store), Skeletons(store)
        digests = Digests(store, projects, tick.known_topics)
        self.blocks = Blocks(store, digests, self.skeletons)
        self.files = DigestFiles(store, projects, self.blocks)
        self.briefing = Briefing(store, recaller, self.windows, digests, self.blocks, self.files)
        self.hooks, self.telemetry = Hooks(self.files.locate), Telemetry(store)
        guards = Guards(store, projects, self.windows, self.blocks)
        rereads = Rereads(store.home, self.windows, self.skeletons, self._reread_saved)

        capturer.sift = Echoes(store, self.windows, self.files).without
        capturer.observers.append(self.telemetry.observe)
        self.files.warmers.append(guards.of)
        store.after_write.append(lambda write: None if write.only_use else self.files.changed())
        store.scrubbers.append(self.files.write)
        self.skeletons.listeners.append(self.files.changed)
        tick.chores += [self.files.changed, self.windows.sweep]
        self.hooks.listeners.append(self._injected)
        self.hooks.loss_listeners.append(self.briefing.on_loss)
        handlers: dict[str, list[Handler]] = {
            "SessionStart": [self.briefing.on_start, rereads.on_compaction, self._refresh_skeleton],
            "UserPromptSubmit": [self.briefing.on_prompt],
            "PreToolUse": [guards.on_tool, rereads.before],
            "PostToolUse": [rereads.after, self._refresh_skeleton],
            "PreCompact": [self._capture, rereads.on_compaction],
            "Stop": [self._capture],
            "SubagentStop": [self._capture_subagent],
            "SessionEnd": [self._capture, self.briefing.on_end],
        }
        for name, found in handlers.items():
            for handler in found:
                self.hooks.on(name, handler)

    def start(self) -> None:
        try:
            if (self._home.root / HOOK).exists():
                wiring.refresh_launchers(self._home.root)
        except CkError as error:
            log.warning("%s", error)
        self.skeletons.worker.start()
        self.files.start()

    def stop(self) -> None:
        self.skeletons.worker.stop()
        self.files.stop()

    def projects_changed(self) -> None:
        """The hook client does nothing without the digests' index, so it is written before `init` returns."""
        self.files.write()
        for project in list(self._projects.opted_in):
            for root in self._projects.roots(self._projects.named(project)):
                if not self.skeletons.outline(root):
                    self.skeletons.soon(root, 0)

    def _injected(self, event: HookEvent, block: str) -> None:
        shown, channel = lines.ids_in(block), _CHANNELS.get(event.name, "guard")
        self.windows.show(event.conversation, shown, event.subagent)
        self.telemetry.injected(
            event.project, event.agent, event.conversation, channel, len(block.encode()), len(shown)
        )

    def _reread_saved(self, event: HookEvent, size: int) -> None:
        self.telemetry.count(event.project, event.agent, event.conversation, rereads=1, reread_bytes=size)

    def _refresh_skeleton(self, event: HookEvent) -> None:
        if event.project.root and event.text("tool_name") != "Read":
            self.skeletons.soon(event.project.root)

    def _capture(self, event: HookEvent) -> None:
        self._transcripts.soon(event.job, event.text("last_assistant_message"))

    def _capture_subagent(self, event: HookEvent) -> None:
        """OpenCode keeps every conversation in one database; the others give a subagent a file of its own."""
        path = event.path("transcript_path" if event.agent == "opencode" else "agent_transcript_path")
        if path and event.subagent and event.payload.get("agent_type") != "":  # an empty type is a compaction
            self._transcripts.soon(replace(event.job, conversation=event.subagent, transcript=path))
