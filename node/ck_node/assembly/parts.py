"""The one place where a node's parts are built. None subscribes to another: `order.py` says what follows what."""

import getpass
import socket
import threading
import time
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from ck_models.offers import OffersModel
from ck_node.agents.adapters import adapters
from ck_node.agents.events import Hooks
from ck_node.agents.handlers import CaptureHandlers
from ck_node.agents.windows import Windows
from ck_node.claims.checking import Claims
from ck_node.claims.handlers import ClaimReports
from ck_node.claims.staleness import Staleness
from ck_node.claims.truth import Truth
from ck_node.conversations.context_usage import ContextUsage
from ck_node.conversations.erasing import Eraser
from ck_node.conversations.handlers import Conversations
from ck_node.conversations.handoff_sections import HandoffSections
from ck_node.conversations.handoffs import Handoffs
from ck_node.conversations.journals import Journals
from ck_node.conversations.ledger import Ledger
from ck_node.conversations.recording import Recorder
from ck_node.delivery.blocks import Blocks
from ck_node.delivery.briefing import Briefing
from ck_node.delivery.digest_files import DigestFiles
from ck_node.delivery.digests import Digests
from ck_node.delivery.echoes import Echoes
from ck_node.delivery.mutes import Mutes
from ck_node.delivery.notices import Notices
from ck_node.delivery.offers import Offers
from ck_node.delivery.pools import Pools
from ck_node.delivery.ranking import Ranking
from ck_node.delivery.skeletons import Skeletons
from ck_node.delivery.surroundings import Surroundings
from ck_node.delivery.telemetry import Telemetry
from ck_node.delivery.told import Told
from ck_node.editing.open_edits import OpenEdits
from ck_node.editing.verdicts import Verdicts
from ck_node.federation.service import Federation
from ck_node.guards.rereads import Rereads
from ck_node.guards.rulebook import Rulebook
from ck_node.guards.rules import Guards
from ck_node.guards.stops import Stops
from ck_node.llm.distilling import Distiller
from ck_node.llm.endpoint import Endpoint
from ck_node.machine import git, settings
from ck_node.machine.home import Home
from ck_node.memory.audiences import Audiences
from ck_node.memory.backfill import Backfill
from ck_node.memory.branches import Branches
from ck_node.memory.capturing import Capturer
from ck_node.memory.commits import Commits
from ck_node.memory.consent import Consent
from ck_node.memory.cooling import Tick
from ck_node.memory.deferring import Deferrals
from ck_node.memory.drop_folder import DropFolder
from ck_node.memory.exchanges import Exchanges
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.importing import Importer
from ck_node.memory.models import Models
from ck_node.memory.publishing import Publisher
from ck_node.memory.recalling import Recaller
from ck_node.memory.rewinds import Rewinds
from ck_node.memory.statements import StatementWriter
from ck_node.memory.transcripts import Transcripts
from ck_node.projects import Projects
from ck_node.store import Store
from ck_node.store.identity import Identity
from ck_node.upkeep.metrics import Metrics
from ck_node.upkeep.recovery import Salvager
from ck_node.viewer.server import Viewer
from ck_retrieval.offers.choosing import Chooser


class Parts:
    def __init__(self, home: Home, clock: Callable[[], float]) -> None:
        self.home = home
        self.stopping = threading.Event()
        self.outdated = False  # it stops to make way for a newer version
        settings.load(home)  # a bad setting stops the start, not some later job
        self.store = store = Store(home, Identity.load(home), clock)
        self.projects = projects = Projects(store)
        self.federation = Federation(store, self.name, self.person)

        # Memory.
        self.models = Models(store)
        self.recaller = Recaller(store, self.models)
        self.branches = Branches(store)
        self.deferrals = Deferrals(store, self.branches)
        self.statement_writer = StatementWriter(store, self.models, self.deferrals)
        self.forgetter = Forgetter(store, projects)
        self.consent = Consent(store, projects)
        self.audiences = Audiences(store, self.models)
        self.publisher = Publisher(store, projects, self.forgetter, self.audiences)
        self.importer = Importer(store, projects, self.models, self.forgetter)
        self.drop_folder = DropFolder(store, projects, self.importer, self.person)
        self.tick = Tick(store, projects, self.recaller)

        # What the checkout bears out.
        self.claims = Claims(store, projects)
        self.staleness = Staleness(store, projects)
        self.truth = Truth(store, projects, self.branches, self.deferrals, self.staleness)
        self.commits = Commits(store, projects, self.models, self.statement_writer)

        # What agents are told, and what stops their calls.
        self.windows = Windows(store)
        self.skeletons = Skeletons(store)
        self.telemetry = Telemetry(store)
        self.told = Told(store, self.consent.pause)
        self.mutes = Mutes(store)
        self.digests = Digests(store, projects, self.tick.known_topics)
        self.pools = Pools(store, projects)
        self.surroundings = Surroundings([file for adapter in adapters().values() for file in adapter.standing_files])
        chooser = Chooser(OffersModel.load())
        self.ranking = Ranking(store, self.digests, self.pools, self.surroundings, chooser, self.truth)
        self.blocks = Blocks(store, self.ranking, self.skeletons, self.truth, self.mutes)
        self.digest_files = DigestFiles(store, projects, self.blocks)
        self.briefing = Briefing(store, self.windows, self.digests, self.blocks, self.digest_files)
        self.offers = Offers(store, self.models, self.windows, self.pools, self.surroundings, chooser, self.blocks)
        self.notices = Notices(projects, self.consent, self.publisher, self.windows)
        self.claim_reports = ClaimReports(store, self.claims, self.staleness, self.windows)
        self.rulebook = Rulebook(store, projects)
        self.stops = Stops(store)
        line = partial(self.blocks.line, kind=True)
        self.guards = Guards(
            store, projects, self.windows, self.rulebook, self.stops, line, self.truth.guards, self.mutes.silences
        )
        self.rereads = Rereads(home, self.windows, self.skeletons.of, self.telemetry.on_reread_saved)
        self.hooks = Hooks(self.digest_files.locate)

        # Capture.
        self.rewinds = Rewinds(store, projects)
        self.capturer = Capturer(
            store,
            projects,
            self.models,
            self.statement_writer,
            self.forgetter,
            Exchanges(self.consent, self.audiences),
            self.audiences,
            self.rewinds,
            self.person,
            Echoes(store, self.windows, self.digest_files).without,
        )
        self.transcripts = Transcripts(store, projects, self.consent, self.capturer)
        self.backfill = Backfill(store, self.transcripts)
        self.capture_handlers = CaptureHandlers(self.transcripts)

        # The record of each conversation.
        self.ledger = Ledger(store)
        self.context_usage = ContextUsage(home, self.ledger)
        self.recorder = Recorder(store, self.ledger, self.context_usage, self.forgetter)
        self.eraser = Eraser(store, self.ledger, self.forgetter, self.told)
        self.journals = Journals(store, projects, self.ledger)
        self.handoffs = Handoffs(store, self.ledger, self.statement_writer, self.forgetter, self.person)
        self.handoff_sections = HandoffSections(store, self.ledger, self.context_usage, self.handoffs, self.branches)
        self.conversations = Conversations(
            store,
            projects,
            self.transcripts,
            self.windows,
            self.ledger,
            self.context_usage,
            self.eraser,
            self.journals,
            self.handoffs,
        )

        # Other features.
        self.open_edits = OpenEdits(store)
        self.verdicts = Verdicts(store)
        self.llm = Endpoint(store)
        self.distiller = Distiller(store, projects, self.statement_writer, self.forgetter, self.audiences, self.llm)
        self.viewer = Viewer(home)
        self.metrics = Metrics(store, self.models, self.transcripts, self.federation.peers)
        self.salvager = Salvager(store, self.forgetter.sweep)

    def name(self) -> str:
        return settings.load(self.home).name or socket.gethostname()

    def person(self, root: Path | None = None) -> str:
        return settings.load(self.home).person or _git_user(root or self.home.root, int(time.monotonic() // 60))


@lru_cache(maxsize=64)
def _git_user(folder: Path, _minute: int) -> str:
    try:
        return git.ask(folder, "config", "user.name") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
