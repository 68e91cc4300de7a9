"""Skills and global preferences."""

import pytest

from agents.talking import context
from machines import until

RELEASE = "---\nname: release\ndescription: >\n  How a release\n  is cut\n---\n# Release\n" + "Tag it, then wait. " * 60


def names(machine):
    return [(skill["name"], skill["author"]) for skill in machine.call("skills")["skills"]]


def test_skills_are_added_replaced_and_removed_by_name_and_apply_in_every_project(node, tmp_path):
    (tmp_path / "cut").mkdir()
    (tmp_path / "cut/SKILL.md").write_text(RELEASE, encoding="utf-16")
    (tmp_path / "review.md").write_text("Read the tests first.")
    node.run("skills", "add", "cut", cwd=tmp_path), node.run("skills", "add", "review.md", cwd=tmp_path)
    assert "Replaced" in node.run("skills", "add", "-", "--name", "review", stdin="Read the diff first.")
    assert names(node) == [("release", "ana"), ("review", "ana")]
    assert node.run("skills", "show", "release").strip() == RELEASE.strip()

    block = context(node, "SessionStart")
    assert "release: How a release is cut" in block and "Tag it" not in block
    assert "review: Read the diff first." in block and "tests first" not in block
    (node.project / ".ck-node.toml").write_text("block_bytes = 400\n")
    assert len(context(node, "SessionStart", "s2").encode()) <= 400

    node.run("skills", "remove", "review")
    assert "review" not in node.run("skills") and "no skill called" in node.fails("skills", "remove", "review")
    assert "cannot read" in node.fails("skills", "add", "none.md")
    assert "cannot name a skill" in node.fails("skills", "add", "-", stdin="Text")


@pytest.mark.slow
def test_skills_reach_a_team_one_by_one(machine):
    ana, ben = machine("a"), machine("b", person="ben")
    ana.call("team_create", name="shop")
    ben.call("join", token=ana.call("invite", team="shop")["token"])
    ben.call("share", team="shop")
    ana.call("skill_add", text="Keep a diary.", name="diary")
    ana.call("skill_add", text="Read the tests first.", name="review")
    preference = ana.remember("Write dates as ISO 8601", kind="soft_constraint", everywhere=True)
    ana.run("skills", "share", "review", "shop")
    ana.call("skill_share", name=preference[:8], team="shop")
    until(lambda: names(ben) and ben.recall("dates ISO 8601"))
    assert names(ben) == [("review", "ana")]

    ben.call("skill_add", text="Run it first.", name="review")
    ana.call("skill_add", text="Read the diff first.", name="review")
    until(lambda: [one["text"] for one in ben.call("skills")["skills"]] == ["Run it first.", "Read the diff first."])
    assert "ana, just now] review: Read the diff first." in context(ben, "SessionStart")
    ben.call("skill_remove", name="review"), ben.call("skill_remove", name="review")
    assert not names(ben) and len(names(ana)) == 2
