"""Whether a turn is captured, and for whom, follows from where and when it was said."""

import json
import shutil
import time
from pathlib import Path

import pytest

from agents import talking
from ck_node.machine.errors import CkError
from machines import append_turns, until

LEDGER = "We decided to keep the ledger in Postgres instead of Mongo, because it needs transactions."
QUEUE = "We will use RabbitMQ instead of Kafka for the mail jobs, because the volume is small."
IMAGES = "Never resize images in the request handler."

pytestmark = pytest.mark.usefixtures("encoder_cached")


def say(one, *turns, cwd=None, conversation="s1", hook=True):
    """An exchange where Claude Code would keep it, and the hook that follows."""
    path = one.user_home / ".claude/projects/any" / f"{one.project.parent.name}-{conversation}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    append_turns(path, cwd or one.project, turns if len(turns) > 1 else [*turns, "OK."])
    time.sleep(0.01)  # the reply is dated a moment later
    if hook:
        talking.hook(one, "Stop", session_id=path.stem, transcript_path=str(path), cwd=str(cwd or one.project))
        until(lambda: not one.call("status")["capture"]["queued"])
    return path


def reach(one, word):
    """The audiences of the thoughts that hold a word."""
    found = (row for text, row in one.thoughts().items() if word in text and row["kind"] != "handoff")
    return {said["audience"] for row in found for said in row["statements"]}


def repository(one, name):
    one.git("init", "-q", folder := one.project.parent / name)
    one.git("remote", "add", "origin", f"https://example.com/{one.project.parent.name}/{name}.git", cwd=folder)
    return folder


def share(one):
    if not one.call("team_list")["teams"]:
        one.call("team_create", name="acme")
    return one.call("share", team="acme")


@pytest.fixture
def shared(node):
    share(node)
    return node


def test_an_ordinary_decision_reaches_the_team_at_once(shared):
    say(shared, LEDGER)
    assert reach(shared, "Postgres") == {"team"}


def test_turns_from_a_folder_that_is_not_opted_in_are_left_out_with_their_replies(shared):
    side = repository(shared, "side")
    path = say(shared, "What is in here?", "A README.", cwd=side)
    append_turns(path, side, [QUEUE.replace("RabbitMQ", "Beanstalk")])
    with path.open("a") as file:  # the agent moved into the shared checkout before it answered
        reply = json.loads(path.read_text().splitlines()[1]) | {"uuid": "moved", "cwd": str(shared.project)}
        reply["message"]["content"][0]["text"] = "Decision: Beanstalk will carry the mail jobs instead of Kafka."
        print(json.dumps(reply), file=file)
    say(shared, LEDGER)
    say(shared, "Never use Cloudinary for the thumbnails.", cwd=side)
    shared.call("capture")
    assert reach(shared, "Postgres") == {"team"}
    assert not shared.files_holding("Beanstalk") and not shared.files_holding("Cloudinary")


def test_each_turn_goes_to_the_project_that_it_was_said_in(shared):
    side = repository(shared, "side")
    shared.connection(cwd=side).call("init")
    say(shared, QUEUE, cwd=side, hook=False)
    say(shared, LEDGER)
    there = shared.connection(cwd=side).call("show")["thoughts"]
    assert [thought["audience"] for thought in there if "RabbitMQ" in thought["text"]] == ["me"]
    assert not reach(shared, "RabbitMQ") and reach(shared, "Postgres") == {"team"}


@pytest.mark.parametrize("switch", ["off", "user", "project", "uninstall"])
@pytest.mark.slow
def test_what_is_said_while_capture_is_off_is_never_captured(machine, switch):
    one = machine()
    file = one.state / "config.toml" if switch == "user" else one.project / ".ck-node.toml"
    say(one, IMAGES)
    if switch in ("off", "uninstall"):
        one.run(switch)
        say(one, QUEUE, hook=False)
        one.stop()
        one.call("capture", since_init=True) if switch == "uninstall" else None
        one.call("init")
    else:
        file.write_text('Capture = "No"\n')
        say(one, QUEUE)
        one.stop()
        file.unlink()
        assert not one.call("status")["notices"]
    time.sleep(0.02)  # a file's times are coarser than the clock
    say(one, LEDGER)
    one.call("capture", again=True)
    assert reach(one, "resize") == reach(one, "Postgres") == {"me"}
    assert not one.files_holding("RabbitMQ")


def test_history_waits_for_a_bare_capture_and_stays_with_me(node):
    node.project = repository(node, "later")
    say(node, QUEUE, hook=False)
    node.call("init")
    share(node)
    say(node, LEDGER)
    assert not reach(node, "RabbitMQ") and reach(node, "Postgres") == {"team"}
    node.call("capture")
    assert reach(node, "RabbitMQ") == {"me"}
    node.call("share", team="acme", existing=True)
    assert reach(node, "RabbitMQ") == {"team"}


def test_a_named_file_is_read_whole_but_only_what_was_said_to_the_team_reaches_it(node):
    say(node, QUEUE, hook=False)
    share(node)
    say(node, IMAGES, cwd=repository(node, "side"), hook=False)
    node.call("capture", files=[str(say(node, LEDGER, hook=False))])
    node.call("share", team="acme", existing=True, dry_run=True)
    assert [reach(node, word) for word in ("RabbitMQ", "resize", "Postgres")] == [{"me"}, {"me"}, {"team"}]


def test_unshare_tells_my_other_devices_nothing_of_a_local_project(member):
    ana = member("ana")
    ana.configure(project_identity="")
    (side := ana.clone.parent / "side").mkdir()
    ana.clone = side
    project = ana.call("init", local=True)["project"]
    ana.remember("The startup launches in May")
    ana.call("unshare")
    assert {lane.space.audience for lane in ana.store.entry_set.lanes() if lane.space.project == project} == {"local"}


def test_a_local_project_stays_local(node):
    node.call("init", local=True)
    assert node.call("unshare")["audience"] == "local"
    say(node, QUEUE, hook=False)
    node.call("share", team="me")
    say(node, LEDGER)
    assert reach(node, "RabbitMQ") == {"local"} and reach(node, "Postgres") == {"me"}


@pytest.mark.parametrize("change", ["remote", "no remote", "history"])
def test_a_checkout_that_became_another_repository_writes_to_the_team_only_once_confirmed(node, change):
    node.git("commit", "-q", "--allow-empty", "-m", "first")
    project, remote = share(node)["project"], node.git("remote", "get-url", "origin")
    if change == "remote":
        node.git("remote", "set-url", "origin", f"https://example.com/{node.project.parent.name}/startup.git")
    elif change == "no remote":
        node.git("remote", "remove", "origin")
    else:
        shutil.rmtree(node.project / ".git")
        node.git("init", "-q")
        node.git("commit", "-q", "--allow-empty", "-m", "another first")
        node.git("remote", "add", "origin", remote)
    say(node, QUEUE)
    assert node.call("remember", text="Prices are in euros")["audience"] == "me"
    assert "project link" in node.hook("SessionStart", session_id=change)["additionalContext"]
    assert not next(one for one in node.call("projects")["projects"] if one["id"] == project)["aliases"]
    node.call("project_link", other=project)
    say(node, LEDGER)
    node.call("share", team="acme", existing=True)
    assert [reach(node, word) for word in ("RabbitMQ", "euros", "Postgres")] == [{"me"}, {"me"}, {"team"}]


@pytest.mark.parametrize("depth", ["1", "9"])
@pytest.mark.parametrize("anew", [True, False])
def test_a_fresh_history_is_not_the_old_one_that_it_fetched_but_an_orphan_branch_is(node, depth, anew):
    source = repository(node, "source")
    for subject in ("first", "second"):
        node.git("commit", "-q", "--allow-empty", "-m", subject, cwd=source)
    remote = node.git("remote", "get-url", "origin", cwd=source)
    node.git("clone", "-q", "--depth", depth, source.as_uri(), clone := source.with_name("clone"))
    node.project = clone
    node.git("remote", "set-url", "origin", remote)
    node.call("init")
    project = share(node)["project"]
    if anew:
        shutil.rmtree(clone / ".git")
        node.git("init", "-q")
    node.git("checkout", "-q", "--orphan", "gh-pages")
    node.git("commit", "-q", "--allow-empty", "-m", "another first")
    node.git("fetch", "-q", source, "HEAD:refs/remotes/origin/old")
    node.git("config", "remote.origin.url", remote)
    assert node.call("remember", text="Prices are in euros")["audience"] == ("me" if anew else "acme")
    if anew:
        node.call("project_link", other=project)
        assert node.call("remember", text="Prices are in cents")["audience"] == "acme"


def test_a_worktree_follows_its_checkouts_remote_and_settings(shared):
    shared.git("commit", "-q", "--allow-empty", "-m", "first")
    shared.git("worktree", "add", "-q", tree := shared.project.parent / "tree")
    say(shared, LEDGER, cwd=tree)
    (file := shared.project / ".ck-node.toml").write_text("capture = false")
    say(shared, "Never use Imgix for the thumbnails.", cwd=tree)
    file.unlink()
    time.sleep(0.02)  # a file's times are coarser than the clock
    shared.git("remote", "set-url", "origin", f"https://example.com/{shared.project.parent.name}/startup.git")
    say(shared, QUEUE, cwd=tree)
    shared.call("capture", again=True)
    assert [reach(shared, word) for word in ("Postgres", "Imgix", "RabbitMQ")] == [{"team"}, set(), {"me"}]


@pytest.mark.parametrize("was", ["named", "local", "unnamed"])
def test_a_checkout_that_is_pointed_at_another_project_joins_it_only_when_linked(shared, was):
    project, side = shared.call("status")["project"], repository(shared, "side")
    shared.git("commit", "-q", "--allow-empty", "-m", "the shop")
    shared.git("commit", "-q", "--allow-empty", "-m", "the startup", cwd=side)
    if was == "unnamed":
        shared.git("remote", "remove", "origin", cwd=side)
    there = shared.connection(cwd=side)
    there.call("init", local=was == "local")
    there.call("remember", text="The startup launches in May")
    shared.git("config", "remote.origin.url", shared.git("remote", "get-url", "origin"), cwd=side)
    assert "project link" in str(there.call("status")["notices"])
    assert shared.call("status")["audience"] == "acme"
    assert not shared.call("share", team="acme", existing=True)["published"] and not shared.recall("startup")
    there.call("project_link", other=project)
    assert shared.recall("startup")


def test_a_deleted_repository_does_not_give_its_turns_to_the_one_around_it(shared):
    shared.git("init", "-q", nested := shared.project / "tmp/client")
    say(shared, "Never use Akamai for the thumbnails.", cwd=nested)
    shutil.rmtree(nested)
    shared.stop()
    say(shared, LEDGER)
    shared.call("capture")
    assert reach(shared, "Postgres") == {"team"} and not shared.files_holding("Akamai")


def test_a_remote_that_changed_before_the_share_is_not_shared_with_it(node):
    copy = shutil.copytree(node.project, node.project.parent / "copy")
    node.connection(cwd=copy).call("status")
    node.git("remote", "set-url", "origin", f"https://example.com/{node.project.parent.name}/startup.git", cwd=copy)
    node.connection(cwd=copy).call("status")
    share(node)
    assert node.connection(cwd=copy).call("remember", text="Prices are in euros")["audience"] == "me"
    assert node.connection(cwd=copy).call("init")["project"].endswith("/startup")


@pytest.mark.parametrize("line", ['capture = "sometimes"', "captrue = false", "[ck-node]\nreview = true", "review = "])
def test_capture_waits_aloud_while_a_projects_setting_cannot_be_obeyed(shared, line):
    (file := shared.project / ".ck-node.toml").write_text(line)
    say(shared, LEDGER)
    payload = {"hook_event_name": "SessionStart", "session_id": line, "cwd": str(shared.project)}
    assert ".ck-node.toml" in json.loads(shared.run("hook", "claude", stdin=json.dumps(payload)))["systemMessage"]
    assert not reach(shared, "Postgres")
    file.write_text('review = "on"')
    say(shared, "Go on.")
    assert ["Postgres" in one["text"] for one in shared.call("review")["queue"]] == [True]


def test_off_says_so_when_it_cannot_be_saved(member):
    ana = member("ana")
    ana.home.checkouts.unlink()
    ana.home.checkouts.mkdir()
    with pytest.raises(Exception, match="holds only until the daemon stops"):
        ana.call("off")
    assert not ana.call("status")["opted_in"]


@pytest.mark.parametrize(
    "prompt",
    [
        "<private>Globex is about to sue us.</private> Change the retention job accordingly.",
        "Off the record, and please keep it from the others: change the retention job.",
    ],
)
@pytest.mark.slow
def test_a_discreet_exchange_stays_with_me_across_a_restart_and_the_next_does_not(shared, prompt):
    path = say(shared, prompt, "Let me look.")
    shared.stop()
    with path.open("a") as file:
        reply = json.loads(path.read_text().splitlines()[1]) | {"uuid": "later"}
        reply["message"]["content"][0]["text"] = "Decision: audit logs must never be deleted for the Globex tenant."
        print(json.dumps(reply), file=file)
    say(shared, LEDGER)
    shared.call("share", team="acme", existing=True)
    assert reach(shared, "Globex") == {"me"} and reach(shared, "Postgres") == {"team"}


def test_what_an_agent_says_after_a_discreet_exchange_waits_for_review(shared):
    path = say(shared, "<private>It is for Globex.</private> Change the retention job.", "Done.")
    say(shared, "Go on.", "Decision: audit logs must never be deleted for the Globex tenant.")
    agent = shared.connection(agent="claude", conversation=path.stem)
    assert agent.call("remember", text="The retention job skips the Globex tenant")["audience"] == "me"
    assert ["Globex" in one["text"] for one in shared.call("review")["queue"]] == [True, True]


@pytest.mark.parametrize(
    "wish",
    ["This whole conversation is off the record.", "For the rest of this session, don't share anything with my team."],
)
def test_a_wish_that_comes_alone_holds_back_the_rest_of_its_conversation(shared, wish):
    say(shared, wish)
    say(shared, "Go on.")
    say(shared, QUEUE)
    say(shared, LEDGER, conversation="s2")
    assert [reach(shared, word) for word in ("RabbitMQ", "Postgres")] == [{"me"}, {"team"}]
    assert ["RabbitMQ" in one["text"] for one in shared.call("review")["queue"]] == [True]


def test_a_copy_of_my_own_rules_goes_to_no_team(shared):
    (own := shared.user_home / ".claude/CLAUDE.md").parent.mkdir(exist_ok=True)
    own.write_text("- Always answer in French.\n")
    (shared.project / "CLAUDE.local.md").write_text("- My sandbox is on port 4100.\n")
    folder = Path(shared.call("drop")["path"])
    (folder / "rules.md").write_text(f"{own.read_text()}- My sandbox is on port 4100.\n- Prices are in cents.\n")
    until(lambda: not (folder / "rules.md").exists())
    own.unlink()
    shared.call("share", team="acme", existing=True)
    assert [reach(shared, word) for word in ("French", "sandbox", "cents")] == [{"me"}, {"me"}, {"team"}]


def test_an_agent_that_remembers_during_a_discreet_exchange_keeps_it_with_me(shared):
    path = say(shared, "<private>They are leaving us.</private> Note that we drop the adapter.", hook=False)
    shared.hook("UserPromptSubmit", session_id=path.stem, transcript_path=str(path), prompt="go")
    agent = shared.connection(agent="claude", conversation=path.stem)
    assert agent.call("remember", text="The SOAP adapter will be dropped")["audience"] == "me"


def test_what_an_agent_stores_from_its_shell_is_judged_like_a_capture(shared, monkeypatch):
    remark = "Ben is being let go next month, and his salary is 95k"
    assert shared.json("remember", "Invoices are rendered as PDF")["audience"] == "acme"
    monkeypatch.setitem(shared.env, "CODEX_THREAD_ID", "t1")
    assert shared.json("remember", remark)["audience"] == "me"
    assert shared.json("remember", LEDGER)["audience"] == "acme"


def test_the_other_ways_to_a_team_from_an_agents_shell_are_the_agents_too(shared, monkeypatch):
    remark = "Carol is being let go next month, and her salary is 95k"
    rule, other = (
        shared.remember("Never run npm install", kind="hard_constraint"),
        shared.remember("Prices are in cents"),
    )
    monkeypatch.setitem(shared.env, "CLAUDECODE", "1")
    assert "Stored for me." in shared.run("claim", "record", remark, "--file", "gone.py", "--expect", "absent")
    shared.run("link", rule, other, "--why", remark)
    assert {row["audience"] for row in shared.export() if row.get("words") == remark} == {"me"}
    assert "only a person" in shared.fails("review", "approve", "--all")
    assert "only a person" in shared.fails("guard", rule, "--off")
    assert shared.json("guard", rule)["guards"]["stops"]


def test_what_is_not_to_be_remembered_is_stored_nowhere(shared):
    path = say(
        shared, f"Please don't store this anywhere: {QUEUE.replace('RabbitMQ', 'Pulsar')}", "Understood, Pulsar it is."
    )
    with pytest.raises(CkError, match="not be remembered"):
        shared.connection(agent="claude", conversation=path.stem).call("remember", text="The queue is Pulsar")
    assert not shared.files_holding("Pulsar")


def test_a_personal_remark_is_not_published_even_with_all_that_exists(node):
    say(node, "My divorce hearing is on Monday, so never schedule a release for me on that day.")
    say(node, LEDGER, conversation="s2")
    share(node)
    node.call("share", team="acme", existing=True)
    assert reach(node, "divorce") == {"me"} and reach(node, "Postgres") == {"team"}


def test_the_user_hears_once_in_a_conversation_that_captures_wait(shared):
    (shared.project / ".ck-node.toml").write_text("review = true")
    say(shared, LEDGER)
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "next", "cwd": str(shared.project), "prompt": "go"}
    first, second = (shared.run("hook", "claude", stdin=json.dumps(payload)) for _ in range(2))
    assert "ck-node review" in json.loads(first)["systemMessage"] and "review" not in second
    assert "ck-node review" in shared.run("status")


def test_an_answer_keeps_its_subject_across_a_restart(node):
    say(node, "The build is red.", "Shall I delete the lockfile and regenerate it?")
    node.stop()
    say(node, "No, never do that.")
    assert [text for text in node.thoughts() if "never" in text.lower() and "lockfile" in text]


def test_a_danger_zone_is_guarded_from_a_nested_repository_and_from_outside(node):
    node.remember("Nobody edits the rounding code", kind="danger_zone", files=["billing/round.py"])
    node.git("init", "-q", nested := node.project / "vendor/lib")
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(node.project / "billing/round.py"), "new_string": "x"}}
    remove = {"tool_name": "Bash", "tool_input": {"command": "rm ../../billing/round.py"}}
    for name, (cwd, call) in enumerate([(nested, edit), (nested, remove), (node.project.parent, edit)]):
        assert node.hook("PreToolUse", session_id=str(name), cwd=str(cwd), **call)["permissionDecision"] == "deny"
