"""Which open tasks a conversation reports as done. A task wrongly closed is lost, so doubt leaves it open."""

import re
from collections.abc import Sequence

from ck_extraction.dialogue import Turn
from ck_extraction.findings import Embed
from ck_extraction.script import Said, script_of
from ck_extraction.wording import stems

FEWEST_SHARED_STEMS = 2
MOST_WORDS = 0.8  # share of the task's stems that a report must hold
SOME_WORDS = 0.65  # or this share, with `SAME_MEANING`
SAME_MEANING = 0.75  # cosine
BOX_CHARS = 8

_VERBS = (
    "added|implemented|fixed|finished|completed|wrote|written|removed|deleted|updated|migrated|resolved|created"
    "|documented|renamed|replaced|upgraded|merged|shipped|moved|rotated|enabled|refactored|done"
    "|bumped|pinned|configured|installed|disabled|dropped|built|extracted|converted|ported|published|deployed|switched"
    "|set up|cleaned up|wired up"
)
_DONE = re.compile(
    rf"(?:^\W*|[:,;—-] |\b(?:i|we)(?:'ve| have)? (?:just |also |now )?|\b(?:is|are|been) (?:now )?)(?:{_VERBS})\b"
    r"|\b(?:i|we)(?:'ve| have)? split\b"
    r"|\bnow (?:has|have|covers|handles|supports|passes|works)\b|\b(?:is|are) (?:now )?(?:complete|in place)\b",
    re.I,
)
_UNFINISHED = re.compile(
    r"\?|n't\b|'ll\b|\b(?:not|never|yet|still|todo|will|would|should|could|once|until|if|when|after|before|except|but"
    r"|partly|partial\w*|almost|half|remain\w*|later|needs?|stub|failing|placeholder|reminder|follow-up|(?:issue|ticket|note)"
    r" (?:for|to|about))\b",
    re.I,
)
_REMOVES = re.compile(r"\b(?:remov|delet|dropp?|disabl|revert)(?:e|ed|ing)?\b", re.I)
_ADDS = re.compile(r"\b(?:add|implement|creat|enabl)(?:e|ed|ing)?\b", re.I)
_TICKED = re.compile(r"\[[xX]\] +$")
_UNTICKED = re.compile(r"\[ \] +$")
_TEST = re.compile(r"\b(?:tests?|docs?|document\w*)\b", re.I)
# Words that say that something is a task, not which.
_FRAMING = stems("todo later follow up remains remaining open left add write implement fix must yet next missing")


def closed_tasks(turns: Sequence[Turn], tasks: Sequence[str], embed: Embed | None = None) -> list[tuple[int, Turn]]:
    """Pairs of an index into `tasks` and the last turn that reports it done."""
    if not tasks:
        return []
    reports = [
        (said.text, stems(said.text), said.turn, _boxed(said, _TICKED)) for said in script_of(turns) if _reports(said)
    ]
    closed = []
    for index, task in enumerate(tasks):
        wanted = stems(task) - _FRAMING
        for text, held, turn, ticked in reversed(reports):
            shared = len(wanted & held)
            if shared < max(FEWEST_SHARED_STEMS, SOME_WORDS * len(wanted)) or (text in task and not ticked):
                continue
            if _opposed(task, text) or _opposed(text, task):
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


def _reports(said: Said) -> bool:
    text = said.text.replace("’", "'")
    done = _DONE.search(text) or _boxed(said, _TICKED)
    return bool(done) and not _UNFINISHED.search(text) and not _boxed(said, _UNTICKED)


def _boxed(said: Said, box: re.Pattern[str]) -> bool:
    """Whether it is an item of a checklist, with this box."""
    start = said.sentence.start
    return bool(box.search(said.turn.text, max(0, start - BOX_CHARS), start))


def _opposed(one: str, other: str) -> bool:
    return bool(_ADDS.search(one) and not _REMOVES.search(one) and _REMOVES.search(other) and not _ADDS.search(other))


def _cosine(embed: Embed, one: str, other: str) -> float:
    vectors = embed([one, other])
    return float(vectors[0] @ vectors[1])
