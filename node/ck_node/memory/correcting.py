"""Corrections: how far one may go, and which earlier thoughts were only other wordings of it."""

from collections.abc import Sequence

from ck_crdt.entries import LOCAL, ME, narrowest
from ck_crdt.thoughts import CORRECTS
from ck_crdt.view import Thought
from ck_node.memory.audiences import AWAITS_REVIEW, KEPT
from ck_node.memory.forgotten_text import words_of
from ck_node.memory.publishing import is_for_teams
from ck_node.store import Store

_ID_DIGITS = 8
# Shorter words that differ by a letter are too often two names: npm and pnpm, MySQL and MSSQL, http and https.
_LETTER_MISSING_FROM, _LETTER_WRONG_FROM = 5, 6


def corrects(old: Thought) -> dict[str, str]:
    return {CORRECTS: old.id.hex()[:_ID_DIGITS]}


def no_wider(audience: str, held: set[str]) -> str:
    """The widest part of `audience` that may see what the audiences `held` know."""
    return audience if audience in held else narrowest(audience, LOCAL if held == {LOCAL} else ME)


def held_back(old: Thought, usual: str) -> dict[str, str]:
    """The details that keep `share --existing` from publishing a correction where it would not publish `old`."""
    if usual != ME and usual in old.audiences:
        return {}
    mine = [said.body for said in old.statements if ME in said.audiences]
    if any(KEPT in said.details for said in mine) or (not mine and usual != ME):
        return {KEPT: ME}
    if not mine or any(map(is_for_teams, mine)):
        return {}
    waiting = next((said.details[AWAITS_REVIEW] for said in mine if AWAITS_REVIEW in said.details), "")
    return {AWAITS_REVIEW: waiting} if waiting else {KEPT: ME}


def earlier_wordings(store: Store, projects: Sequence[str], thought: Thought) -> list[Thought]:
    """What was edited into a thought, or differs from it only in spelling; never a choice that it overturned.

    One that still stands for some of its audience is not a mere earlier wording there, and is left out.
    """
    found = {thought.id: thought}
    waiting = [thought]
    for newer in waiting:  # grows while it is read
        edited = {said.body.details.get(CORRECTS) for said in newer.statements}
        for old in (store.thought(projects, act.body.thought) for act in newer.replaces):
            told = {audience for act in old.replaced_by if act.body.by == newer.id for audience in act.audiences}
            ended = told and old.statements and not old.current and old.audiences - {ME, LOCAL} <= told
            if ended and old.id not in found and (corrects(old)[CORRECTS] in edited or respelt(old.text, newer.text)):
                found[old.id] = old
                waiting.append(old)
    return waiting[1:]


def respelt(old: str, new: str) -> bool:
    """Whether two texts differ only in case, spacing, punctuation and slips of one letter."""
    first, second = words_of(old).split(), words_of(new).split()
    if _signs(old) != _signs(new):
        return False
    if "".join(first) == "".join(second):
        return True
    return len(first) == len(second) and all(map(_same_word, first, second))


def _signs(text: str) -> list[str]:
    """Figures and operators as they are written: 1.5 is not 15, nor C++ C#."""
    words = (word.strip(".,;:!?\"'`()") for word in text.casefold().split())
    return [word for word in words if any(character.isdigit() or character in "<>=+#%" for character in word)]


def _same_word(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    at = next((place for place, letter in enumerate(short) if letter != long[place]), len(short))
    if len(short) < len(long):
        long_enough = len(long) >= (_LETTER_MISSING_FROM if at < len(short) else _LETTER_WRONG_FROM)
        return at > 0 and long_enough and short[at:] == long[at + 1 :]
    swapped = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return swapped or (at > 0 and len(long) >= _LETTER_WRONG_FROM and short[at + 1 :] == long[at + 1 :])
