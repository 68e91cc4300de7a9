import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ck_extraction.dialogue import Turn
from ck_extraction.extract import Extractor
from ck_extraction.passages import LONGEST_PASSAGE_CHARS
from ck_extraction.sentences import plain, split


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("we use v1.2, e.g. in api.py. it waits 30. Fine?", ["we use v1.2, e.g. in api.py.", "it waits 30.", "Fine?"]),
        ("Run `a. b` first. Then stop.", ["Run a. b first.", "Then stop."]),
        ("## Plan\n1. One thing\n- [x] Another\n> Quoted", ["Plan", "One thing", "Another", "Quoted"]),
        ("Before\n````md\n```\nnever = 1\n```\n````\nAfter", ["Before", "After"]),
        ("Before\n```\nthe fence is left open", ["Before"]),
        ("| Key | Use |\n|---|---|\n| `ttl` | seconds |", ["Key; Use", "ttl; seconds"]),
        ("我们决定使用Redis。不要记录卡号！好吗？", ["我们决定使用Redis。", "不要记录卡号！", "好吗？"]),
        ("Мы решили так. Это быстрее.", ["Мы решили так.", "Это быстрее."]),
    ],
)
def test_splitting(text, sentences):
    assert [sentence.text for sentence in split(text)] == sentences


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("**Never** log *card* numbers, see [the rule](https://example.com/a)", "Never log card numbers, see the rule"),
        ("Keep `**kwargs` and `[a](b)`", "Keep **kwargs and [a](b)"),
        ("It is _never_ kept in _meta_.json or `_this_`", "It is never kept in _meta_.json or _this_"),
        ("__init__.py and snake_case_name", "__init__.py and snake_case_name"),
        ("Match src/**/*.ts or *.py, 2 * 3 and 2**10", "Match src/**/*.ts or *.py, 2 * 3 and 2**10"),
        ("Use ~~MySQL~~ Postgres", "Use Postgres"),
    ],
)
def test_markdown_goes_and_code_stays(written, words):
    assert plain(written) == words


PIECES = [
    "Never log it. ",
    "word " * 60,
    "字" * 300,
    "\n",
    "\n\n",
    "# ",
    "- ",
    "|",
    "`",
    "```",
    "**",
    "。",
    ":",
    "\x00",
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=30).map("".join))
def test_passages_hold_every_sentence_once_and_are_bounded(text):
    extraction = Extractor(None).extract([Turn("t", "user", text, 0)])
    sentences = split(text)
    assert [i for p in extraction.passages for i in range(p.first, p.last + 1)] == list(range(len(sentences)))
    for passage in extraction.passages:
        assert len(passage.text) <= LONGEST_PASSAGE_CHARS
        assert all(sentence.text in passage.text for sentence in sentences[passage.first : passage.last + 1])
    assert all(len(finding.text) <= 600 for finding in extraction.findings)


def test_a_heading_stays_with_its_section():
    text = "## Cause\n\n" + "The lock was held. " * 10 + "\n\n## Fix\n\nIt is released now."
    passages = Extractor(None).extract([Turn("t", "assistant", text, 0)]).passages
    assert [passage.text[:15] for passage in passages] == ["Cause: The lock", "Fix: It is rele"]
