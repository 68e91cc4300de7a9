"""Text to search terms. Indexing, querying and reranking all cut text here, so they agree on what a word is."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from ck_models.language import (
    FUNCTION_WORDS,
    KOREAN_PARTICLES,
    LATIN,
    UNSPACED,
    Language,
    fold,
    glossed,
    held_within,
    language,
)

MAX_TERM_CHARACTERS = 96
CACHED_CHUNKS = 32_768
SHORT_HASH_CHARACTERS = 7  # git's abbreviation

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any are as at be because been before being both but by can could
        did do does doing done each for from had has have having he her here hers him his how i if in into is it its
        just me more most my no nor not of on once only or other our ours own same she should so some such than that
        the their theirs them then there these they this those through to too until us very was we were what when
        where which while who whom whose why will with would you your yours use uses used using s t d m ll re ve""",
    )
)

# The stemmer handles regular endings only, and questions ask "did we choose" about "we chose".
_IRREGULAR = dict(
    re.findall(
        r"(\w+)>(\w+)",
        """ate>eat became>become began>begin begun>begin bought>buy broke>break broken>break brought>bring built>build
        came>come caught>catch children>child chose>choose chosen>choose drawn>draw drew>draw driven>drive drove>drive
        fell>fall felt>feel flew>fly forgot>forget forgotten>forget found>find froze>freeze frozen>freeze gave>give
        given>give gone>go got>get grew>grow grown>grow heard>hear held>hold hid>hide hidden>hide hung>hang
        indices>index kept>keep knew>know known>know led>lead lost>lose made>make meant>mean met>meet paid>pay
        ran>run rebuilt>rebuild rewritten>rewrite rewrote>rewrite said>say sang>sing saw>see seen>see sent>send
        shown>show slept>sleep sold>sell spent>spend spoke>speak taken>take taught>teach thought>think threw>throw
        thrown>throw told>tell took>take went>go won>win written>write wrote>write""",
    )
)

_UNSPACED = re.compile(f"([{UNSPACED}]+)")
# The stop words of Chinese, Japanese and Korean. A pair of characters that reaches into one would match nothing.
_GRAMMAR = re.compile(
    "[为為]?什[么麼]|怎[么麼][样樣]?|如何|哪[个個些里裡]?|[我你他][们們]|[这這那][个個些]|可以|[应應][该該]|是否|有[没沒]有|因[为為]|所以"
    "|[的了是吗嗎呢吧把]"
    "|ください|について|ている|[でま]す|ました|ません|[すさ]れ?る|し[たて]|ない|から|まで|だけ|使う|こと|なぜ|いつ|ど[うこのれ]|[はがをにでとのもへか何]"
    "|(?<=[ァ-ー])(?![ァ-ー])|(?<![ァ-ー])(?=[ァ-ー])"  # a word in katakana ends where they do
    "|^(?:왜|뭐야?|뭘|무엇|무슨|어떤|어떻게|어디|언제|누가|얼마나|우리)"
    f"|(?:{KOREAN_PARTICLES}|[합됩입습]니다|[한했된이]다|하세요|[해돼]야?|하[고게는지]|해서)$"
)
_SAYS_NOTHING_ALONE = re.compile(
    "[\u3040-\u309f\u30fc用在和与與要有不也都就会會能我你这這那个個做来來里裡上中到对對从從给給使]"
)
_LETTER = r"[\w\u0900-\u0dff]"  # Indic vowel signs are marks, which \w leaves out
_NAME = re.compile(rf"{_LETTER}+(?:(?:[-./\\@]|::|->){_LETTER}+)*(?:\+\+|#)?")
_WORD = re.compile(rf"{_LETTER}+")
_PART_BOUNDARY = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PLAIN = re.compile(r"""[(*`"]*([A-Za-z][a-z]*)[)*`".,:;!?]*""")
_FLAG = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")
_OPERATOR = re.compile(r"[-+*/%&|^<>=!?:~]{2,3}")
_HASH = re.compile(r"(?=.*\d)[0-9a-f]{7,}")
_CONTRACTION = re.compile(r"(?i)\b(?:can|won)['’]t\b|n['’]t\b|['’](?:s|d|m|ll|re|ve)\b")

_stemmer = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.ascii_fold()).filter(Filter.stemmer("english")).build()
_stemming = threading.Lock()  # an analyzer serves one caller at a time


def tokens(text: str) -> list[str]:
    """Stems, whole identifiers and paths with their parts, flags, operators and CJK bigrams.

    Words of other languages bring their English with them, where the glossary has it.
    Stop words and other punctuation count only in a text that holds nothing else.
    """
    chunks = text.split()
    name = language(text)
    found = list(chain.from_iterable(map(_chunks.__getitem__, _with_english(text, name) if name in LATIN else chunks)))
    return found or [chunk.lower().encode(errors="replace").decode()[:MAX_TERM_CHARACTERS] for chunk in chunks]


def _with_english(text: str, name: Language) -> Iterator[str]:
    for part, english in glossed(text, name):
        yield from (word for word in part.split() if fold(word.strip("¿¡?!.,:;()")) not in FUNCTION_WORDS[name])
        yield from english.split()


def is_exact(term: str) -> bool:
    """Whether the term is an identifier, a path, a number or the like, which no other wording stands in for."""
    return not term.isalpha()


def drop_cached_text() -> None:
    _chunks.clear()
    _stem.cache_clear()


class _Chunks(dict[str, tuple[str, ...]]):
    """The terms of each chunk between spaces. It starts over when full: keeping an order would slow every lookup."""

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        if len(chunk) > MAX_TERM_CHARACTERS:
            return tuple(_cut(chunk))
        if plain := _PLAIN.fullmatch(chunk):  # most chunks; `_cut` gives the same, slowly
            terms: tuple[str, ...] = () if (word := plain[1].lower()) in STOP_WORDS else (_stem(word),)
        else:
            terms = tuple(_cut(chunk))
        if len(self) >= CACHED_CHUNKS:
            self.clear()
        self[chunk] = terms
        return terms


_chunks = _Chunks()


def _cut(chunk: str) -> Iterator[str]:
    chunk = _CONTRACTION.sub("", unicodedata.normalize("NFKC", chunk))
    if _OPERATOR.fullmatch(bare := chunk.strip("`'\",.()")) and bare.strip("-*"):
        yield bare
    for i, run in enumerate(_UNSPACED.split(chunk)):
        if i % 2:
            yield from _cut_unspaced(run)
        else:
            yield from (flag.lower()[:MAX_TERM_CHARACTERS] for flag in _FLAG.findall(run))
            for name in _NAME.findall(run):
                yield from (term[:MAX_TERM_CHARACTERS] for term in _cut_name(name))


def _cut_unspaced(run: str) -> Iterator[str]:
    for part, english in glossed(run, "other"):
        for word in [part] if english else _GRAMMAR.split(part):
            if english and "ァ" <= word[0] <= "ー":  # katakana spell one word in many characters
                yield word
            elif word and not _SAYS_NOTHING_ALONE.fullmatch(word):
                yield from (word[i : i + 2] for i in range(max(1, len(word) - 1)))
        if english:
            yield from map(_stem, dict.fromkeys(" ".join([english, *held_within(part)]).split()))


def _cut_name(name: str) -> Iterator[str]:
    words = _WORD.findall(name)
    if words != [name]:
        path = name.lower().replace("\\", "/")
        yield path
        if "/" in path and "." in (file := path.rpartition("/")[2]):
            yield file
    for word in words:
        parts = [part.lower() for part in _PART_BOUNDARY.split(word) if part]
        if len(parts) > 1:
            yield _stem("".join(parts))  # getUserName, get_user_name and getusername are one term
        for part in parts:
            if _HASH.fullmatch(part):
                yield from dict.fromkeys((part, part[:SHORT_HASH_CHARACTERS]))
            elif part not in STOP_WORDS:
                yield _stem(part)


@lru_cache(CACHED_CHUNKS // 2)
def _stem(word: str) -> str:
    with _stemming:
        return "".join(_stemmer.analyze(_IRREGULAR.get(word, word[:MAX_TERM_CHARACTERS])))
