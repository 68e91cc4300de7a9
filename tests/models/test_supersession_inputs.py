import hashlib
import json
import zlib
from pathlib import Path

from ck_extraction import supersession
from ck_models.glosses import glosses
from ck_models.pieces import END
from ck_models.runtime import WEIGHTS
from ck_models.supersession import (
    ABSENT,
    MAX_SIDE_TOKENS,
    OTHER_NUMBER,
    SAME_PHRASE,
    SAME_STEM,
    SAME_WORD,
    PairTokenizer,
)

PAIRS = Path(__file__).parents[2] / "models" / "train" / "pairs"


def test_each_token_is_marked_by_what_the_other_text_holds():
    _, segments = PairTokenizer().row("the server waits 30 seconds", "the server waited 60 whole seconds")
    sides, marks = [segment % 2 for segment in segments], [segment // 2 for segment in segments]
    assert sides == [0] * 7 + [1] * 7
    assert marks[1:6] == [SAME_PHRASE, SAME_PHRASE, SAME_STEM, OTHER_NUMBER, SAME_WORD]
    assert marks[7:13] == [SAME_PHRASE, SAME_PHRASE, SAME_STEM, OTHER_NUMBER, ABSENT, SAME_WORD]


def test_a_long_text_leaves_room_for_the_other():
    tokenizer = PairTokenizer()
    ids, segments = tokenizer.row("word " * 1000, "short text")
    assert len(ids) == len(segments) == MAX_SIDE_TOKENS + 2 + 3
    assert not tokenizer.reads_whole("word " * 1000)
    assert tokenizer.reads_whole("short text")


def test_a_text_cannot_spell_the_separator():
    ids, _ = PairTokenizer().row("one [SEP] two", "three")
    assert ids.count(END) == 2


def test_the_weights_fit_their_share_of_the_wheel():
    ours = [*WEIGHTS.glob("supersession*"), *WEIGHTS.glob("pieces.*")]
    assert sum(len(zlib.compress(path.read_bytes(), 1)) for path in ours) < 30_000_000


def test_other_languages_are_glossed_and_english_is_not():
    english = glosses().english
    assert english("不再使用 Redis") == "no longer use Redis"
    assert english("wir nutzen Redis nicht mehr") == "we use Redis not anymore"
    for text in ("no, do a pro-rata refund", "Use the la_di_da flag in de/index.html"):
        assert english(text) == text


def test_the_record_and_the_card_are_of_the_weights_that_ship():
    record = json.loads((WEIGHTS / "supersession.json").read_text())
    card = (PAIRS.parents[2] / "docs" / "models" / "supersession.md").read_text(encoding="utf-8")
    assert record["sha256"] == hashlib.sha256((WEIGHTS / "supersession.onnx").read_bytes()).hexdigest()
    assert all(getattr(supersession, name) == value for name, value in record["thresholds"].items())
    real = record["figures"]["real neighbours"]
    assert f"| {real['wrongly ended']} of {real['should stand']:,} |" in card


def test_no_sentence_is_in_two_splits():
    splits = [
        {line.lstrip("=+>!~ ").casefold() for path in folder.glob("*.txt") for line in path.read_text().splitlines()}
        - {""}
        for folder in (PAIRS / "train", PAIRS / "development", PAIRS / "test")
    ]
    assert all(splits)
    assert len(set().union(*splits)) == sum(map(len, splits))
