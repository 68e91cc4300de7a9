"""Which language a text is in, and the English for the words of software work that it holds. No model is loaded.

General multilingual encoders know few such words: to them 缓存 is "slow" and "keep". The glossary supplies them, both
to the encoder and to the search by words.
"""

import re
import string
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal

# Spanish and Portuguese share too many words to be told apart in a short text. `other` is not written in Latin letters.
Language = Literal["en", "de", "es/pt", "other"]

GLOSSARY = Path(__file__).with_name("glossary.txt")
READ_CHARACTERS = 1000
UNSPACED = "\u0e00-\u0e7f\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"  # CJK and Thai
KOREAN_PARTICLES = "에서는|에서|에는|에게|으로|부터|까지|처럼|보다|이나|이랑|[은는이가을를에의와과로도만]"
LONGEST_ENDING = 6  # letters after a stem of the glossary
LONGEST_ENTRY = 10  # characters, in a script without spaces
TELLING_LETTERS = 6  # a shorter word of the glossary may well be English too
FEW_WORDS = 4  # so short a text may do without function words
COMPOUND_LETTERS = 5  # of the shortest part that is looked for in a German compound


def _words(text: str) -> frozenset[str]:
    return frozenset(fold(text).split())


def fold(text: str) -> str:
    """Lower case without accents, which people often leave out."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold())))


FUNCTION_WORDS: dict[Language, frozenset[str]] = {
    "en": _words(
        """about after all always and any are at be because been before but by can could did does don't each for from
        had has have how i i'm if into is it it's its just must my never not of on only or our should than that the
        their them then there these they this to up we were what when where which who why with would you your"""
    ),
    "de": _words(
        """aber alle als also am an auch auf aus bei beim bin bis bitte da damit dann darf das dass dem den denn der des
        die diese dieser dieses doch durch dürfen ein eine einem einen einer eines er es für gibt haben hat hier ich
        ihr im immer in ist jede jeden jeder jedes kann kein keine keinen können man mit muss müssen nach nicht nie
        niemals noch nur ob oder ohne schon sein sich sie sind so soll sollen statt über um und uns unser unsere unter
        vom von vor wann war warum was wegen weil welche welchem welchen welcher welches wenn wer werden weshalb wie
        wieso wir wird wo wofür womit wurde wurden zu zum zur benutzen benutzt nutzen nutzt verwenden verwendet"""
    ),
    "es/pt": _words(
        """a al antes aquí cada como con cual cuales cuando cuanto cuantos de debe deben debemos del desde después donde
        el ella en entre era es esa ese eso esta están estas este esto estos fue ha hace hacemos hacer han hasta hay la
        las le lo los más me mi muy ni no nos nuestra nuestro nunca o para pero por porque puede puedo que quien se ser
        si siempre sin sobre solo son su sus también tenemos tiene todas todo todos un una y ya usa usamos usan usar
        utiliza utilizamos utilizar
        a antes ao aos aqui as até cada com como da das de depois deve devem devemos do dos e ela ele em entre era
        essa esse esta estão este eu faz fazemos fazer fica ficam foi há isso isto já mais mas me meu muito na não nas
        no nos nossa nosso num numa nunca o onde os ou para pela pelo pode pois por porque posso pra quais qual quando
        quanto quantos que quem são se sem sempre ser seu só sobre sua também tem temos todas todo todos um uma você
        usa usam usamos usar utiliza utilizamos utilizar"""
    ),
}
LATIN: tuple[Language, ...] = ("de", "es/pt")
# In English text these are words too, so they say nothing. The next are names and abbreviations, and say little.
_ENGLISH_TOO = _words("a also am an as do in me no so was")
_DOUBTFUL = _words(
    """al ale aus bin com con da de del den der des die dos e el em en er era es eu ha han hat hay im la las le lo los
    man mas mi min mit na nas ni num o ob os para se sem si sin so solo son su sus todo todos um un usa von war wo
    y ya"""
)
_ACCENTS: dict[Language, frozenset[str]] = {
    "de": frozenset("äöüß"),
    "es/pt": frozenset("áéíóúñ¿¡àâêôãõç"),
}
_ENDINGS: dict[Language, tuple[str, ...]] = {
    "de": ("", "e", "n", "s", "en", "er", "es", "ern", "se", "sen"),
    "es/pt": ("", "s", "es"),
}
_ANY_FOREIGN = frozenset().union(*(FUNCTION_WORDS[name] for name in LATIN)) - _ENGLISH_TOO
_PUNCTUATION = string.punctuation.replace("`", "") + "¿¡“”„«»"
_NOT_LATIN = re.compile(r"[^\W\d_a-zA-Z\u00aa-\u02ff\u1e00-\u1eff\u2100-\u218f\U0001d400-\U0001d7ff]")
_SYMBOL = re.compile("(?<![\u0370-\u03ff])[\u0370-\u03ff]{1,2}(?![\u0370-\u03ff])")  # Greek, as in mathematics
_FOREIGN_LETTER = re.compile(r"[^\W\x00-\x7f]")
_PIECE = re.compile(rf"[{UNSPACED}]+|[^\s{UNSPACED}\u3000-\u303f\uff00-\uff0f\uff1a-\uff20]+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_PARTICLE = re.compile(f"(?:{KOREAN_PARTICLES})?")


def language(text: str) -> Language:
    """English, unless more speaks for another."""
    text = text[:READ_CHARACTERS]
    plain = text.isascii() or not _FOREIGN_LETTER.search(text)
    if plain and len(rough := text.lower().split()) > FEW_WORDS and _ANY_FOREIGN.isdisjoint(rough):
        return "en"
    words = [fold(word.strip(_PUNCTUATION)) for word in text.split() if not word.isupper() or len(word) == 1]
    english = sum(word in FUNCTION_WORDS["en"] for word in words)
    if not plain and len(_NOT_LATIN.findall(_SYMBOL.sub("", text))) > 2 * english + (len(words) > 1):
        return "other"
    letters = frozenset() if plain else frozenset(unicodedata.normalize("NFC", text.lower()))
    scores = {name: _signs(words, name) + len(letters & _ACCENTS[name]) for name in LATIN}
    best = max(LATIN, key=scores.__getitem__)
    return best if scores[best] >= english + 1 + len(words) // 12 else "en"


def _signs(words: list[str], name: Language) -> float:
    common, entries = FUNCTION_WORDS[name], _glossary()[name]
    signs = 0.0
    for word in set(words) - _ENGLISH_TOO:
        if word in common:
            signs += 0.5 if word in _DOUBTFUL else 1
        elif len(word) >= TELLING_LETTERS and (found := entries.get(word) or entries.get(word.rstrip("ns"))):
            signs += word[:4] not in found  # "classes" and "revision" begin as their English does, and are English too
    return signs


@cache
def _glossary() -> dict[Language, dict[str, str]]:
    entries: dict[Language, dict[str, str]] = {"other": {}, "de": {}, "es/pt": {}}
    columns: tuple[Language, ...] = ("other", "other", "other", "de", "es/pt", "es/pt")
    for line in GLOSSARY.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            english, *cells = fold(line).split("|")
            for name, cell in zip(columns, cells, strict=True):
                entries[name] |= dict.fromkeys(cell.split(), english.strip())
    return entries


def glossed(text: str, name: Language) -> Iterator[tuple[str, str]]:
    """The text in parts, each with its English or with "". Spaces and full-width punctuation are left out."""
    pieces = _PIECE.findall(unicodedata.normalize("NFKC", text).replace(",", ", "))
    at = 0
    while at < len(pieces):
        length, english = 1, ""
        if _IS_UNSPACED.match(pieces[at]):
            yield from _glossed_run(pieces[at])
        else:
            if name in LATIN:
                length, english = _latin_entry([fold(each.strip(_PUNCTUATION)) for each in pieces[at : at + 3]], name)
            yield " ".join(pieces[at : at + length]), english
        at += length


def held_within(run: str) -> Iterator[str]:
    """The English for every entry in a run without spaces, those within longer entries too."""
    entries = _glossary()["other"]
    for start in range(len(run)):
        ends = range(start + 2, min(start + LONGEST_ENTRY, len(run)) + 1)
        yield from filter(None, (entries.get(run[start:end]) for end in ends))


def _glossed_run(run: str) -> Iterator[tuple[str, str]]:
    entries, rest, at = _glossary()["other"], 0, 0
    while at < len(run):
        ends = range(min(at + LONGEST_ENTRY, len(run)), at, -1)
        end = next((end for end in ends if run[at:end] in entries and _stands_apart(run, at, end)), 0)
        if end:
            if rest < at:
                yield run[rest:at], ""
            yield run[at:end], entries[run[at:end]]
            rest = end
        at = end or at + 1
    if rest < len(run):
        yield run[rest:], ""


def _stands_apart(run: str, start: int, end: int) -> bool:
    """Korean syllables and katakana spell sounds, so a short entry turns up within words that it has no part in."""
    if "\uac00" <= run[start] <= "\ud7af" and end - start == 1:
        return start == 0 and bool(_PARTICLE.fullmatch(run, end))
    if "\u30a1" <= run[start] <= "\u30ff" and end - start <= 3:
        return not all("\u30a1" <= beside <= "\u30ff" for beside in (run[start - 1 : start], run[end : end + 1]))
    return True


def _latin_entry(words: list[str], name: Language) -> tuple[int, str]:
    """How many of `words` the first entry takes, and its English."""
    entries, word = _glossary()[name], words[0]
    for length in range(len(words), 1, -1):
        if english := entries.get("_".join(words[:length])):
            return length, english
    if word in FUNCTION_WORDS[name] or not word.replace("-", "").isalpha():
        return 1, ""
    forms = [word.removesuffix(ending) for ending in _ENDINGS[name]]
    forms += [word[:end] + "-" for end in range(len(word), max(2, len(word) - LONGEST_ENDING - 1), -1)]
    if english := next(filter(None, map(entries.get, forms)), ""):
        return 1, english
    return 1, " ".join(_compound_parts(word)) if name == "de" else ""


def _compound_parts(word: str) -> Iterator[str]:
    entries, at = _glossary()["de"], 0
    while at <= len(word) - COMPOUND_LETTERS:
        parts = (word[at:end] for end in range(min(len(word), at + 24), at + COMPOUND_LETTERS - 1, -1))
        part = next((part for part in parts if part in entries or f"{part}-" in entries), "")
        if part:
            yield entries.get(part) or entries[f"{part}-"]
        at += len(part) or 1


def gist(text: str, name: Language) -> str:
    """What an English encoder can read of the text: its names, its code, and the English for its terms."""
    common = FUNCTION_WORDS.get(name, frozenset())
    return " ".join(
        english or part
        for part, english in glossed(text, name)
        if english or (part.isascii() and part.strip(_PUNCTUATION).lower() not in common)
    )
