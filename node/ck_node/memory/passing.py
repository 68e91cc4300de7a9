"""Passing state (open work, a fault, a status) is told unasked only while something renews it."""

from collections.abc import Callable

from ck_crdt.view import Thought
from ck_extraction.remarks import is_passing
from ck_node.store import Record

TASK_SECONDS = 30 * 86_400
STATE_SECONDS = 14 * 86_400


def has_faded(record: Record, thought: Callable[[bytes], Thought], now: float) -> bool:
    """Whether it is a passing state that is unpinned and was not said again for too long. `recall` still finds it."""
    since = now - (TASK_SECONDS if record.kind == "task" else STATE_SECONDS)
    if record.pinned or record.at >= since or not is_passing(record.kind, record.text):
        return False
    return all(said.body.at < since for said in thought(record.id).standing)
