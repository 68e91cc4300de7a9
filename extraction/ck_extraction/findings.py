"""Turns salient sentences into findings: each stands alone, and says once what the conversation said several times.

Merging errs towards keeping two findings. A change of mind that is merged away is lost, whereas a restatement that
gets through is still caught by supersession.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ck_extraction.dialogue import Turn
from ck_extraction.mentions import mentions
from ck_extraction.reasons import reasons
from ck_extraction.salience import THRESHOLD, Verdict
from ck_extraction.script import Said
from ck_extraction.sentences import joined
from ck_extraction.standalone import assents, widened
from ck_extraction.wording import disagree, overlap, stems

Embed = Callable[[Sequence[str]], NDArray[np.float32]]  # rows of unit length

FEWEST_STEMS = 2
SAME_WORDS = 0.75  # overlap at which two texts restate each other
SAME_MEANING = 0.7  # cosine at which they do, given `SOME_WORDS`
SOME_WORDS = 0.45
SWAP_STEMS = 2  # two texts that each have this few stems of their own, and some, differ by a swap
SHORT_STEMS = 7
NEAR_EXCHANGES = 1  # a proposal, its confirmation and the summary lie this close
NEAR_SENTENCES = 300
AGENT_TRUST = 0.85  # what the user said outranks what the agent said

_CHANGE = re.compile(r"\b(?:actually|instead|rather|switch\w*|revert\w*|no longer|scratch that|second thought)", re.I)
_NAME = re.compile(r"(?<=[\w,] )(?:[A-Z]\w+|\w+_\w+|[a-z]+[A-Z]\w+)")


@dataclass(frozen=True, slots=True)
class Finding:
    text: str
    kind: str
    confidence: float  # salience, lowered if only the agent said it
    salience: float
    turn: Turn
    spans: tuple[tuple[str, int], ...]  # (turn id, sentence index), best first; later ones may lie in earlier turns
    by_user: bool  # the user said it, or agreed to it
    reasons: tuple[tuple[str, str], ...] = ()  # ("because" or "instead_of", the speaker's words)
    files: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Candidate:
    at: int
    said: Said
    verdict: Verdict
    parts: list[int]
    text: str
    stems: frozenset[str]
    assent: int | None  # where the user agreed to it


def findings(script: Sequence[Said], verdicts: Sequence[Verdict], embed: Embed | None = None) -> list[Finding]:
    """In the order said.

    A live conversation is read a turn at a time. What was found in the earlier turns is stored by now, so it keeps its
    wording, and is found again only if a new turn agrees to it or sums it up.
    """
    candidates = _candidates(script, verdicts)
    vectors = embed([candidate.text for candidate in candidates]) if embed and len(candidates) > 1 else None
    groups: dict[int, list[_Candidate]] = {}  # by the index of the candidate that speaks for the group
    for i in sorted(range(len(candidates)), key=lambda i: (candidates[i].said.new, -_rank(candidates[i]))):
        for j in range(max(0, i - NEAR_SENTENCES), min(len(candidates), i + NEAR_SENTENCES)):
            if j in groups and _same(candidates[j], candidates[i], 0 if vectors is None else vectors[i] @ vectors[j]):
                groups[j].append(candidates[i])
                break
        else:
            groups[i] = [candidates[i]]
    return [finding for i in sorted(groups) if (finding := _finding(script, groups[i]))]


def _candidates(script: Sequence[Said], verdicts: Sequence[Verdict]) -> list[_Candidate]:
    candidates = []
    first = next((said.exchange for said in script if said.new), 0) - NEAR_EXCHANGES
    for at, (said, verdict) in enumerate(zip(script, verdicts, strict=True)):
        if said.exchange < first or verdict.salience < THRESHOLD:
            continue
        parts = widened(script, verdicts, at)
        text = joined([script[i].sentence for i in parts])
        if len(stems(text)) >= FEWEST_STEMS:
            candidates.append(_Candidate(at, said, verdict, parts, text, stems(text), _assent(script, parts[-1])))
    return candidates


def _rank(candidate: _Candidate) -> float:
    asks = candidate.said.text.endswith("?")
    return candidate.verdict.salience + 0.5 * candidate.verdict.lead + 0.3 * (candidate.said.by_user and not asks)


def _same(best: _Candidate, other: _Candidate, cosine: float) -> bool:
    if other.said.new and not best.said.new and other.said.by_user:  # the user's own words are not given up
        return assents(other.said) and best.at in other.parts
    if other.at in best.parts or best.text == other.text:
        return True
    first, second = sorted((best, other), key=lambda candidate: candidate.at)
    if second.said.exchange - first.said.exchange > NEAR_EXCHANGES:
        return False
    shared = overlap(best.stems, other.stems)
    if shared < SOME_WORDS or disagree(best.text, other.text):
        return False
    if shared < SAME_WORDS and cosine < SAME_MEANING and not _sums_up(first, second):
        return False
    if _CHANGE.search(second.text) and not _CHANGE.search(first.text) and second.said.by_user:
        return False
    own = len(best.stems - other.stems), len(other.stems - best.stems)
    if min(own) and max(own) <= SWAP_STEMS:
        return False
    short = min(len(best.stems), len(other.stems)) < SHORT_STEMS
    if (short and first.said.turn is second.said.turn) or (first.said.by_user and second.said.by_user):
        # Lists and rules run in parallel ("never log tokens", "never log passwords"): alike, and not the same.
        return other.stems <= best.stems
    return not (_names_beyond(best, other) and _names_beyond(other, best))


def _sums_up(proposal: _Candidate, summary: _Candidate) -> bool:
    """Whether the agent, after the user's assent, repeats the proposal less its reason, or what it turned down."""
    if proposal.assent is None or summary.said.by_user:
        return False
    given = reasons(proposal.text)
    proposed = proposal.stems - stems(" ".join(words for relation, words in given if relation == "because"))
    if len(proposed & summary.stems) >= max(FEWEST_STEMS, SAME_WORDS * len(proposed)):
        return True
    return any(reason in given for reason in reasons(summary.text) if reason[0] == "instead_of")


def _names_beyond(one: _Candidate, other: _Candidate) -> bool:
    return any(not stems(name) <= other.stems for name in _NAME.findall(one.text))


def _finding(script: Sequence[Said], group: list[_Candidate]) -> Finding | None:
    best = group[0]
    assent = [member.assent for member in group if member.assent is not None]
    agreed_now = [] if best.said.new else [at for at in assent if script[at].new]
    if not agreed_now and not any(member.said.new for member in group):
        return None
    # Only an assent says it anew. A summary must not date it later, or it would undo a change of mind in between.
    places = list(dict.fromkeys([*agreed_now, *(member.at for member in group), *best.parts]))
    votes: dict[str, float] = defaultdict(float)
    for member in group:
        for kind, share in member.verdict.kinds.items():
            votes[kind] += share * member.verdict.salience * (2 if member is best else 1)
    salience = max(member.verdict.salience for member in group)
    by_user = any(member.said.by_user for member in group) or bool(assent)
    files, symbols = mentions("\n".join(script[i].written for i in places))
    return Finding(
        text=best.text,
        kind=max(votes, key=votes.__getitem__),
        confidence=salience if by_user else salience * AGENT_TRUST,
        salience=salience,
        turn=script[places[0]].turn,
        spans=tuple((script[i].turn.id, script[i].index) for i in places),
        by_user=by_user,
        reasons=next(filter(None, (reasons(member.text) for member in group)), ()),
        files=files,
        symbols=symbols,
    )


def _assent(script: Sequence[Said], last: int) -> int | None:
    """The user's assent, if it comes so soon after a sentence that it can be about nothing else."""
    following = range(last + 1, min(last + 3, len(script)))
    return next((at for at in following if assents(script[at]) and not script[at].index), None)
