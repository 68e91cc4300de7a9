"""Word-for-word English for Chinese, Japanese, Korean, German, Spanish and Portuguese.

It is no translation: the order stays, and names and numbers pass through. That is enough for a model of English which
is trained on such text to see what two sentences share and what one of them changes.
"""

import json
import re
import unicodedata
from functools import cache, partial
from pathlib import Path

from ck_models.lazy import Lazy
from ck_models.runtime import WEIGHTS, ModelError

GLOSSES = "supersession-glosses.json"
UNSPACED = "cjk"  # the table of the languages whose words are found by longest match
SPACED = ("de", "es", "pt")  # each has a table of its commonest words
SHARED = "latin"  # their other words
LONGEST_WORD = 8  # characters

CJK = re.compile(r"[\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af]+")
_WORD = re.compile(r"(?<![\w./])[^\W\d_]+(?![\w/]|\.\w)")  # not a part of a path or an identifier
_ENGLISH = re.compile(r"\b(?:the|and|is|are|to|of|for|with|that|this|it|we|not|be|from|on|now|never|you)\b", re.I)
_ALSO_ENGLISH = re.compile("a|as|al|con|die|do|e|em|es|la|mal|no|o|os|pro|remove|se|sin|um|use|uses|was|y")
_STOPS = str.maketrans({"。": ". ", "、": ", ", "「": '"', "」": '"', "¿": "", "¡": ""})


class Glosses:
    def __init__(self, tables: dict[str, dict[str, str]]) -> None:
        self._tables = tables

    def english(self, text: str) -> str:
        """English comes back unchanged."""
        if CJK.search(text):
            text = unicodedata.normalize("NFKC", text).translate(_STOPS)
            return " ".join(CJK.sub(lambda run: f" {self._unspaced(run[0])} ", text).split())
        words = [word for word in _WORD.findall(text.lower()) if not _ALSO_ENGLISH.fullmatch(word)]
        hits, language = max((sum(word in self._tables[name] for word in words), name) for name in SPACED)
        if hits <= len(_ENGLISH.findall(text)):
            return text
        # Spanish and Portuguese share many words, so the short ones settle which it is.
        every = _WORD.findall(text.lower())
        language = max(SPACED, key=lambda name: (sum(word in self._tables[name] for word in every), name == language))
        own, shared = self._tables[language], self._tables[SHARED]
        glossed = _WORD.sub(lambda word: own.get(low := word[0].lower(), shared.get(low, word[0])), text)
        return " ".join(glossed.translate(_STOPS).split())

    def _unspaced(self, run: str) -> str:
        table, words, at = self._tables[UNSPACED], "", 0
        while at < len(run):
            known = next((run[at:end] for end in range(at + LONGEST_WORD, at, -1) if run[at:end] in table), "")
            words += f" {table[known]} " if known else _syllable(run[at])
            at += len(known) or 1
        return words


def _syllable(character: str) -> str:
    """Stands for a character with no gloss, so that an unknown word is the same in both texts. Kana endings go."""
    code = ord(character)
    if code < 0x30A0:
        return " "
    return "bdfgklmnprstvz"[code % 14] + "aeiou"[code // 14 % 5]


def glosses(folder: Path = WEIGHTS) -> Glosses:
    return _shared(folder).get()


@cache
def _shared(folder: Path) -> Lazy[Glosses]:
    return Lazy(partial(_load, folder))


def _load(folder: Path) -> Glosses:
    try:
        return Glosses(json.loads((folder / GLOSSES).read_text(encoding="utf-8")))
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot load {GLOSSES}: {error}") from error
