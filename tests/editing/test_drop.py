import sys
from pathlib import Path

import pytest

from ck_node.memory import drop_folder
from extraction.test_importers_stores import cognikernel
from machines import until

ADR = "# 1. Use Postgres\n\n## Status\n\nAccepted\n\n## Decision\n\nWe keep orders in Postgres.\n"


def texts(node):
    return {thought["text"]: thought for thought in node.call("show")["thoughts"]}


@pytest.mark.slow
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
    assert "rows.jsonl was not imported: line 3" in status and "mixed was not imported whole: " in status
    assert "all of it (diagram.png)" in status

    node.call("forget", thought=node.remember("The numbat job is fragile"))
    assert not node.files_holding("numbat")
    (folder / "rows.jsonl").write_text((folder / "rows.jsonl").read_text().replace("oops", '"Mended row"}'))
    until(lambda: not list(folder.glob("rows.jsonl*")))
    assert {"Good row", "Mended row"} < set(texts(node))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file is open for writing")
def test_a_file_is_not_taken_while_its_writer_pauses(member, monkeypatch):
    monkeypatch.setattr(drop_folder, "LOOK_SECONDS", 0.05)
    node = member("ana")
    folder = Path(node.call("drop")["path"])
    with (folder / "a-slow.txt").open("w") as slow:
        print("Backups run nightly", end="", file=slow, flush=True)
        (folder / "b-quick.txt").write_text("Deploys need a ticket\n")
        until(lambda: not (folder / "b-quick.txt").exists())
        slow.write(" at two\n")
    until(lambda: not (folder / "a-slow.txt").exists())
    assert [text for text in texts(node) if "Backups" in text] == ["Backups run nightly at two"]


def test_what_was_not_stored_whole_stays_is_imported_once_and_is_reached_by_forget(member, monkeypatch):
    monkeypatch.setattr(drop_folder, "LOOK_SECONDS", 0.05)
    loaded, load = [], drop_folder._load
    monkeypatch.setattr(drop_folder, "_load", lambda path, state: loaded.append(path.name) or load(path, state))
    node = member("ana")
    folder = Path(node.call("drop")["path"])
    rows, page, store = folder / "rows.jsonl", folder / "page.md", folder / "store.db"
    rows.write_text('{"text": "The caf\\u00e9 quokka is shy", "mood": "glum"}\n{"text": "Good row", "mood": "fine"}\n')
    page.write_bytes("<!-- ask Zoë -->\n\n## Staging\n\n| app | port |\n|-|-|\n| wombat | 81 |\n".encode("cp1252"))
    cognikernel(store, ("DECISION", "Poll the dingo table", None, 0), ("DECISION", "Archived emu", None, 1))

    until(lambda: len(node.call("drop")["refused"]) == 3)
    assert all(file["partly"] for file in node.call("drop")["refused"])
    assert (folder / "rows.jsonl.error.txt").read_text().startswith("left out: the key `mood` (line 1 and 1 more)")
    for text, thought in texts(node).items():
        if text != "Good row":
            node.call("forget", thought=thought["id"])
    kept = b"".join(path.read_bytes() for path in (rows, page, store))
    assert not [word for word in (b"quokka", b"wombat", b"dingo") if word in kept]
    assert all(word in kept for word in (b'"fine"', "Zoë".encode("cp1252"), b"Archived emu"))

    (folder / "z.txt").write_text("Deploys need a ticket\n")
    until(lambda: not (folder / "z.txt").exists())
    assert sorted(loaded) == ["page.md", "rows.jsonl", "store.db", "z.txt"]
    rows.write_text('{"text": "Mended row"}\n')
    until(lambda: not list(folder.glob("rows.jsonl*")))
