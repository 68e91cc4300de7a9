"""The page in headless Chromium, against real daemons."""

import json
import re
import time

import pytest

from ck_crdt.thoughts import thought_id
from ck_node import times
from machines import until

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

VIEWS = ("Search", "Timeline", "Topics", "Review", "Peers", "Usage")
DECISION = "We decided to store invoices in Postgres."
DIALOGUE = [f"The auditors called today. {DECISION}", "Understood."]
HOSTILE = '<img src=x onerror="document.title=1"></a><script>document.title=1</script>'
SPILLS = """() => [document.documentElement, ...document.querySelectorAll("main, aside")]
    .some((pane) => pane.scrollWidth > pane.clientWidth)"""


def settle(page):
    expect(page.locator(".view")).to_be_attached()
    expect(page.locator("[aria-busy]")).to_have_count(0)


def open_view(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page).to_have_title(f"{name} · ck-node")
    settle(page)


def test_search_read_pin_correct_and_forget_by_keyboard_alone(node, visit):
    node.call("capture", files=[str(node.transcript(DIALOGUE))])
    node.remember(DECISION, why="audits need transactions", audience="local")
    node.remember("Logos are drawn in green.")
    page = visit(node, start=(node.state / "ui.html").as_uri())
    story, keys = page.get_by_role("complementary"), page.keyboard
    settle(page)
    assert "token" not in page.url

    keys.press("/")
    keys.type("invoices postgres\n")
    first = page.locator(".row").first
    expect(first).to_contain_text(re.compile(f"{DECISION}.*#1.*words 100%"))
    for key in ("ArrowDown", "Tab", "Enter"):
        keys.press(key)
    expect(first.get_by_role("cell", name="Graph", exact=True)).to_be_visible()
    keys.press("Shift+Tab")
    keys.press("Enter")
    expect(story.locator("blockquote").first).to_contain_text("The auditors called today.")
    expect(story.locator(".history")).to_contain_text("said it in a conversation")
    expect(story.locator(".graph")).to_contain_text("audits need transactions")
    assert node.call("why", thought=thought_id(DECISION).hex(), use=False)["uses"] == 0

    keys.press("p")
    expect(story.get_by_role("button", name="Unpin")).to_be_visible()
    keys.press("c")
    keys.press("ControlOrMeta+a")
    keys.type("Invoices are stored in Marblebase.")
    keys.press("Tab")
    keys.press("Enter")
    expect(story.locator(".statement")).to_have_text("Invoices are stored in Marblebase.")
    expect(story.locator(".graph a.ended")).to_contain_text(DECISION)
    thoughts = node.thoughts()
    assert not thoughts[DECISION]["current"] and thoughts["Invoices are stored in Marblebase."]["pinned"]

    keys.press("f")
    keys.press("Enter")  # the first button is Cancel
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert "Invoices are stored in Marblebase." in node.thoughts()
    for key in ("f", "Tab", "Enter"):
        keys.press(key)
    expect(page.get_by_role("status")).to_have_text("Forgotten.")
    assert not node.files_holding("Marblebase")


def test_hostile_text_stays_text_in_every_view_at_any_width(encoder_cached, node, visit):
    wide = f"{HOSTILE} \u202egnp.exe " + "W" * 3000
    node.load([{"text": text, "author": HOSTILE, "conversation": HOSTILE} for text in (wide, f"{HOSTILE} again")])
    one, two = (thought_id(text).hex() for text in (wide, f"{HOSTILE} again"))
    node.call("link", source=one, target=two, relation="contradicts", why=HOSTILE)
    page = visit(node, f"&thought={one}", viewport={"width": 360, "height": 700}, color_scheme="dark")
    expect(page.locator(".statement")).to_contain_text(f"{HOSTILE} \\u202egnp.exe")
    expect(page.locator(".graph a")).to_contain_text(HOSTILE)
    assert not page.evaluate(SPILLS)
    for name in VIEWS:
        open_view(page, name)
        if name not in ("Peers", "Usage"):
            expect(page.locator(".row").first).to_contain_text(HOSTILE)
        expect(page.locator("#panes :is(img, script, .error)")).to_have_count(0)
        assert not page.evaluate(SPILLS), name

    def brightness():
        return int(re.search(r"\d+", page.evaluate("() => getComputedStyle(document.body).backgroundColor"))[0])

    assert brightness() < 60
    page.get_by_role("button", name="Theme").click()
    assert brightness() > 200


def test_the_timeline_slides_back_and_the_plots_add_up(node, visit):
    ago = [times.iso(time.time() - days * 86_400) for days in range(61)]
    node.load([{"text": f"Note {days}.", "at": ago[days]} for days in range(1, 61)])
    node.remember("The note is withdrawn.", replaces=[thought_id("Note 60.").hex()], audience="local")
    usage = {"input_tokens": 1200, "output_tokens": 34}
    message = {"id": "m1", "role": "assistant", "content": [], "usage": usage}
    record = {"type": "assistant", "uuid": "u1", "sessionId": "t", "cwd": str(node.project), "timestamp": ago[0]}
    path = node.transcript(["Hello."], conversation="t")
    path.write_text(path.read_text() + json.dumps(record | {"message": message}) + "\n")
    node.call("capture", files=[str(path)])

    page = visit(node, "&view=timeline")
    expect(page.locator(".row")).to_have_count(50)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".row")).to_have_count(60)
    page.get_by_role("slider").press("Home")
    expect(page.locator(".row")).to_have_text([re.compile("Note 60.*no longer stands")])
    page.reload()
    expect(page.locator(".row")).to_have_count(1)

    open_view(page, "Usage")
    expect(page.get_by_role("img", name="Thoughts so far")).to_have_accessible_name(re.compile("60 hot.* 1 replaced"))
    expect(page.get_by_role("img", name="Tokens per day")).to_have_accessible_name(
        re.compile("1,200 input.* 34 output")
    )

    open_view(page, "Search")
    page.get_by_role("link", name="The note is withdrawn.").click()
    page.get_by_role("button", name="Correct").click()
    page.get_by_label("Text").fill("The note is void.")
    page.get_by_role("button", name="Replace").click()
    expect(page.locator(".statement")).to_have_text("The note is void.")
    assert node.thoughts()["The note is void."]["statements"][0]["audience"] == "local"

    page.get_by_role("button", name="Archive").click()
    expect(page.get_by_role("button", name="Unarchive")).to_be_visible()
    page.locator(".history").get_by_role("link", name="The note is withdrawn.").click()
    page.get_by_role("button", name="Restore").click()
    expect(page.locator(".row > a").first).to_have_text("The note is withdrawn.")


def test_a_team_reviews_settles_and_is_seen_from_a_node_with_no_checkout(node, machine, visit):
    relay = machine("relay", init=False, person="ops")
    node.call("team_create", name="billing")
    relay.call("join", token=node.call("invite", team="billing")["token"])
    node.call("share", team="billing")
    (node.project / ".ck-node.toml").write_text("review = true\n")
    assert node.call("capture", files=[str(node.transcript(DIALOGUE, conversation="r"))])["thoughts"] == 1
    node.load([{"text": "Indent with tabs."}, {"text": "Indent with spaces."}])
    tabs, spaces = (thought_id(f"Indent with {what}.").hex() for what in ("tabs", "spaces"))
    node.call("link", source=tabs, target=spaces, relation="contradicts")

    page = visit(node, "&view=review")
    expect(page.locator("nav .count")).to_have_text("2")
    page.locator(".row", has_text="spaces").get_by_role("button", name="Keep this").click()
    expect(page.locator("nav .count")).to_have_text("1")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Nothing awaits review.")).to_be_visible()

    project = relay.connection(project=node.call("status")["project"])
    until(lambda: project.call("status")["thoughts"] == {"hot": 3, "cold": 0, "current": 2})
    theirs = visit(relay)
    expect(theirs.locator(".row > a")).to_have_text(["Indent with spaces.", DECISION])
    theirs.get_by_label("Project").select_option(label="global")
    expect(theirs.get_by_text("No thoughts here")).to_be_visible()

    open_view(page, "Peers")
    expect(page.locator(".peer")).to_contain_text(re.compile("relay.*online"))
    relay.stop()
    expect(page.locator(".peer")).to_contain_text("offline")
    assert not (relay.state / "ui.html").exists()
    open_view(theirs, "Peers")
    expect(theirs.locator("#trouble")).to_contain_text("The daemon does not answer")


def test_without_the_token_the_page_is_locked(node, visit):
    page = visit(node, start=node.call("ui")["url"].partition("#")[0])
    expect(page.get_by_text("This page is locked")).to_be_visible()


def test_a_correction_stays_as_private_as_the_thought_and_a_claim_has_none(node, visit):
    kept = node.remember("The walrus contract ends in May.", audience="me")
    claim = node.call("claim_record", text="There is no lock file.", file="lock", expect="absent")["id"]
    page = visit(node, f"&thought={kept}")
    page.get_by_role("button", name="Correct").click()
    page.get_by_role("textbox", name="Text").fill("The walrus contract ends in June.")
    page.get_by_role("button", name="Replace").click()
    until(lambda: "The walrus contract ends in June." in node.thoughts())
    node.call("team_create", name="acme")
    assert [one["id"] for one in node.call("share", team="acme", existing=True)["thoughts"]] == [claim]

    page = visit(node, f"&thought={claim}")
    expect(page.get_by_role("button", name="Archive")).to_be_visible()
    expect(page.get_by_role("button", name="Correct")).to_have_count(0)
