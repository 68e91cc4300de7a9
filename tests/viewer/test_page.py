"""The page in headless Chromium, against real daemons."""

import json
import re
import time

import pytest

from ck_crdt.thoughts import thought_id
from ck_node.machine import times
from machines import until

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

VIEWS = ("Search", "Timeline", "Topics", "Review", "Told", "Peers", "Usage")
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
    settle(page)  # or the hits may be those of a part of the query, and about to be replaced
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
    expect(page.get_by_role("dialog")).to_be_visible()
    keys.press("Enter")  # the first button is Cancel
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert "Invoices are stored in Marblebase." in node.thoughts()
    keys.press("f")
    expect(page.get_by_role("dialog")).to_be_visible()
    keys.press("Tab")
    keys.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Forgotten.")
    assert not node.files_holding("Marblebase")


def test_a_key_works_in_the_instant_that_a_dialog_closes(node, visit):
    page = visit(node, f"&thought={node.remember('Logos are drawn in green.')}")
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.evaluate("""() => {
        document.querySelector("dialog").close();  // it leaves the page only with its `close` event, in a later task
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "?", bubbles: true }));
    }""")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()


def test_a_click_is_not_lost_to_a_refresh_between_press_and_release(node, visit):
    page = visit(node, f"&thought={node.remember('Logos are drawn in green.')}")
    expect(page.locator(".graph, .history").first).to_be_visible()
    page.get_by_role("button", name="Pin").hover()
    page.mouse.down()
    with page.expect_response("**/api/why") as why, page.expect_response("**/api/neighbours") as neighbours:
        page.evaluate("() => dispatchEvent(new Event('changed'))")
    why.value.finished(), neighbours.value.finished()
    expect(page.locator("main [aria-busy]")).to_have_count(0)
    page.mouse.up()
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()


@pytest.mark.slow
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
        if name not in ("Told", "Peers", "Usage"):
            expect(page.locator(".row").first).to_contain_text(HOSTILE)
        expect(page.locator("#panes :is(img, script, .error)")).to_have_count(0)
        assert not page.evaluate(SPILLS), name

    def brightness():
        return int(re.search(r"\d+", page.evaluate("() => getComputedStyle(document.body).backgroundColor"))[0])

    assert brightness() < 60
    page.get_by_role("button", name="Theme").click()
    assert brightness() > 200


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_team_reviews_settles_and_is_seen_from_a_node_with_no_checkout(node, machine, visit):
    relay = machine("relay", init=False, person="ops")
    node.call("team_create", name="billing")
    relay.call("join", token=node.call("invite", team="billing")["token"])
    node.call("share", team="billing")
    (node.project / ".ck-node.toml").write_text("review = true\n")
    dialogue = [f"The lawyers called today. {DECISION}", "Understood."]  # the daemon has forgotten DIALOGUE for good
    assert node.call("capture", files=[str(node.transcript(dialogue, conversation="r"))])["thoughts"] == 1
    node.load([{"text": "Indent with tabs."}, {"text": "Indent with spaces."}])
    tabs, spaces = (thought_id(f"Indent with {what}.").hex() for what in ("tabs", "spaces"))
    node.call("link", source=tabs, target=spaces, relation="contradicts")

    page = visit(node, "&view=review")
    expect(page.locator("nav .count")).to_have_text("2")
    page.locator(".row", has_text="spaces").get_by_role("button", name="Keep this").click()
    expect(page.locator("nav .count")).to_have_text("1")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Nothing awaits review")).to_be_visible()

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


@pytest.mark.slow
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


def correct(page, text, because=""):
    page.get_by_role("button", name="Correct").click()
    page.get_by_role("textbox", name="Text").fill(text)
    page.get_by_role("textbox", name="Because").fill(because)
    page.get_by_role("button", name="Replace").click()
    expect(page.locator(".statement")).to_have_text(text)


@pytest.mark.slow
def test_a_page_opened_before_share_sends_no_private_correction_to_the_team(node, visit):
    page = visit(node, f"&thought={node.remember('The otter licence ends in May.')}")
    expect(page.get_by_role("complementary")).to_contain_text("for me")
    node.call("team_create", name="otters")
    node.call("share", team="otters")
    correct(page, "The otter licence ends in June.", "the vendor is being sold")
    rows = [row for row in node.export() if row["type"] != "thought"]
    rows += node.thoughts()["The otter licence ends in June."]["statements"]
    assert [row["audience"] for row in rows] == ["me"] * 3


@pytest.mark.parametrize("name", ["Keep private", "Keep this"])
@pytest.mark.slow
def test_a_double_click_acts_on_one_row(node, visit, name):
    node.call("team_create", name=name)
    node.call("share", team=name)
    if name == "Keep private":
        (node.project / ".ck-node.toml").write_text("review = true\n")
        for said in (DECISION, "We decided to render charts with D3.", "We decided to deploy the API with Helm."):
            node.call("capture", files=[str(node.transcript([said, "Understood."], conversation=said[14:19]))])
    else:
        for what in ("Indent", "Align", "Pad"):
            sides = [f"{what} with tabs.", f"{what} with spaces."]
            node.load([{"text": side} for side in sides])
            source, target = (thought_id(side).hex() for side in sides)
            node.call("link", source=source, target=target, relation="contradicts")
    page = visit(node, "&view=review")
    waiting = page.locator("nav .count")
    expect(waiting).to_have_text("3")
    button = page.get_by_role("button", name=name, exact=True).first
    button.click()
    expect(waiting).to_have_text("2")
    # However slow the hand: the browser counts this as a second click, and the next row is under it by now.
    settle(page)
    button.hover()
    with page.expect_response(re.compile("/api/(?!revision)")) as first:
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        page.evaluate("() => dispatchEvent(new Event('changed'))")
    assert first.value.url.endswith("/inbox")
    assert len(node.call("review")["queue"] + node.call("conflicts")["conflicts"]) == 2
    settle(page)
    button.click()
    expect(waiting).to_have_text("1")


@pytest.mark.slow
def test_forget_takes_the_corrected_wordings_and_leaves_the_earlier_choice(node, visit):
    choice = node.remember("Backups go to tape.")
    page = visit(node, f"&thought={node.remember('Backups go to the Quokka vault.', replaces=[choice])}")
    correct(page, "Backups go to the Wombat vault.")
    correct(page, "Nightly backups go to the Wombat vault.")
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog")).to_contain_text("Backups go to the Quokka vault.")
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("status")).to_have_text("Forgotten.")
    assert list(node.thoughts()) == ["Backups go to tape."]
    assert not node.files_holding("Quokka") and not node.files_holding("Wombat")
