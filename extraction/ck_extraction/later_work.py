"""What a whole exchange shows of an earlier memory. Most memories end without a sentence that says so: the work that
they left open is done, or what they describe is rebuilt. `ck_models.later_work` weighs these signs.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ck_extraction.dialogue import Action, Event, Turn
from ck_extraction.remarks import SUSPECT_FROM, Remark, is_passing
from ck_extraction.sentences import split
from ck_extraction.supersession import Judge
from ck_models.later_work import chance
from ck_models.phrasing import phrasing

TOUCHES_FROM, BEARS_FROM = 0.08, 0.2  # of a sentence's `bearing` on a memory
FEWEST_BEARING = 2  # what a single sentence says is for the judge of pairs
ENDS_FROM = 0.045  # of the model's chance, times the judge's to the power below
JUDGE_POWER = 0.25
REPEATS_FROM = 0.4  # of `bearing`
CUE = "says "  # opens the name of the sign for a word or phrase


@dataclass(frozen=True, slots=True)
class Memory:
    text: str
    kind: str
    by_user: bool
    at: float
    conversation: str


def may_be_overtaken(kind: str, text: str, by_user: bool) -> bool:
    """Rules, dead ends, lasting facts and a person's own choices end only when something says so."""
    return (kind == "decision" and not by_user) or is_passing(kind, text)


@dataclass(frozen=True)
class Exchange:
    """A prompt with all that the agent said and did for it. Raises ModelError without the word models."""

    conversation: str
    turns: Sequence[Turn]
    edited: int  # files

    @cached_property
    def _sentences(self) -> list[tuple[Turn, Remark]]:
        cut = ((turn, at, one.text) for turn in self.turns for at, one in enumerate(split(turn.text)))
        return [(turn, Remark(text, range(at, at + 1), False, phrasing().news(text))) for turn, at, text in cut]

    @cached_property
    def _holders(self) -> dict[str, list[tuple[int, float]]]:
        """By stem: the sentences that hold it, with its weight there."""
        holders = defaultdict(list)
        for place, (_, sentence) in enumerate(self._sentences):
            for stem, weight in phrasing().weighted(sentence.text).items():
                holders[stem].append((place, weight))
        return dict(holders)

    @cached_property
    def _stems(self) -> dict[str, set[str]]:
        parts = {"prompt": set[str](), "report": set[str]()}
        for turn, sentence in self._sentences:
            if turn.role == "user" or turn is self.turns[-1]:
                parts["prompt" if turn.role == "user" else "report"].update(phrasing().weighted(sentence.text))
        return parts

    def _bearings(self, text: str) -> dict[int, float]:
        found = defaultdict[int, float](float)
        for stem, weight in phrasing().weighted(text).items():
            for place, theirs in self._holders.get(stem, ()):
                found[place] += weight * theirs
        return {place: bearing for place, bearing in found.items() if bearing >= TOUCHES_FROM}

    def _suspicions(self, bearings: dict[int, float]) -> dict[int, float]:
        return {place: bearing * self._sentences[place][1].news ** 0.5 for place, bearing in bearings.items()}

    def ending(self, memory: Memory, judge: Judge, weights: Mapping[str, float]) -> tuple[Turn, Remark] | None:
        """The sentence that tells most of a memory's end, if this exchange ends it."""
        if not (signs := self.signs(memory)) or (likely := chance(signs, weights)) < ENDS_FROM:
            return None
        suspicions = self._suspicions(self._bearings(memory.text))
        turn, sentence = self._sentences[max(suspicions, key=suspicions.__getitem__)]
        (verdict,) = judge.compare([(memory.text, sentence.text)])
        return (turn, sentence) if likely * verdict.ends**JUDGE_POWER >= ENDS_FROM else None

    def signs(self, memory: Memory) -> dict[str, float]:
        """There are none if the exchange does not dwell on the memory's matter."""
        words, bearings = phrasing(), self._bearings(memory.text)
        bearing = sum(one >= BEARS_FROM for one in bearings.values())
        suspicions = sorted(self._suspicions(bearings).values(), reverse=True)
        if bearing < FEWEST_BEARING or suspicions[0] < SUSPECT_FROM:
            return {}
        signs = {
            "task": float(memory.kind == "task"),
            "decision": float(memory.kind == "decision"),
            "by the user": float(memory.by_user),
            "passing": words.passing(memory.text),
            "itself news": words.news(memory.text),
            "length": math.log(len(memory.text)),
            "hours since": math.log1p(max(0, self.turns[0].at - memory.at) / 3600),
            "same conversation": float(memory.conversation == self.conversation),
            "sentences": math.log(len(self._sentences)),
            "sentences of the prompt": math.log1p(sum(turn.role == "user" for turn, _ in self._sentences)),
            "files edited": math.log1p(self.edited),
            "sentences that bear": math.log1p(bearing),
            "most bearing": max(bearings.values()),
            "most suspicion": suspicions[0],
            "second suspicion": suspicions[1],
            "all news": math.log1p(5 * sum(one * self._sentences[at][1].news for at, one in bearings.items())),
        }
        for part, stems in self._stems.items():
            shared = (weight**2 for stem, weight in words.weighted(memory.text).items() if stem in stems)
            signs[f"share in the {part}"] = sum(shared)
        for place, one in bearings.items():
            for name, value in self._sentence_signs(place, one, memory.text).items():
                signs[name] = max(signs.get(name, 0), value)
        return signs

    def _sentence_signs(self, place: int, bearing: float, memory: str) -> dict[str, float]:
        """A word of change counts only if the memory lacks it, or else each retelling would look like news."""
        words, (turn, sentence) = phrasing(), self._sentences[place]
        fresh = bearing * max(0, sentence.news - words.news(memory)) ** 0.5
        signs = {CUE + cue: bearing for cue in words.cues(sentence.text) if cue not in words.cues(memory)}
        if turn is self.turns[-1]:
            signs["fresh news in the report"] = fresh
            signs["open in the report"] = bearing * words.passing(sentence.text)
            signs["repeated in the report"] = max(0, bearing - REPEATS_FROM)
        return signs | {"fresh news": fresh}


def exchanges(conversation: str, events: Sequence[Event]) -> Iterator[Exchange]:
    """Those in which the agent did something, and did not only talk."""
    groups: list[list[Event]] = [[]]
    for event in events:
        if isinstance(event, Turn) and event.role == "user" and not event.midway:
            groups.append([])
        groups[-1].append(event)
    for group in groups:
        turns = [event for event in group if isinstance(event, Turn)]
        done = [event for event in group if isinstance(event, Action) and event.kind != "read" and not event.failed]
        if turns and done:
            yield Exchange(conversation, turns, len({path for one in done if one.kind == "edit" for path in one.paths}))
