import sys
from pathlib import Path

import pytest

from ck_node.memory import dropping
from machines import until

ADR = "# 1. Use Postgres\n\n## Status\n\nAccepted\n\n## Decision\n\nWe keep orders in Postgres.\n"


def texts(node):
    return {thought["text"]: thought for thought in node.call("show")["thoughts"]}


def test_dropped_files_are_imported_and_deleted_and_bad_ones_stay_with_a_note(node):
    folder, everywhere = Path(node.run("drop").strip()), Path(node.json("drop", "--global")["path"])
    assert folder.parent == everywhere.parent == node.state / "drop"
    assert "DELETES" in (folder / "ABOUT-THIS-FOLDER.txt").read_text()
    (folder / "notes.md").write_text("- Staging has DB_PASSWORD=hunter2hunter2 set\r\n", encoding="utf-16")
    (everywhere / "habits.txt").write_text("Commit messages are imperative\n")
    (folder / "unfinished.md.part").write_text("- Half of a download\n")
    (folder / "rows.jsonl").write_text('{"text": "The numbat job is fragile"}\n{"text": "Good row"}\n{"text": oops\n')
    for name in ("adr", "mixed"):
        (folder / name).mkdir()
        (folder / name / "0001-postgres.md").write_text(ADR)
    (folder / "mixed/diagram.png").write_bytes(b"only copy")
    (folder / "link.md").symlink_to(folder / "mixed/0001-postgres.md")

    until(lambda: len(node.call("status")["not_imported"]) == 3 and len(texts(node)) == 3)
    until(lambda: not any(path.exists() for path in (folder / "notes.md", folder / "adr", everywhere / "habits.txt")))
    assert texts(node)["Commit messages are imperative"]["global"] and not node.files_holding("hunter2")
    assert (folder / "unfinished.md.part").exists() and (folder / "mixed/diagram.png").exists()
    assert (folder / "rows.jsonl.error.txt").read_text().startswith("line 3: ")
    status = node.run("status")
    assert "rows.jsonl was not imported: line 3" in status and "diagram.png: would be deleted unread" in status

    node.call("forget", thought=node.remember("The numbat job is fragile"))
    assert not node.files_holding("numbat")
    (folder / "rows.jsonl").write_text((folder / "rows.jsonl").read_text().replace("oops", '"Mended row"}'))
    until(lambda: not list(folder.glob("rows.jsonl*")))
    assert {"Good row", "Mended row"} < set(texts(node))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file is open for writing")
def test_a_file_is_not_taken_while_its_writer_pauses(member, monkeypatch):
    monkeypatch.setattr(dropping, "LOOK_SECONDS", 0.05)
    node = member("ana")
    folder = Path(node.call("drop")["path"])
    with (folder / "a-slow.txt").open("w") as slow:
        print("Backups run nightly", end="", file=slow, flush=True)
        (folder / "b-quick.txt").write_text("Deploys need a ticket\n")
        until(lambda: not (folder / "b-quick.txt").exists())
        slow.write(" at two\n")
    until(lambda: not (folder / "a-slow.txt").exists())
    assert [text for text in texts(node) if "Backups" in text] == ["Backups run nightly at two"]
