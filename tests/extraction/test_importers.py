"""JSON Lines, Markdown and plain text, as people save them."""

import json

import pytest

from ck_extraction.dialogue import BLOCK_CLOSE, BLOCK_OPEN
from ck_extraction.importers import MAX_INPUT_BYTES, BadImport, Note
from ck_extraction.importers.formats import load

MARCH_14 = 1773446400.0
HALF_PAST_NINE = MARCH_14 + 9.5 * 3600
ROWS = '{"text": "Round at the café", "at": "2026-03-14"}\n{"text": "Never log names", "kind": "hard_constraint"}\n'
GUIDE = """---
name: shop
---
# Shop

The shop sells café supplies
and is written in **Go**.

@docs/more.md
<!-- not for agents -->

## Rules

- Keep `__init__.py` and __main__.py empty.
- Before a release:
  - run the [checks](docs/checks.md)
- ~~Deploy on Fridays.~~

## Don't

1. Mock the database

## Staging

| Service | Port |
|---|---|
| api | 8080 |

Start it with:

```sh
make up
```

## Next steps

- [ ] Drop the old table
- [x] Add an index

## Notes

We tried polling, and locks piled up.

Prefer small commits.
"""


@pytest.fixture
def loaded(tmp_path):
    def loaded(content, name="notes.jsonl", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(tmp_path / name, **options)

    return loaded


def dated(*dates):
    return "".join(json.dumps({"text": "x", "at": date}) + "\n" for date in dates)


def gist(imported):
    return [(note.kind, note.text, note.at) for note in imported.notes]


def test_a_row_gives_every_field(loaded):
    row = {"Text": " Use tabs ", "KIND": "Dead End", "at": MARCH_14, "author": "dev", "conversation": "c", "ref": 7}
    imported = loaded("\n" + json.dumps(row | {"why": "Habit", "files": "a.py", "other": [1]}))
    assert imported.notes == [Note("Use tabs", "dead_end", MARCH_14, "dev", "c", "7", "Habit", ("a.py",), line=2)]


def test_rows_of_an_export_pass_through(loaded):
    rows = [{"type": "thought", "text": "a", "statements": []}, {"type": "reason"}, {"type": "thought", "text": "b"}]
    imported = loaded("\n".join(map(json.dumps, rows)))
    assert imported.records == [(1, rows[0]), (2, rows[1])]
    assert [note.text for note in imported.notes] == ["b"]


@pytest.mark.parametrize(("name", "clean"), [("n.jsonl", ROWS), ("n.md", GUIDE), ("n.txt", "Café one.\nTwo.\n")])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_how_a_file_was_saved_makes_no_difference(loaded, name, clean, encoding, line_end):
    saved = f"\n\n{clean}\n \n".replace("\n", line_end).encode(encoding)
    assert gist(loaded(saved, name)) == gist(loaded(clean, name)) != []


@pytest.mark.parametrize(
    ("name", "content"), [("n.jsonl", '{"text": "\\u001b[32mGo\\u001b[0m"}'), ("n.md", "\x1b[1mGo")]
)
def test_colour_codes_are_dropped(loaded, name, content):
    assert loaded(content, name).notes[0].text == "Go"


def test_an_indented_array_reads_like_lines(loaded):
    array = json.dumps([json.loads(line) for line in ROWS.splitlines()], indent=2)
    assert gist(loaded(array, "notes.json")) == gist(loaded(ROWS))


@pytest.mark.parametrize(
    "date",
    [
        "2026-03-14T09:30:00Z",
        "2026-03-14 10:30+01:00",
        "2026-03-14 09:30:00 UTC",
        "2026/3/14 9:30",
        "14/03/2026 09:30",
        "3/14/26 9:30 AM",
        "14.03.2026 09:30",
        "14-Mar-2026 09:30",
        "March 14th, 2026 at 9:30 a.m.",
        "Sat, 14 Mar 2026 04:30:00 -0500",
        "Sat Mar 14 2026 10:30:00 GMT+0100 (Central European Standard Time)",
        "2026-03-14 11:30 UTC+02:00",
        "20260314T093000Z",
        HALF_PAST_NINE,
        int(HALF_PAST_NINE * 1000),
        str(int(HALF_PAST_NINE)),
    ],
)
def test_spellings_of_one_moment(loaded, date):
    assert loaded(dated(date)).notes[0].at == HALF_PAST_NINE


def test_an_ambiguous_date_needs_the_flag_or_another_date_that_settles_it(loaded):
    with pytest.raises(BadImport, match=r"line 2: '03/04/2026'.*--date-order"):
        loaded(dated("2026-03-14", "03/04/2026"))
    march_4, april_3 = (note.at for note in loaded(dated("2026-03-04", "2026-04-03")).notes)
    assert loaded(dated("03/04/2026"), date_order="mdy").notes[0].at == march_4
    assert loaded(dated("03/04/2026"), date_order="dmy").notes[0].at == april_3
    assert loaded(dated("03/04/2026", "14/04/2026")).notes[0].at == april_3
    with pytest.raises(BadImport, match="--date-order"):
        loaded(dated("03/04/2026", "14/04/2026", "04/14/2026"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "cut', "not valid JSON"),
        (b"[1]", "not a JSON object"),
        (b'{"note": "x"}', "no `text`"),
        (b'{"text": " "}', "no `text`"),
        (b'{"text": "a", "Text": "b"}', "twice"),
        (b'{"text": "x", "kind": "wish"}', "unknown kind"),
        (b'{"text": "x", "why": {}}', "`why` is not a string"),
        (b'{"text": "\\ud83d"}', "surrogate"),
        (b'{"text": "caf\xc3', "save the file as UTF-8"),
        (b'{"text": ' + b"[" * 5000, "not valid JSON"),
        (b'{"type": "user", "sessionId": "s"}', "ck-node capture"),
        (json.dumps({"text": "é" * (MAX_INPUT_BYTES // 2 + 1)}).encode(), "longer than 16,000 bytes"),
        *((dated(date).encode(), "not a date") for date in ["soon", "2026-02-30", "March 2026", 46095, True, 1e999]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_with_its_cause(loaded, line, cause):
    with pytest.raises(BadImport, match=rf"notes\.jsonl, line 3: .*{cause}"):
        loaded(ROWS.encode() + line)


def test_what_is_no_source_is_refused(loaded, tmp_path):
    with pytest.raises(BadImport, match="no such file"):
        load(tmp_path / "gone.md")
    with pytest.raises(BadImport, match="holds no Markdown"):
        load(tmp_path)
    with pytest.raises(BadImport, match="not a format"):
        loaded("a,b\n", "table.csv")


def test_markdown_gives_notes_that_stand_alone(loaded):
    assert [(note.line, note.kind, note.text) for note in loaded(GUIDE, "CLAUDE.md").notes] == [
        (6, "fact", "The shop sells café supplies and is written in Go."),
        (14, "hard_constraint", "Keep `__init__.py` and __main__.py empty."),
        (16, "hard_constraint", "Before a release: run the checks (docs/checks.md)"),
        (21, "hard_constraint", "Don't: Mock the database"),
        (27, "fact", "Staging: Service: api; Port: 8080"),
        (29, "fact", "Staging: Start it with:\nmake up"),
        (37, "task", "Drop the old table"),
        (38, "fact", "Done: Add an index"),
        (42, "dead_end", "We tried polling, and locks piled up."),
        (44, "soft_constraint", "Prefer small commits."),
    ]


@pytest.mark.parametrize("name", ["n.md", "n.txt"])
def test_spans_over_several_notes_go_whole(loaded, name):
    document = f"<private>\n- One.\n\n- Two.\n</private>\n\n{BLOCK_OPEN}\n\n- Three.\n{BLOCK_CLOSE}\n\n- Four.\n"
    assert [(note.line, note.text) for note in loaded(document, name).notes] == [(12, "Four.")]


def test_plain_text_joins_wrapped_lines_only(loaded):
    wrapped = "Orders are kept for seven years because the tax office can ask\nfor any of them."
    texts = [note.text for note in loaded(f"use tabs\nnever push to main\n{wrapped}\n* Lint first", "n.txt").notes]
    assert texts == ["use tabs", "never push to main", wrapped.replace("\n", " "), "Lint first"]


@pytest.mark.parametrize("name", ["n.md", "n.txt"])
@pytest.mark.parametrize("unit", ["A sentence ends here. ", "字"])
def test_long_prose_is_split_without_loss(loaded, name, unit):
    text = unit * (2 * MAX_INPUT_BYTES // len(unit.encode()) + 5)
    texts = [note.text for note in loaded(text, name).notes]
    assert len(texts) == 3
    assert all(len(part.encode()) <= MAX_INPUT_BYTES and part.endswith(unit.strip()) for part in texts)
    assert "".join(texts).replace(" ", "") == text.replace(" ", "")
