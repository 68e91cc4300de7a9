"""The node: the one place where its parts are built and wired together."""

import getpass
import socket
import threading
import time
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Protocol

from ck_node import git, settings
from ck_node.agents import skills
from ck_node.agents.serving import Agents
from ck_node.claims.checking import Claims
from ck_node.claims.serving import ClaimReports
from ck_node.claims.staleness import Staleness
from ck_node.conversations.serving import Conversations
from ck_node.editing.sheets import Sheets
from ck_node.federation.service import Federation
from ck_node.home import Home
from ck_node.identity import Identity
from ck_node.llm.distilling import Distiller
from ck_node.llm.endpoint import Endpoint
from ck_node.memory.capturing import Capturer
from ck_node.memory.cooling import Tick
from ck_node.memory.dropping import Drops
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.importing import Importer
from ck_node.memory.models import Models
from ck_node.memory.publishing import Publisher
from ck_node.memory.recalling import Recaller
from ck_node.memory.stating import Stater
from ck_node.memory.transcripts import Transcripts
from ck_node.projects import Projects
from ck_node.store.database import Batch
from ck_node.store.store import Store
from ck_node.upkeep.metrics import Metrics
from ck_node.upkeep.recovery import Salvager
from ck_node.viewer.server import Viewer


class Service(Protocol):
    """Works in the background between `start` and `stop`."""

    def start(self) -> None: ...

    def stop(self) -> None: ...


class Node:
    def __init__(self, home: Home, clock: Callable[[], float] = time.time) -> None:
        self.home = home
        self.stopping = threading.Event()
        settings.load(home)  # a bad setting stops the start, not some later job
        self.store = store = Store(home, Identity.load(home), clock)
        self.projects = Projects(store)
        self.models = Models(store)
        self.recaller = Recaller(store, self.models)
        self.stater = Stater(store, self.models)
        self.forgetter = Forgetter(store, self.projects)
        self.publisher = Publisher(store, self.forgetter)
        self.importer = Importer(store, self.models, self.forgetter)
        self.capturer = Capturer(store, self.models, self.stater, self.forgetter, self.person)
        self.transcripts = Transcripts(store, self.projects, self.capturer)
        self.tick = Tick(store, self.projects, self.recaller)
        self.agents = Agents(store, self.projects, self.recaller, self.capturer, self.transcripts, self.tick)
        self.hooks, self.blocks, self.skeletons = self.agents.hooks, self.agents.blocks, self.agents.skeletons
        self.claims, self.staleness = Claims(store, self.projects), Staleness(store, self.projects)
        ClaimReports(store, self.claims, self.staleness, self.agents)
        self.conversations = Conversations(
            store, self.projects, self.stater, self.forgetter, self.capturer, self.transcripts, self.agents, self.person
        )
        self.blocks.sections.append(partial(skills.sections, store))
        self.tick.chores += [self.claims.worker.wake, self.staleness.tick, self.conversations.tick]
        self.sheets, self.drops = Sheets(store), Drops(store, self.projects, self.importer, self.person)
        self.llm = Endpoint(store)
        self.distiller = Distiller(store, self.projects, self.stater, self.forgetter, self.llm)
        self.capturer.observers.append(self.distiller.observe)
        self.tick.chores += [self.sheets.expire, self.distiller.notice_settings]
        self.federation = Federation(store, self.name, self.person)
        self.viewer = Viewer(home)
        self.on_reset: list[Callable[[str, Batch], None]] = [self.transcripts.unread]  # each clears a project's rows
        self.metrics = Metrics(self)
        self.on_reset.append(self.agents.telemetry.clear)
        self.on_reset += [self.claims.clear, self.staleness.clear, self.conversations.clear, self.distiller.queue.clear]
        self.services: list[Service] = [
            Salvager(store, self.forgetter.sweep),  # first, and before any request is served
            self.metrics,
            self.agents,
            self.models.worker,
            self.forgetter.worker,
            self.claims.worker,
            self.staleness.worker,
            self.conversations.worker,
            self.transcripts.worker,
            self.drops.worker,
            self.distiller.worker,
            self.tick.worker,
            self.viewer,
            self.federation,
        ]

    def name(self) -> str:
        return settings.load(self.home).name or socket.gethostname()

    def person(self, root: Path | None = None) -> str:
        return settings.load(self.home).person or _git_user(root or self.home.root, int(time.monotonic() // 60))

    def on_projects_changed(self) -> None:
        """A project was opted in or out."""
        self.agents.projects_changed()

    def hook(self, agent: str, payload: bytes) -> bytes:
        """What an agent's hook prints."""
        return self.hooks.answer(agent, payload)

    def start(self) -> None:
        for service in self.services:
            service.start()

    def close(self) -> None:
        for service in reversed(self.services):
            service.stop()
        self.store.close()


@lru_cache(maxsize=64)
def _git_user(folder: Path, _minute: int) -> str:
    try:
        return git.ask(folder, "config", "user.name") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
