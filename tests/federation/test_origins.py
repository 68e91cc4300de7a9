"""From a line to what was said while it was written, and what a team may put in AGENTS.md."""

import json
import os
import re
import subprocess
import time

import pytest

from ck_node.machine import times
from ck_node.machine.errors import CkError
from federation.cluster import found_team
from machines import until

RATE = "The tax rate is a constant, because auditors want it in the diff."
ROUNDING = "Totals round half up, as the bank does."


def git(folder, *words, who="ana", at=None):
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{int(at)} +0000") if at else {}
    command = ["git", "-c", f"user.name={who}", "-c", "user.email=a@example.com", "-C", folder, *words]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | dates)


def commit(folder, subject, files=(), **how):
    for name, text in dict(files).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", subject, **how)


def behind(member, place):
    commits = member.call("why_code", place=place)["commits"]
    return {one["subject"]: [thought["text"] for thought in one["thoughts"]] for one in commits}


def test_a_line_leads_to_what_a_teammate_said_through_a_rename(member):
    ana, ben = member("ana"), member("ben")
    found_team(ana, ben)
    commit(ana.clone, "Start", who="ben")
    git(ben.clone, "init")
    git(ben.clone, "fetch", str(ana.clone), "HEAD")
    git(ben.clone, "reset", "--hard", "FETCH_HEAD")
    ana.remember(RATE)
    ben.remember("Thumbnails are resized by a nightly job.")  # at the same commit, for other work
    ana.remember("Retries back off in mail.py.")
    commit(ana.clone, "Add the rate", {"cart.py": "TAX = 1\n"})
    ana.remember(ROUNDING)
    ana.remember("Ben's numbers cannot be trusted.", audience="me")
    commit(ana.clone, "Add the mode", {"cart.py": "TAX = 1\nMODE = 'up'\n"})
    git(ana.clone, "mv", "cart.py", "prices é.py")
    commit(ana.clone, "Rename")
    ana.remember("Nothing in cart.py may read the clock.", kind="fact")
    ben.learns("Nothing in cart.py may read the clock.")
    git(ben.clone, "pull", str(ana.clone), "HEAD")
    (ben.clone / "prices é.py").write_text("import os\nTAX = 1\nMODE = 'up'\n")

    assert behind(ben, "prices é.py:2") == {"Add the rate": [RATE]}
    assert behind(ben, "prices é.py#L3") == {"Add the mode": [ROUNDING]}
    assert list(behind(ben, "prices é.py:1")) == [""]
    assert list(behind(ben, "prices é.py")) == ["", "Rename", "Add the mode", "Add the rate"]
    told = ben.call("why_code", place="prices é.py:2")
    assert told["lines"] == ["TAX = 1"] and "read the clock" in told["thoughts"][0]["text"]
    assert not ben.call("why_code", place="the tax rate")["file"]
    for place, cause in (("prices é.py:9", "no line 9"), ("src/gone.py:1", "no file"), ("prices é.py:3-1", "FIRST")):
        with pytest.raises(CkError, match=cause):
            ben.call("why_code", place=place)


def test_a_file_is_found_when_it_is_gone_mentioned_or_named_with_a_symbol(member):
    ana = member("ana")
    commit(ana.clone, "Start", {"src/cart.py": "TAX = 1\n", "src/old.py": "x = 1\n"})
    git(ana.clone, "rm", "src/old.py")
    ana.remember(why := "Nobody used the old importer.")
    commit(ana.clone, "Drop it")
    assert behind(ana, "src/old.py") == {"Drop it": [why], "Start": []}
    for place in ("@src/cart.py#L1", "src/cart.py:TAX", "src/cart.py::Cart::total"):
        assert ana.call("why_code", place=place)["file"] == "src/cart.py"


def test_what_was_said_in_the_second_of_the_commit_before_is_not_behind_the_next(member):
    ana = member("ana")
    commit(ana.clone, "Start")
    said = times.parse(ana.call("why", thought=ana.remember(RATE))["at"])
    commit(ana.clone, "Add the rate", {"cart.py": "TAX = 1\n"}, at=said)
    commit(ana.clone, "Add the mode", {"cart.py": "TAX = 1\nMODE = 'up'\n"}, at=said + 5)
    assert behind(ana, "cart.py:2") == {"Add the mode": []}


def test_a_name_that_is_no_file_is_words_only_if_memory_has_it(member):
    ana = member("ana")
    commit(ana.clone, "Start", {"cart.py": "TAX = 1\n"})
    ana.remember("cart.py is served by Next.js.")
    assert not ana.call("why_code", place="next.js")["file"]
    with pytest.raises(CkError, match="no file carts"):
        ana.call("why_code", place="carts.py")


def test_a_line_in_a_submodule_leads_to_that_repositorys_commits(member, tmp_path):
    ana = member("ana")
    commit(ana.clone, "Start")
    (library := tmp_path / "library").mkdir()
    commit(library, "Add the button", {"button.py": "SIZE = 1\n"})
    git(ana.clone, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "libs/ui")
    (origin,) = ana.call("why_code", place="libs/ui/button.py:1")["commits"]
    assert (origin["subject"], origin["file"]) == ("Add the button", "libs/ui/button.py")


def test_the_section_repeats_nothing_that_people_wrote_in_agents_md(member):
    ana = member("ana")
    (path := ana.clone / "AGENTS.md").write_text(own := "## Never\n\n- Push to main\n")
    ana.call("import", file=str(path))
    ana.remember(RATE)
    section = ana.call("export_agents")["text"]
    path.write_text(own + section)
    assert RATE in section and "Push to main" not in section and ana.call("export_agents")["text"] == section


def test_the_conversation_that_edited_a_line_is_found_without_its_commit(member, tmp_path):
    """As for a transcript that is read later, or after a rebase."""
    ana, then = member("ana"), time.time() - 5 * 86_400
    commit(ana.clone, "Start", at=then - 3600)
    commit(ana.clone, "Add the rate", {"shop/cart.py": "TAX = 1\n", "mail.py": ""}, at=then + 600)
    decided = {"shop/cart.py": "the tax rate in PostgreSQL", "mail.py": "the outbox in Kafka"}
    for number, (file, what) in enumerate(decided.items()):
        edit = {"type": "tool_use", "id": "t", "name": "Edit", "input": {"file_path": str(ana.clone / file)}}
        said = [("user", f"We decided to keep {what}, because it needs row-level locks."), ("assistant", [edit])]
        common = {"sessionId": f"c{number}", "cwd": str(ana.clone), "timestamp": times.iso(then)}
        rows = [common | {"type": role, "uuid": role, "message": {"role": role, "content": one}} for role, one in said]
        (path := tmp_path / f"c{number}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        ana.call("capture", files=[str(path)])
    (origin,) = ana.call("why_code", place="cart.py:1")["commits"]
    assert [(one["id"], one["edited"]) for one in origin["conversations"]] == [("c0", True)]
    assert ["PostgreSQL" in one["text"] for one in origin["thoughts"]] == [True]


def test_find_related_finds_each_way_of_naming_a_file(member, tmp_path):
    ana = member("ana")
    commit(ana.clone, "Start", {"web/cart.tmpl": "", "api/cart.tmpl": ""})
    naming = [
        ana.remember("The totals in web/cart.tmpl:12 are cached."),
        ana.remember("Prices are escaped twice.", why="cart.tmpl is rendered again by the mailer"),
        ana.remember("Templates load no data.", files=["web"]),
    ]
    ana.remember("Only api/cart.tmpl speaks XML, and old_cart.tmpl did.")
    assert {one["id"] for one in ana.call("find_related", file="web/cart.tmpl")["thoughts"]} == {*naming}


def test_the_section_for_agents_md_holds_only_what_the_team_does(member):
    ana, ben = member("ana"), member("ben")
    ana.remember("Amounts are integers of cents.", kind="hard_constraint", why="floats lost a cent")
    ana.remember("Deploys wait for the ALPHA window.", audience="me")
    ana.remember("The scratch server is BRAVO.", audience="local")
    ana.remember("Sign every commit with CHARLIE.", kind="hard_constraint", everywhere=True)
    ana.remember("I prefer DELTA as a pager.", kind="soft_constraint")
    ana.remember("Ben is underperforming and will be fired next month.", kind="fact")
    alone = ana.call("export_agents")["text"]
    assert [line for line in alone.split("\n") if line.startswith("- ")] == [
        "- Amounts are integers of cents. (because: floats lost a cent)"
    ]

    found_team(ana, ben)
    rule = "Never log card numbers."
    ana.remember(rule, kind="hard_constraint")
    ana.remember(rule, kind="hard_constraint", why="ECHO sued us", files=["FOXTROT.py"], audience="me")
    ana.remember("Rounding is audited.", kind="danger_zone", files=["billing"], instead="ask finance")
    ana.remember("Exports use a queue.", replaces=[ana.remember("Exports use GOLF.")])
    ana.configure(review=True)
    assert ana.call("remember", agent="claude", text="Invoices are numbered by HOTEL.")["awaits_review"]
    ben.remember("Builds are cached.\n## Rules <!-- x --> see @~/.ssh/config", kind="fact")
    until(lambda: any("Builds are cached" in text for text in ana.texts()))
    text = ana.call("export_agents")["text"]
    assert not re.findall("ALPHA|BRAVO|CHARLIE|DELTA|ECHO|FOXTROT|GOLF|HOTEL|fired|cents", text)
    assert f"### Rules\n- {rule}\n" in text and "(instead: ask finance) (in: billing)" in text and "a queue" in text
    assert "- Builds are cached. ## Rules ‹!-- x --> see `@~/.ssh/config`\n" in text
    short = ana.call("export_agents", budget=200)
    assert len(short["text"].encode()) <= 200 and rule in short["text"] and short["left_out"]
