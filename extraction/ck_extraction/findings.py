"""Turns salient sentences into findings: each stands alone, and says once what the conversation said several times.

Merging errs towards keeping two findings. A change of mind that is merged away is lost, whereas a restatement that
gets through is still caught by supersession.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ck_extraction.dialogue import Turn
from ck_extraction.mentions import mentions
from ck_extraction.reasons import reasons
from ck_extraction.salience import RULES, THRESHOLD, Verdict
from ck_extraction.script import Said, whole
from ck_extraction.sentences import announced, joined
from ck_extraction.standalone import (
    LONGEST_THOUGHT_CHARS,
    assents,
    fits,
    needs_antecedent,
    on_offer,
    only_agrees,
    widened,
)
from ck_extraction.subjects import trimmed, with_subject
from ck_extraction.topics import particular
from ck_extraction.wording import disagree, length, overlap, stems

Embed = Callable[[Sequence[str]], NDArray[np.float32]]  # rows of unit length

FEWEST_STEMS = 2
CURT_WORDS = 4
TYPED_CHARS = 240  # a longer stretch of a prompt holds several wishes, and each must be able to end by itself
SAME_WORDS = 0.75  # overlap at which two texts restate each other
SAME_MEANING = 0.7  # cosine at which they do, given `SOME_WORDS`
SOME_WORDS = 0.45
RETOLD = 1.0  # overlap plus cosine, at which an agent's later words tell the same again
SWAP_STEMS = 2  # two texts that each have this few stems of their own, and some, differ by a swap
SHORT_STEMS = 7
NEAR_EXCHANGES = 1  # a proposal, its confirmation and the summary lie this close
NEAR_SENTENCES = 300
SAME_CLAIM = 0.5  # overlap at which a sentence that gives a reason is about a finding
FEWEST_CLAIM_STEMS = 3
REASON_REACH = 60  # sentences, either way
CAUSE_REACH = 8  # sentences
CAUSE_CHARS = 7  # of stems that a cause and its choice share: two words
CAUSE_WORDS = 0.4  # and the overlap of their particular words
MOST_REASONS = 3
AGENT_TRUST = 0.85  # what the user said outranks what the agent said

_CHANGE = re.compile(r"\b(?:actually|instead|rather|switch\w*|revert\w*|no longer|scratch that|second thought)", re.I)
_ASKS_WHETHER = re.compile(r"(?:should|shall|do|does|is|are|would|want) (?!you )", re.I)  # which settles nothing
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
    accepted: bool = False  # the words are the agent's, and the user agreed to them
    cited: tuple[tuple[str, int], ...] = ()  # as `spans`: sentences that only lent it a subject


@dataclass(frozen=True, slots=True)
class _Candidate:
    at: int
    said: Said
    verdict: Verdict
    parts: list[int]
    lines: list[str]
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
    return [finding for i in sorted(groups) if (finding := _finding(script, verdicts, groups[i]))]


def _candidates(script: Sequence[Said], verdicts: Sequence[Verdict]) -> list[_Candidate]:
    candidates: list[_Candidate] = []
    for at, parts in _stretches(script, verdicts).items():
        said, verdict = script[at], verdicts[at]
        if assents(said) and only_agrees(said.text) and parts[0] < at and not script[parts[0]].text.endswith("?"):
            worded = [i for i in parts if i < at]
        else:
            worded = parts
        text = trimmed(joined([script[i].sentence for i in worded]), script[parts[0]].by_user)
        text = f"{text} {announced(script[worded[-1]].turn.text, script[worded[-1]].sentence)}".rstrip()
        says_nothing = length(text) <= CURT_WORDS and not particular(text) and verdict.kind not in RULES
        only_asks = text.endswith(("?", "？")) and len(worded) == 1 and _ASKS_WHETHER.match(text)
        if len(stems(text)) >= FEWEST_STEMS and not says_nothing and not only_asks:
            lines, assent = [script[i].line.text for i in worded], _assent(script, parts[-1])
            candidates.append(_Candidate(at, said, verdict, parts, lines, text, stems(text), assent))
    return candidates


def _stretches(script: Sequence[Said], verdicts: Sequence[Verdict]) -> dict[int, list[int]]:
    """Each salient sentence with those that it needs. Neighbours that need the same sentence are one stretch."""
    stretches: dict[int, list[int]] = {}
    first = next((said.exchange for said in script if said.new), 0) - NEAR_EXCHANGES
    for at, (said, verdict) in enumerate(zip(script, verdicts, strict=True)):
        if said.exchange < first or verdict.salience < THRESHOLD or on_offer(script, at):
            continue
        last = next(reversed(stretches), None)
        if last is not None and script[last].line is said.line:  # the rest of a wrapped sentence
            continue
        parts = widened(script, verdicts, at)
        alike = last is not None and (verdicts[last].kind in RULES) == (verdict.kind in RULES)
        if last is not None and alike and script[last].turn is said.turn and parts[0] <= stretches[last][-1]:
            both = sorted({*stretches[last], *parts})
            if fits(script, both, TYPED_CHARS if said.speaker == "user" else LONGEST_THOUGHT_CHARS):
                stretches[last][:] = both
                parts = stretches[last]
            elif at not in stretches[last] and not needs_antecedent(script, verdicts, at):
                parts = [i for i in parts if i > stretches[last][-1]]
        stretches[at] = parts
    return stretches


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
    if shared + cosine >= RETOLD and _retells(first, second):
        return True
    if shared < SOME_WORDS or _disagree(best, other):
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


def _retells(first: _Candidate, second: _Candidate) -> bool:
    """Whether the agent tells again, in looser words, what was planned, asked for or said in an earlier turn."""
    follows = first.said.exchange == second.said.exchange or first.assent is not None
    if second.said.by_user or first.said.turn is second.said.turn or not follows:
        return False
    if min(len(first.stems), len(second.stems)) < SHORT_STEMS:
        return False
    if first.verdict.kind in ("fact", "task") and second.verdict.kind == "decision":  # a fault, and then its fix
        return False
    if _names_beyond(first, second) and _names_beyond(second, first):
        return False
    return not _disagree(first, second)


def _disagree(one: _Candidate, other: _Candidate) -> bool:
    """By the two sentences that are most alike: a "not" elsewhere in a long text is about something else."""
    return disagree(*max(product(one.lines, other.lines), key=lambda pair: len(stems(pair[0]) & stems(pair[1]))))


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


def _finding(script: Sequence[Said], verdicts: Sequence[Verdict], group: list[_Candidate]) -> Finding | None:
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
    agrees = bool(assent) or any(assents(member.said) for member in group)
    own_words = any(member.said.by_user and not assents(member.said) for member in group)
    kind = max(votes, key=votes.__getitem__)
    given = [reason for member in group for reason in reasons(member.text)]
    unexplained = kind not in ("fact", "task") and "because" not in dict(given)
    if unexplained and (apart := _reason_apart(script, best) or _cause(script, verdicts, best)):
        places += whole(script, apart[0])
        given.append(("because", apart[1]))
    text, subject = with_subject(script, verdicts, best.parts[0], best.text, kind)
    files, symbols = mentions("\n".join(script[i].written for i in places))
    return Finding(
        text=text,
        kind=kind,
        confidence=salience if by_user else salience * AGENT_TRUST,
        salience=salience,
        turn=script[places[0]].turn,
        spans=tuple((script[i].turn.id, script[i].index) for i in dict.fromkeys(places)),
        by_user=by_user,
        reasons=_distinct(given)[:MOST_REASONS],
        files=files,
        symbols=symbols,
        accepted=agrees and not own_words and not script[best.parts[0]].by_user,
        cited=tuple((script[i].turn.id, script[i].index) for i in subject),
    )


def _distinct(given: Sequence[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    kept: list[tuple[str, str]] = []
    for relation, words in given:
        alike = (other for one, other in kept if one == relation and relation == "because")
        if (relation, words) not in kept and all(overlap(stems(words), stems(other)) < SAME_WORDS for other in alike):
            kept.append((relation, words))
    return tuple(kept)


def _reason_apart(script: Sequence[Said], claim: _Candidate) -> tuple[int, str] | None:
    """The nearest sentence that makes the same claim and says why, with its words for why."""
    near = range(max(0, claim.at - REASON_REACH), min(len(script), claim.at + REASON_REACH))
    for at in sorted(near, key=lambda at: abs(at - claim.at)):
        text = script[at].line.text
        if at in claim.parts or script[at].turn.private or len(stems(text) & claim.stems) < FEWEST_CLAIM_STEMS:
            continue
        if because := dict(reasons(text)).get("because"):
            claimed = stems(text.replace(because, ""))
            alike = len(claimed & claim.stems) >= FEWEST_CLAIM_STEMS and overlap(claimed, claim.stems) >= SAME_CLAIM
            if alike and not disagree(text.replace(because, ""), claim.text) and not text.endswith("?"):
                return at, because
    return None


def _cause(script: Sequence[Said], verdicts: Sequence[Verdict], claim: _Candidate) -> tuple[int, str] | None:
    """A fact or a dead end on the same matter, said just before a choice, is what led to it."""
    named = particular(claim.text)
    for at in range(claim.parts[0] - 1, max(-1, claim.parts[0] - 1 - CAUSE_REACH), -1):
        said, verdict = script[at], verdicts[at]
        if said.exchange != claim.said.exchange or said.turn.private:
            break
        sibling = said.sentence.form in ("item", "row") and said.sentence.paragraph == claim.said.sentence.paragraph
        if verdict.salience >= THRESHOLD and verdict.kind in ("fact", "dead_end") and not sibling:
            other = particular(said.line.text)
            shared = sum(map(len, named & other))  # in characters, of which a Chinese word has several
            related = shared >= CAUSE_CHARS and CAUSE_WORDS <= overlap(named, other) < SAME_WORDS
            if related and not said.line.text.endswith(("?", ":")):
                return at, trimmed(said.line.text, said.by_user).rstrip(".。")
    return None


def _assent(script: Sequence[Said], last: int) -> int | None:
    """The user's assent, if it comes so soon after a sentence that it can be about nothing else."""
    following = range(last + 1, min(last + 3, len(script)))
    return next((at for at in following if assents(script[at]) and not script[at].index), None)
