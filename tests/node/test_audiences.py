"""What a team gets, and above all what it does not."""

import json
from pathlib import Path

import pytest

from ck_models.discretion import DiscretionModel
from federation.cluster import found_team
from machines import HF_HOME, until

MYSQL, POSTGRES, DYNAMO = (f"The orders are kept in {name}" for name in ("MySQL", "Postgres", "DynamoDB"))
RULE = "Never log card numbers, not even in debug builds."


@pytest.fixture
def team(member):
    """Ben shares the project with acme. Ana is in it, and does not yet."""
    ana, ben = member("ana"), member("ben")
    found_team(ben)
    ben.admits(ana, "acme")
    return ana, ben


def received(sender, receiver):
    """The bodies of all the entries that the receiver holds, once nothing is under way."""
    sender.remember(marker := f"Marker {sender.store.entry_set.next_number}", kind="document")
    receiver.learns(marker)
    sender.syncs_with(receiver)
    entry_set = receiver.store.entry_set
    return repr([entry.body for lane in entry_set.lanes() for entry in entry_set.entries(lane)])


def shown(one):
    return {text for text in one.texts() if not text.startswith("Marker")}


def test_share_existing_publishes_history_and_nothing_private(team):
    ana, ben = team
    new = ana.remember(POSTGRES, replaces=[ana.remember(MYSQL)], why="it has transactional DDL")
    ana.call("pin", thought=new)
    ana.call("link", source=new, target=ana.remember("Walrus is local", audience="local"), why="a walrus link")
    ana.call("link", source=new, target=ana.remember("Walrus is mine", audience="me"), why="a walrus link")
    ana.remember("I prefer walrus operators")
    ana.call("archive", thought=ana.remember("Walrus was archived"))
    ana.remember("Its walrus successor", audience="local", replaces=[ana.remember("Stranded walrus")])

    plan = ana.call("share", team="acme", existing=True, dry_run=True)
    assert {one["text"] for one in plan["thoughts"]} == {MYSQL, POSTGRES}
    assert [why["words"] for one in plan["thoughts"] for why in one["reasons"]] == ["it has transactional DDL"]
    assert ana.call("status")["audience"] == "me"
    ana.call("share", team="acme", existing=True)
    assert "walrus" not in received(ana, ben).lower()
    assert shown(ben) == {POSTGRES}
    story = ben.call("why", thought=new)
    assert story["pinned"] and story["reasons"][0]["words"] == "it has transactional DDL"
    assert ana.call("share", team="acme", existing=True)["published"] == 0


def test_joining_again_does_not_share_again(team):
    ana, ben = team
    ana.call("share", team="acme")
    ana.call("leave")
    until(lambda: ben.members()["ana"][0] == "left")
    ben.admits(ana, "acme")
    assert ana.call("remember", text="Walrus came after the return")["audience"] == "me"
    ana.call("share", team="acme")
    assert "walrus" not in received(ana, ben).lower()


def test_captures_wait_for_review_and_approval_publishes_only_them(team, capture):
    ana, ben = team
    other = "Never store passwords in the session cookie."
    ana.remember(RULE, why="the walrus audit failed")
    ana.configure(review=True)
    ana.call("share", team="acme")
    capture(ana, [f"{RULE} {other}", "Let me look."])
    queue = {one["text"]: one["id"] for one in ana.call("review")["queue"]}
    assert queue.keys() == {RULE, other} and "Never" not in received(ana, ben)

    ana.call("review_settle", approve=False, thoughts=[queue[other]])
    ana.call("review_settle", approve=True, everything=True)
    assert "walrus" not in received(ana, ben) and shown(ben) == {RULE}
    assert ana.call("review")["queue"] == []
    assert other not in [one["text"] for one in ana.call("share", team="acme", existing=True)["thoughts"]]


def test_a_personal_prompt_does_not_reach_the_team_as_a_later_thoughts_subject(team, capture):
    ana, ben = team
    ana.call("share", team="acme")
    personal = "Let's look at invoices before my chemotherapy. My cancer is back and I am scared."
    capture(ana, [personal, "Let me look."])
    capture(ana, ["We decided to keep invoices in Postgres.", "Let me see."])
    assert any("Postgres" in text and "chemotherapy" in text for text in shown(ana))
    assert "chemotherapy" not in received(ana, ben)


def test_what_a_team_holds_ends_even_by_way_of_a_thought_that_it_never_gets(team):
    ana, ben = team
    ana.call("share", team="acme")
    first = ana.remember(MYSQL)
    ana.call("unshare")
    ana.remember(DYNAMO, replaces=[between := ana.remember(POSTGRES, replaces=[first])])
    ana.call("archive", thought=between)
    ana.call("share", team="acme", existing=True)
    assert "Postgres" not in received(ana, ben) and shown(ben) == {DYNAMO}


@pytest.mark.parametrize("audience", ["local", "me"])
def test_a_capture_goes_no_further_than_the_private_thought_that_it_repeats(team, overhear, judging, audience):
    ana, ben = team
    ana.call("share", team="acme")
    ana.remember(secret := "The walrus contract ends in May", audience=audience)
    judging(ana, "restates", (secret, reworded := "In May the walrus contract ends"))
    overhear(ana, secret)
    overhear(ana, reworded)
    assert "walrus" not in received(ana, ben) and shown(ana) == {secret}


def test_an_old_choice_does_not_reach_a_team_that_cannot_see_its_end(team, overhear, judging):
    ana, ben = team
    ana.remember(POSTGRES, replaces=[ana.remember(MYSQL)])
    ana.call("share", team="acme")
    judging(ana, "replaces", (DYNAMO, POSTGRES))
    overhear(ana, MYSQL, days_ago=9)
    overhear(ana, DYNAMO, days_ago=9)
    assert "orders" not in received(ana, ben) and shown(ana) == {POSTGRES}


def test_a_verdict_against_a_teammate_is_a_conflict_and_settling_it_leaks_no_details(team, judging):
    ana, ben = team
    ana.call("share", team="acme")
    ben.node.store.clock = lambda: 4e9  # far ahead, which must not make all that Ana says an old choice
    ben.remember(MYSQL)
    ana.learns(MYSQL)
    judging(ana, "replaces", (MYSQL, POSTGRES))
    stated = ana.call("remember", text=POSTGRES)
    assert (stated["replaced"], [one["text"] for one in stated["contradicts"]]) == ([], [MYSQL])
    (conflict,) = until(lambda: ben.call("conflicts")["conflicts"])
    assert {one["author"] for one in conflict} == {"ana", "ben"}

    ana.remember(POSTGRES, audience="local", risk="the walrus may object")
    ana.call("keep", thought=stated["id"])
    assert "walrus" not in received(ana, ben) and shown(ben) == {POSTGRES}


def test_the_words_of_a_link_wait_for_share(team):
    ana, ben = team
    ids = ben.remember(MYSQL, kind="document"), ben.remember(RULE, kind="document")
    until(lambda: len(ana.texts()) == 2)
    ana.call("link", source=ids[0], target=ids[1], why="a walrus told me")
    ana.call("share", team="acme")
    assert "walrus" not in received(ana, ben)


def test_the_words_of_an_agents_link_are_judged_like_a_capture(encoder_cached, team, monkeypatch):
    monkeypatch.setenv("HF_HOME", HF_HOME)
    ana, ben = team
    ana.call("share", team="acme")
    ends = {"source": ana.remember(MYSQL), "target": ana.remember(RULE)}
    ana.call("link", agent="claude", why="the user has chemotherapy on Thursdays and is leaving the company", **ends)
    ana.call("link", agent="claude", relation="refines", why="the orders table holds card tokens", **ends)
    assert "chemotherapy" not in (held := received(ana, ben)) and "card tokens" in held


def test_an_import_into_a_local_project_stays_local(member, tmp_path):
    ana = member("ana")
    ana.call("init", local=True)
    row = {"type": "thought", "text": MYSQL, "statements": [{"id": "01", "audience": "me"}]}
    (tmp_path / "export.jsonl").write_text(json.dumps(row))
    ana.call("import", file=str(tmp_path / "export.jsonl"))
    assert [one["audience"] for one in ana.call("show")["thoughts"]] == ["local"]


def test_an_old_export_does_not_bring_back_what_a_teammate_forgot(team, tmp_path):
    ana, ben = team
    ana.call("share", team="acme")
    thought = ana.remember(MYSQL)
    ben.learns(MYSQL)
    rows = [{"type": "thought", "text": MYSQL, "statements": [{"id": "01", "audience": "team"}]}, {"text": MYSQL}]
    (tmp_path / "export.jsonl").write_text("\n".join(map(json.dumps, rows)))
    ana.call("forget", thought=thought)
    until(lambda: not ben.texts())
    assert ben.call("import", file=str(tmp_path / "export.jsonl"))["forgotten"] == 2
    assert not ben.texts()


def test_a_personal_preference_in_other_words_stays_personal(team, overhear, judging):
    ana, ben = team
    ana.call("share", team="acme")
    ana.remember(mine := "I prefer walrus operators")
    judging(ana, "restates", (mine, reworded := "Ana wants walrus operators"))
    overhear(ana, reworded, by_user=False)
    assert "walrus" not in received(ana, ben)


def test_a_rejection_holds_on_my_other_devices_and_against_a_second_capture(team, member, capture):
    (ana, ben), desk = team, member("ana-desk")
    ana.admits(desk)
    ana.configure(review=True)
    ana.call("share", team="acme")
    capture(ana, [RULE, "Let me look."])
    (held,) = until(lambda: desk.call("review")["queue"])
    ana.call("review_settle", approve=False, everything=True)
    until(lambda: not desk.call("review")["queue"])
    assert len(desk.call("why", thought=held["id"])["statements"]) == 1
    capture(desk, [RULE, "Let me look again."], "s2")
    assert "Never" not in received(desk, ben)


@pytest.mark.slow
def test_an_admins_forget_takes_the_authors_copy_of_what_was_published_and_no_more(team):
    ana, ben = team
    published, twice = ana.remember(MYSQL), ana.remember(RULE)
    ana.call("share", team="acme", existing=True)
    ana.remember(RULE, audience="me")
    ben.learns(MYSQL), ben.learns(RULE)
    ben.call("forget", thought=twice)
    ben.call("forget", thought=published)
    until(lambda: shown(ana) == {RULE} and len(ana.call("status")["forgotten_by_others"]) == 2)
    notices = {one["id"]: (one["by"], one["still_held"]) for one in ana.call("status")["forgotten_by_others"]}
    assert notices == {published: ("ben", False), twice: ("ben", True)}
    assert ana.call("share", team="acme", existing=True)["published"] == 0
    assert "MySQL" not in (held := received(ana, ben)) and "Never" not in held


def test_no_way_in_gives_a_team_the_name_in_a_home_path(team, capture, tmp_path):
    ana, ben = team
    ana.call("share", team="acme")
    ana.remember("Fixtures come from /home/walrus/dumps", why="see /Users/walrus/notes", files=["/home/walrus/a.sql"])
    (tmp_path / "notes.md").write_text("- The certificates are in /home/walrus/certs\n")
    ana.call("import", file=str(tmp_path / "notes.md"))
    ana.remember(f"The parser is in {ana.clone}/src/parse.py")
    capture(ana, [f"Never edit {ana.clone}/src/gen.py by hand.", "Let me look."])
    files = {one["text"]: one["files"] for one in ana.call("show")["thoughts"]}
    assert files["Never edit src/gen.py by hand."] == ["src/gen.py"]
    assert files["The parser is in src/parse.py"] == ["src/parse.py"]
    assert "walrus" not in (held := received(ana, ben)) and "~/dumps" in held and "~/certs" in held


def test_the_words_of_an_edit_wait_for_share(team):
    ana, ben = team
    ben.remember(MYSQL)
    ana.learns(MYSQL)
    opened = ana.call("edit_open")
    page = Path(opened["path"])
    page.write_text(page.read_text().replace("MySQL", "the walrus store"))
    ana.call(
        "edit_apply",
        open_edit=opened["open_edit"],
        agreed=ana.call("edit_apply", open_edit=opened["open_edit"])["summary"],
    )
    ana.call("share", team="acme")
    assert "walrus" not in received(ana, ben) and shown(ana) == {"The orders are kept in the walrus store"}


def test_length_alone_holds_back_no_answer_to_a_plain_prompt(team, monkeypatch):
    ana, _ = team
    ana.call("share", team="acme")
    project, discretion = ana.node.projects.at(ana.clone), ana.node.models.discretion
    long, short, plain = ", ".join(f"step {n} runs" for n in range(12)), "one step runs", "How does it run?"
    doubt = DiscretionModel().thresholds["english doubt"]
    monkeypatch.setattr(discretion, "embed", discretion.embed or list)
    monkeypatch.setattr(discretion, "privacy", lambda text: {"english": doubt + (-2 if text == plain else 0.1)})

    def is_shared(text, *prompts):
        return ana.node.audiences.route(project, [text], prompts).audience == project.audience

    assert is_shared(long, plain)
    assert not any((is_shared(short, plain), is_shared(long), is_shared(long, long), is_shared(long, plain, short)))
