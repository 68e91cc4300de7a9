"""What follows what. Each table is in the order in which its entries run."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from ck_node.agents.events import ELSEWHERE
from ck_node.assembly.parts import Parts
from ck_node.delivery import skills
from ck_node.machine import system
from ck_node.store import Batch


class Service(Protocol):
    """Works in the background between `start` and `stop`."""

    def start(self) -> None: ...

    def stop(self) -> None: ...


def connect(node: Parts) -> None:
    for fill in (_hooks, _start_block, _capture, _writes, _forgetting, _ticks):
        fill(node)


def _hooks(node: Parts) -> None:
    """A handler that stops a tool call is the last to hear of it."""
    node.hooks.handlers = {
        "SessionStart": [
            node.truth.on_start,  # these two first: they learn the branch and its changes
            node.offers.on_start,
            node.briefing.on_start,
            node.rereads.on_compaction,
            node.skeletons.on_hook,
            node.claim_reports.look_again,
            lambda event: node.commits.soon(event.project),
            node.conversations.hear,
            node.notices.tell,
        ],
        "UserPromptSubmit": [
            node.truth.on_prompt,
            node.briefing.on_prompt,
            node.offers.on_prompt,
            node.guards.on_prompt,
            node.claim_reports.on_prompt,
            node.conversations.hear,
            node.conversations.warn,
            node.notices.tell,
        ],
        "PreToolUse": [node.guards.on_tool, node.rereads.before, node.offers.on_tool, node.conversations.hear],
        ELSEWHERE: [node.guards.on_tool],
        "PostToolUse": [
            node.rereads.after,
            node.offers.after_tool,
            node.skeletons.on_hook,
            node.conversations.hear,
            node.conversations.warn,
        ],
        "PostToolUseFailure": [node.offers.on_failure],
        "SubagentStart": [node.briefing.on_subagent_start],
        "PreCompact": [node.capture_handlers.on_stop, node.rereads.on_compaction, node.conversations.on_compaction],
        "Stop": [
            node.capture_handlers.on_stop,
            node.offers.on_stop,
            node.claim_reports.look_again,
            lambda event: node.commits.soon(event.project),
            node.conversations.hear,
        ],
        "SubagentStop": [node.capture_handlers.on_subagent_stop],
        "SessionEnd": [
            node.capture_handlers.on_stop,
            node.briefing.on_end,
            node.offers.on_end,
            node.conversations.on_end,
        ],
    }
    node.hooks.listeners = [node.windows.on_injected, node.telemetry.on_injected, node.told.on_injected]
    node.hooks.loss_listeners = [node.briefing.on_loss, node.told.on_loss]
    node.briefing.served_listeners = [node.told.on_served]


def _start_block(node: Parts) -> None:
    """These sections come after the rules and danger zones, and before the rest of the digest."""
    node.blocks.sections = [
        node.claim_reports.sections,
        node.handoff_sections.sections,
        partial(skills.sections, node.store),
    ]
    node.digest_files.warmers = [
        node.rulebook.of,
        node.pools.of,
        lambda project: node.handoff_sections.sections(project, ""),
    ]
    node.skeletons.listeners = node.truth.listeners = node.staleness.listeners = [node.digest_files.changed]


def _capture(node: Parts) -> None:
    node.capturer.previews = [node.context_usage.preview]
    node.capturer.annotators = [node.context_usage.annotate]
    node.capturer.observers = [
        node.telemetry.observe,
        node.recorder.observe,
        node.conversations.observe,
        node.distiller.observe,
    ]


def _writes(node: Parts) -> None:
    node.store.before_write = [
        node.forgetter.erase,  # first: the others look at the evidence that it takes
        node.publisher.enqueue,
        node.claims.erase,
        node.staleness.erase,
        node.deferrals.note,
        node.stops.erase,
        node.told.erase,  # before the eraser, which may drop a row that this rewrites
        node.eraser.erase,
        node.mutes.erase,
        node.verdicts.erase,
        node.recorder.note_statements,
        node.rewinds.note_thoughts,
        node.salvager.before_write,
    ]
    node.store.after_write = [
        node.truth.after_write,  # before the version rises: what is cached under that is made from its footings
        node.projects.after_write,  # before the others, which read a project's settings and version
        node.models.after_write,
        node.forgetter.hashes.after_write,
        node.forgetter.after_write,
        node.consent.after_write,
        node.briefing.after_write,
        node.rulebook.after_write,
        lambda _: node.digest_files.changed(),
        node.claims.after_write,
        node.staleness.after_write,
        node.conversations.after_write,
        node.open_edits.after_write,
        node.drop_folder.after_write,
        node.federation.after_write,
    ]
    node.store.after_use = [node.projects.after_write]


def _forgetting(node: Parts) -> None:
    """Every file outside the store that can hold a thought's text has its scrubber here."""
    node.store.scrubbers = [
        node.tick.drop_topics,
        node.mutes.read_again,
        node.digest_files.write,
        node.eraser.forget_doomed,
        node.journals.write,
        node.open_edits.purge,
        node.salvager.discard,
    ]


def _ticks(node: Parts) -> None:
    node.tick.chores = [
        node.digest_files.changed,
        node.windows.sweep,
        node.stops.sweep,
        node.consent.look,
        node.claims.worker.wake,
        node.commits.tick,
        node.conversations.tick,
        node.open_edits.expire,
        node.distiller.notice_settings,
        node.models.release_idle,
        node.store.rest,
        system.release_memory,  # last
    ]


def on_reset(node: Parts) -> list[Callable[[str, Batch], None]]:
    """Each clears a project's rows."""
    return [
        node.transcripts.unread,
        node.rewinds.clear,
        node.telemetry.clear,
        node.told.clear,
        node.mutes.clear,
        node.verdicts.clear,
        node.claims.clear,
        node.staleness.clear,
        node.branches.clear,
        node.deferrals.clear,
        node.truth.clear,
        node.stops.clear,
        node.commits.clear,
        node.conversations.clear,
        node.distiller.queue.clear,
    ]


def services(node: Parts) -> list[Service]:
    """They stop in the reverse order."""
    return [
        node.salvager,  # first, and before any request is served
        node.metrics,
        node.skeletons.worker,
        node.digest_files,
        node.surroundings.worker,
        node.offers.worker,
        node.told,
        node.models.worker,
        node.forgetter.worker,
        node.claims.worker,
        node.staleness.worker,
        node.truth.worker,
        node.commits.worker,
        node.conversations.worker,
        node.transcripts.worker,
        node.drop_folder.worker,
        node.distiller.worker,
        node.tick.worker,
        node.viewer,
        node.federation,
    ]
