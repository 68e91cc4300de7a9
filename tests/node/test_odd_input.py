"""Entries that are valid but that this version would never write, and input that is no text."""

from dataclasses import replace

import pytest

from ck_crdt.entries import LAST_TIME, ME, Draft, Space
from ck_crdt.thoughts import Mark, Reason, Replacement, Retraction, Setting, Statement, thought_id
from ck_node.machine import settings
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home
from ck_node.operations import table
from federation.cluster import PROJECT, found_team
from machines import until

PLAIN = "The walrus service owns the invoices"


def test_odd_entries_break_no_view_and_harm_no_other_thought(member):
    ana, ben = member("ana"), member("ben")
    found_team(ana, ben)
    plain = bytes.fromhex(ana.remember(PLAIN))
    said = Statement(b"1", "The walrus poses as a passage", "evidence", 1.0, conversation="c")
    far = replace(said, id=b"2", text="The walrus is far off", kind="", at=LAST_TIME, position=2**32 - 1)
    many = replace(said, id=b"3", text="The walrus has many files", kind="hologram", details={"review": "nobody"})
    first, second = thought_id(said.text), thought_id(far.text)
    bodies = [
        said,
        far,
        replace(many, files=tuple(f"{n}/" for n in range(5000)), symbols=("", "\0")),
        Reason(b"4", first, plain, "source"),
        Reason(b"5", second, second, "contradicts"),
        Reason(b"6", second, plain, "", "walrus", LAST_TIME),
        Replacement(b"7", second, (b"",), second),
        Mark(b"8", second, "sparkle"),
        Retraction(b"", (bytes(32),)),
        Setting("alias:", "linked", 2**64 - 1),
    ]
    space = Space(PROJECT, ben.node.projects.at(ben.clone).audience)
    ben.store.write(Draft(space, body) for body in bodies)
    until(lambda: len(ana.texts()) == 4 and ana.node.projects.setting(PROJECT, "alias:"))
    ana.stop()
    ana.start()

    for operation in ("status", "projects", "conflicts", "review", "topics", "gc", "export", "start_block"):
        ana.call(operation)
    ana.call("export", markdown=True)
    assert len(ana.call("recall", query="walrus", k=9, as_of="9000-01-01")["hits"]) == 3
    assert [ana.call("why", thought=one["id"])["text"] for one in ana.call("show")["thoughts"]]
    assert ana.call("forget", thought=first.hex())["forgotten"] == [first.hex()]
    assert PLAIN in ana.texts()
    ben.stop()
    ana.call("reset")
    assert ana.store.replica.circle_entries(space.audience)


def test_a_teammate_cannot_link_a_private_project_by_naming_its_root_commit(member):
    ana, ben = member("ana"), member("ben")
    found_team(ana, ben)
    diary, projects = "example.com/ana/diary", ana.node.projects
    ana.store.write([projects.draft(Space(diary, ME), "root", "d1a41")])
    team = projects.at(ana.clone).audience
    ben.store.write(
        [
            *(Draft(Space(project, team), Setting("root", "f00", 9)) for project in (PROJECT, diary)),
            Draft(Space(PROJECT, team), Setting(f"alias:{diary}", "linked", 1)),
        ]
    )
    ben.syncs_with(ana)
    until(lambda: projects.setting(PROJECT, f"alias:{diary}"))
    assert projects.at(ana.clone).ids == (PROJECT,)


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [
        ("recall", {"query": "walrus \udcff"}),
        ("recall", {"query": "walrus", "as_of": "\udcff"}),
        ("recall", {"query": "walrus", "as_of": "0001-01-01"}),
        ("recall", {"query": "walrus", "until": "9999-12-31", "author": "\udcff", "file": "\udcff"}),
        ("why", {"thought": "walrus \udcff"}),
        ("forget", {"conversation": "\udcff"}),
        ("project_link", {"other": "a/\udcff"}),
        ("init", {"identity": "\udcff"}),
        ("import", {"file": "thought.jsonl"}),
        ("show", {"limit": -1}),
    ],
)
def test_bad_input_is_answered_or_refused_in_one_line(member, operation, arguments):
    ana = member("ana")
    ana.remember(PLAIN)
    (ana.clone / "thought.jsonl").write_text('{"type": "thought", "id": "00"}')
    try:
        assert isinstance(table.perform(table.Call(ana.node, ana.clone), operation, arguments), dict)
    except CkError as error:
        assert "\n" not in str(error)
    assert ana.texts() == {PLAIN}


@pytest.mark.parametrize("text", ["a = " + "[" * 5000, f'block_bytes = "{"9" * 5000}"'], ids=["deep", "long"])
def test_a_cloned_settings_file_is_refused_by_name(tmp_path, text):
    (tmp_path / settings.PROJECT_FILE).write_text(text)
    with pytest.raises(CkError, match=settings.PROJECT_FILE):
        settings.load(Home(tmp_path / "state"), tmp_path)
