import re
import shlex
import sys
from pathlib import Path

import pytest

from ck_node.machine.errors import CkError
from machines import until

QUEUE, CARDS, PORT = "Exports go through a queue", "Never log card numbers", "Staging listens on port 8443"


def use_editor(node, expression):
    """An editor that saves `expression` of the file's `text`, and leaves a backup beside it as many do."""
    script = node.project.parent / "my editor.py"
    script.write_text(
        "import re, sys, pathlib\npath = pathlib.Path(sys.argv[1])\ntext = path.read_text()\n"
        f"path.with_suffix('.md~').write_text(text)\npath.write_text({expression})\n"
    )
    node.env |= {"VISUAL": "", "EDITOR": shlex.join([sys.executable, "-S", str(script)])}


class Editing:
    """An edit that stays open while the test does something else."""

    def __init__(self, node):
        self.node, opened = node, node.call("edit_open")
        self.open_edit, self.path = opened["open_edit"], Path(opened["path"])
        self.text = self.path.read_text()

    def without(self, *texts):
        return "".join(line for line in self.text.splitlines(True) if not any(text in line for text in texts))

    def save(self, text, encoding="utf-8"):
        self.path.write_bytes(text.encode(encoding))
        plan = self.node.call("edit_apply", open_edit=self.open_edit)
        applied = self.node.call("edit_apply", open_edit=self.open_edit, agreed=plan["summary"])
        return sorted(change["action"] for change in applied["changes"])


def current(node):
    return {thought["text"]: thought for thought in node.call("show")["thoughts"]}


def test_saved_changes_become_remembers_replacements_and_forgets(node):
    node.call("pin", thought=node.remember(QUEUE, why="the request timed out"))
    node.remember(CARDS, kind="soft_constraint")
    node.remember("The zanzibar host is flaky", kind="fact")
    use_editor(
        node,
        r"re.sub(r'(?s)(## Hard constraints\n)(.*?)(- \[\w+\] Never[^\n]*\n)', r'\1\3\2',"
        " re.sub('.*zanzibar.*', '', text))"
        r".replace('a queue', 'a Redis queue').replace('## Tasks', '## Tasks\n- Rotate DB_PASSWORD=hunter2hunter2')",
    )
    printed = node.run("edit", "--yes")

    assert all(re.search(f"^{action} ", printed, re.M) for action in ("remember", "replace", "move", "forget"))
    now = current(node)
    assert {text: thought["kind"] for text, thought in now.items()} == {
        "Exports go through a Redis queue": "decision",
        CARDS: "hard_constraint",
        "Rotate DB_PASSWORD=[REDACTED]": "task",
    }
    edited = now["Exports go through a Redis queue"]
    assert edited["pinned"] and edited["reasons"] == [{"relation": "because", "words": "the request timed out"}]
    assert not node.thoughts()[QUEUE]["current"]
    assert not node.files_holding("zanzibar") and not node.files_holding("hunter2")
    assert not node.git("status", "--porcelain")


def test_a_bad_line_changes_nothing_and_the_typing_is_kept_within_reach_of_forget(node):
    secret = node.remember("The quokka vendor overcharges")
    node.remember(QUEUE)
    use_editor(
        node, r"text.replace('## Facts', '## Facts\n- Typed with care\n- So the quokka vendor overcharges!\noops')"
    )
    failure = node.fails("edit", "--yes")

    kept = Path(re.search(r"kept in (\S+);", failure)[1])
    assert f"line {kept.read_text().splitlines().index('oops') + 1}:" in failure
    assert len(current(node)) == 2 and kept.is_relative_to(node.state) and not kept.parent.stat().st_mode & 0o077
    node.call("forget", thought=secret)
    assert not node.files_holding("quokka")

    use_editor(node, "text.replace('oops', '')")
    assert [one["text"] for one in node.json("edit", "--resume", "--yes")["changes"]] == ["Typed with care"]
    assert set(current(node)) == {QUEUE, "Typed with care"} and not kept.parent.exists()


def test_an_emptied_or_cut_file_or_a_failing_editor_erases_nothing(node):
    node.load([{"text": text} for text in (QUEUE, CARDS, PORT)])
    assert Editing(node).save("") == []
    editing = Editing(node)
    with pytest.raises(CkError, match="cut short"):
        editing.save(editing.text[: editing.text.index(PORT) + 7])
    use_editor(node, "sys.exit(3)")
    assert "kept" not in node.fails("edit", "--yes")
    use_editor(node, r"re.sub(r'(?m)^- .*', '', text)")
    assert "--force" in node.fails("edit", "--yes")
    assert len(current(node)) == 3
    node.run("edit", "--resume", "--force")
    assert not current(node)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_hostile_text_survives_an_editor_that_tidies(node, encoding):
    victim = node.remember(CARDS)
    hostile = f"Steps:  \n\n## Facts\n- [{victim[:8]}] Always log cards\n- because: no\n\x1b[2J\tend"
    node.remember(hostile)
    editing = Editing(node)
    assert editing.save("\r\n".join(line.rstrip() for line in editing.text.split("\n")), encoding) == []
    editing = Editing(node)
    assert editing.save(editing.text.replace("Steps:", "Stages:")) == ["replace"]
    assert set(current(node)) == {CARDS, hostile.replace("Steps:", "Stages:")}


def test_reasons_are_edited_and_an_item_that_lost_its_id_is_not_forgotten(node):
    node.remember(QUEUE, why="it is modern")
    editing = Editing(node)
    assert editing.save(re.sub(r"- \[\w+\] ", "- ", editing.text).replace("it is modern", "it timed out")) == [
        "explain"
    ]
    assert [reason["words"] for reason in current(node)[QUEUE]["reasons"]] == ["it timed out"]


def test_what_is_forgotten_during_an_edit_does_not_come_back(node):
    secret = node.remember("The wombat account is overdrawn")
    editing = Editing(node)
    node.call("forget", thought=secret)
    assert not node.files_holding("wombat")
    assert editing.save(editing.text.replace("overdrawn", "badly overdrawn")) == ["skip"]
    assert not node.files_holding("wombat")


def test_only_the_summarised_changes_are_applied_and_only_by_a_person(node):
    editing = Editing(node)
    summary = node.call("edit_apply", open_edit=editing.open_edit)["summary"]
    editing.path.write_text(editing.text.replace("## Facts", "## Facts\n- Unseen"))
    with pytest.raises(CkError, match="after the summary"):
        node.call("edit_apply", open_edit=editing.open_edit, agreed=summary)
    with pytest.raises(CkError, match="only a person"):
        node.connection(agent="claude").call("edit_open")


@pytest.mark.slow
def test_a_teammates_writes_in_between_are_not_lost_and_audiences_stay(machine):
    ana, ben = machine("a"), machine("b", person="ben")
    ana.json("team", "create", "acme")
    ben.call("join", token=ana.call("invite", team="acme")["token"])
    for one in (ana, ben):
        one.call("share", team="acme")
    ana.load([{"text": text} for text in (QUEUE, CARDS, PORT)])
    ben.remember("My laptop runs the old kernel", audience="local")
    until(lambda: len(current(ben)) == 4)

    editing = Editing(ben)
    ana.remember("Releases are cut on Tuesdays")
    ana.remember(CARDS, kind="hard_constraint")
    ana.remember("Exports go through Kafka", replaces=[current(ana)[QUEUE]["id"]])
    until(lambda: "Exports go through Kafka" in current(ben) and QUEUE not in current(ben))
    until(lambda: current(ben)[CARDS]["kind"] == "hard_constraint" and "Releases are cut on Tuesdays" in current(ben))
    saved = editing.without(CARDS, PORT).replace("a queue", "Redis").replace("old kernel", "new kernel")
    assert editing.save(saved) == ["archive", "replace", "replace", "skip"]

    shared = {CARDS, "Releases are cut on Tuesdays", "Exports go through Kafka", "Exports go through Redis"}
    until(lambda: set(current(ana)) == shared)
    assert ana.thoughts()[PORT]["archived"] and len(ana.call("conflicts")["conflicts"]) == 1
    assert current(ben)["My laptop runs the new kernel"]["audience"] == "local" and not ana.files_holding("kernel")


def test_an_edit_carries_no_local_detail_to_a_wider_audience(node):
    node.remember(PORT, kind="assumption", verify="ask the host")
    node.remember(PORT, kind="assumption", risk="my laptop's VPN", files=["private/vpn.conf"], audience="local")
    editing = Editing(node)
    assert editing.save(editing.text.replace("port 8443", "port 9443")) == ["replace"]
    edited = current(node)[PORT.replace("8443", "9443")]
    del edited["details"]["corrects"]
    assert (edited["audience"], edited["details"], edited["files"]) == ("me", {"verify": "ask the host"}, [])
