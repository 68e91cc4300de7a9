"""Who gets a text. What no person chose to store goes to a team only when it is plainly about the project."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from ck_crdt.entries import LOCAL, ME, narrowest
from ck_crdt.thoughts import derived_id
from ck_extraction.dialogue import Turn
from ck_extraction.discretion import Verdict, Wish
from ck_node.machine import settings
from ck_node.memory.models import Models
from ck_node.projects import Project
from ck_node.store import Store

# Details of a statement.
KEPT = "kept"  # it is meant for `me`, so `share --existing` leaves it out
AWAITS_REVIEW = "review"  # the team that it is held back from

SHORT_PROMPT_CHARACTERS = 400

_PREFERENCE = re.compile(
    r"\bi(?:['’]d| would)?(?: \w+)? (?:prefer|like|hate|dislike|rather)\b|\bmy (?:own )?preference", re.I
)


class Route(NamedTuple):
    audience: str
    details: dict[str, str]


def is_preference(text: str) -> bool:
    return _PREFERENCE.search(text) is not None


def default_audience(project: Project, text: str) -> str:
    """For what a person stores on purpose. They meant it for the project, unless it is their own preference."""
    return narrowest(project.audience, ME) if is_preference(text) else project.audience


class Audiences:
    def __init__(self, store: Store, models: Models) -> None:
        self._home, self._models = store.home, models
        self._wished = store.table("wishes")  # by conversation, and by whose words they cast doubt on: since when

    def route(self, project: Project, texts: Sequence[str], sources: Sequence[str] = (), review: bool = False) -> Route:
        """For what was overheard: a thought with its reasons, and the words that led to it."""
        if project.audience in (ME, LOCAL):
            return Route(project.audience, {KEPT: ME} if project.private else {})
        if (verdict := self.judge(texts)) == "private":
            return Route(ME, {KEPT: ME})
        review = review or settings.load(self._home, project.root).review
        if verdict == "doubt" and any(sources) and self.judge(texts, allow_for_length=True) == "project":
            verdict = self.judge(sources)  # a person's words are among their own sources, so they gain nothing
        if review or verdict != "project" or self._follows_private(texts, sources):
            return Route(ME, {AWAITS_REVIEW: project.audience})
        return Route(project.audience, {})

    def _follows_private(self, texts: Sequence[str], sources: Sequence[str]) -> bool:
        """A private prompt may be behind a thought that looks harmless.

        A long one is about many things, and often misread somewhere, so what is far from doubt does not wait for it.
        """
        short = [source for source in sources if len(source) <= SHORT_PROMPT_CHARACTERS]
        clear = len(short) < len(sources) and all(map(self._models.discretion.is_far_from_doubt, texts))
        return self.judge(short if clear else sources) == "private"

    def judge(self, texts: Sequence[str], allow_for_length: bool = False) -> Verdict:
        """By the worst of them. A reason that its thought quotes is read there, since a fragment is often misread."""
        whole = [text for text in texts if text and not any(text != other and text in other for other in texts)]
        verdicts = self._models.discretion.judge(whole, allow_for_length)
        return "private" if "private" in verdicts else "doubt" if "doubt" in verdicts else "project"

    def note_wish(self, conversation: str, prompt: Turn) -> None:
        """The agent may repeat a secret in any later reply. A wish that comes alone covers the user's words too."""
        is_alone = not prompt.private and self._models.discretion.is_only_wish(prompt.text)
        for by_user in {False, is_alone}:
            if not self.follows_wish(conversation, prompt.at, by_user):
                self._wished.put(_key(conversation, by_user), prompt.at, sync=False)

    def follows_wish(self, conversation: str, at: float = math.inf, by_user: bool = False) -> bool:
        """Whether what is said then waits for review, because of an earlier exchange."""
        return bool(self._wished.get(_key(conversation, by_user), math.inf) < at)

    def wishes(self, prompts: Sequence[Turn]) -> list[Wish]:
        said = self._models.discretion.wishes([turn.text for turn in prompts]) if prompts else []
        return [wish or ("discretion" if turn.private else "") for turn, wish in zip(prompts, said, strict=True)]


def _key(conversation: str, by_user: bool) -> str:
    return derived_id(conversation, str(by_user)).hex()
