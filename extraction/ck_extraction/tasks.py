"""Which open tasks a conversation reports as done. A task wrongly closed is lost, so doubt leaves it open."""

import re
from collections.abc import Sequence

from ck_extraction.dialogue import Turn
from ck_extraction.findings import Embed
from ck_extraction.script import script_of
from ck_extraction.wording import stems

FEWEST_SHARED_STEMS = 2
MOST_WORDS = 0.8  # share of the task's stems that a report must hold
SOME_WORDS = 0.65  # or this share, with `SAME_MEANING`
SAME_MEANING = 0.75  # cosine

_VERBS = (
    "added|implemented|fixed|finished|completed|wrote|written|removed|deleted|updated|migrated|resolved|created"
    "|documented|renamed|replaced|upgraded|merged|shipped|moved|rotated|enabled|refactored|done"
)
_DONE = re.compile(
    rf"(?:^\W*|[:,;—-] |\b(?:i|we)(?:'ve| have)? (?:just |also |now )?|\b(?:is|are|been) (?:now )?)(?:{_VERBS})\b"
    r"|\bnow (?:has|have|covers|handles|supports|passes|works)\b|\b(?:is|are) (?:now )?(?:complete|in place)\b",
    re.I,
)
_UNFINISHED = re.compile(
    r"\?|n't\b|'ll\b|\b(?:not|never|yet|still|todo|will|would|should|could|once|until|if|when|after|before|except|but"
    r"|partly|partial\w*|almost|half|remain\w*|later|needs?|stub|placeholder|reminder|follow-up|(?:issue|ticket|note)"
    r" (?:for|to|about))\b",
    re.I,
)
_TEST = re.compile(r"\b(?:tests?|docs?|document\w*)\b", re.I)
# Words that say that something is a task, not which.
_FRAMING = stems("todo later follow up remains remaining open left add write implement fix must yet next missing")


def closed_tasks(turns: Sequence[Turn], tasks: Sequence[str], embed: Embed | None = None) -> list[tuple[int, Turn]]:
    """Pairs of an index into `tasks` and the last turn that reports it done."""
    if not tasks:
        return []
    texts = ((said.text.replace("’", "'"), said.turn) for said in script_of(turns))
    reports = [(text, stems(text), turn) for text, turn in texts if _DONE.search(text) and not _UNFINISHED.search(text)]
    closed = []
    for index, task in enumerate(tasks):
        wanted = stems(task) - _FRAMING
        for text, held, turn in reversed(reports):
            shared = len(wanted & held)
            if shared < max(FEWEST_SHARED_STEMS, SOME_WORDS * len(wanted)) or text in task:
                continue
            if _TEST.search(task) and not _TEST.search(text):  # the fix is not its test, nor its documentation
                continue
            # A report with a word of its own in place of one of the task's is about a sibling: Linux, not Windows.
            if wanted - held and len(held - wanted - stems(_VERBS) - _FRAMING) == len(wanted - held):
                continue
            if shared >= MOST_WORDS * len(wanted) or (embed and _cosine(embed, task, text) >= SAME_MEANING):
                closed.append((index, turn))
                break
    return closed


def _cosine(embed: Embed, one: str, other: str) -> float:
    vectors = embed([one, other])
    return float(vectors[0] @ vectors[1])
