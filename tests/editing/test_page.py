import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ck_crdt.thoughts import normalise
from ck_node.editing.page import END, HEADINGS, BadLine, Item, parse, render

PIECES = [
    "\n",
    "\n\n",
    " ",
    "\t",
    "- ",
    "* ",
    "[0000aaaa] ",
    "## Facts",
    "because: ",
    END,
    "&#x2d;",
    "\x1b",
    "\ufeff",
    "é",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join).map(normalise).filter(bool)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(texts, st.lists(texts, max_size=2), texts), max_size=3))
def test_any_text_comes_back_and_forges_nothing(rows):
    items = [
        Item("decision", text, tuple(("because", words) for words in reasons), f"{index:04}aaaa", remark)
        for index, (text, reasons, remark) in enumerate(rows)
    ]
    back = parse(render("shop\n## Facts", items, HEADINGS, 0))
    assert [(i.kind, i.text, i.reasons, i.tag) for i in back] == [(i.kind, i.text, i.reasons, i.tag) for i in items]


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        (["- Loose"], "line 1: .* no heading"),
        (["## Wishes"], "line 1: .* no kind"),
        (["## Facts", "- One", "Two"], "line 3: .* no item"),
        (["## Facts", "", "  - One"], "line 3: .* belongs to no item"),
        (["## Facts", "- One", "  - [0000aaaa] Two"], "line 3: .* indented"),
        (["## Facts", "- [0000aaaa]"], "line 2: .* no text"),
    ],
)
def test_a_bad_line_is_named(lines, fault):
    with pytest.raises(BadLine, match=fault):
        parse("\n".join([*lines, END]))
