"""Putting memory right in the page, in headless Chromium."""

import json
import re

import pytest

from machines import until
from viewer.tending import capture, edit, hook, in_conflict, story, waiting

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

BROKEN_WORDS = """() => [...document.querySelectorAll(".tile")].flatMap((tile) => {
    const texts = document.createTreeWalker(tile, NodeFilter.SHOW_TEXT), broken = [];
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\w+/g)) {
        const range = new Range();
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1) broken.push(word[0]);
    }
    return broken;
})"""


def press(page, keys):
    """Each key once the page has caught up, as a person would."""
    for key in keys:
        expect(page.locator("[aria-busy], .acting")).to_have_count(0)
        page.keyboard.press(key)


@pytest.mark.slow
def test_the_inbox_is_worked_by_keyboard_in_bulk_and_with_undo(team, visit):
    ana, ben = team
    said = [
        f"We decided to {what}."
        for what in ("store invoices in Postgres", "render charts with D3", "deploy the API with Helm")
    ]
    for text in said:
        capture(ana, text)
    page = visit(ana, "&view=review")
    rows, badge, notice = page.locator(".row > a"), page.locator("nav .count"), page.get_by_role("status")
    expect(rows).to_have_text(said[::-1])

    press(page, "jxjxn")
    expect(rows).to_have_text(said[:1])
    expect(badge).to_have_text("1")
    assert waiting(ana) == {said[0]}
    press(page, "u")
    expect(rows).to_have_count(3)

    press(page, "y")
    expect(notice).to_contain_text("Going to acme")
    page.keyboard.press("u")
    expect(notice).to_contain_text("Not sent")
    assert len(waiting(ana)) == 3

    press(page, "kky")  # the next verdict sends it, and the focus has moved on to the next row
    expect(rows).to_have_count(2)
    press(page, "w")
    expect(rows).to_have_text(said[:1])
    ben.learns(said[2])
    press(page, "y")
    expect(page.get_by_text("Nothing awaits review")).to_be_visible()
    page.goto("about:blank")  # which sends it too
    ben.learns(said[0])
    assert said[1] not in ana.texts() | ben.texts()


@pytest.mark.slow
def test_settling_says_what_stays_private_and_follows_a_teammate(team, visit):
    ana, ben = team
    theirs = ben.remember("Indent with tabs.", kind="document", why="screen readers")
    in_conflict(ana, ana.remember("Indent with spaces.", kind="document"), theirs)
    page = visit(ana, "&view=review")
    badge, aside = page.locator("nav .count"), page.get_by_role("complementary")
    expect(badge).to_have_text("1")
    until(lambda: ben.call("conflicts")["conflicts"])
    ben.call("keep", thought=theirs)
    expect(page.get_by_text("Nothing awaits review")).to_be_visible()
    expect(badge).to_have_text("")

    mine = capture(ana, text := "We decided to format all code with Prettier.")
    in_conflict(ana, mine, theirs)
    expect(badge).to_have_text("2")
    page.locator(".pair .row", has_text=text).get_by_role("button", name="Keep this").click()
    expect(page.get_by_role("status")).to_contain_text("still private, so acme keeps the other side until you approve")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_have_text("Undone.")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    page.locator(".pair .row", has_text="tabs").get_by_role("link").click()
    page.locator(".pair .row", has_text="tabs").get_by_role("button", name="Keep this").click()
    expect(aside.locator(".byline").first).to_contain_text(re.compile("ben.*settled by ana"))
    expect(aside.locator(".facts")).to_have_text("becausescreen readers")


def test_a_waiting_capture_is_corrected_kept_private_and_brought_back(team, visit):
    ana, _ = team
    page = visit(ana, f"&thought={capture(ana, 'We decided to send mail through Postmark.')}")
    aside = page.get_by_role("complementary")
    expect(aside).to_contain_text("waits for acme")
    expect(aside.locator(".facts")).to_have_text("")
    for field, value in (
        ("Text", text := "Mail goes through Postmark."),
        ("Because", "it is cheap"),
        ("Because", "it is fast"),
    ):
        page.get_by_role("button", name="Correct").click()
        page.get_by_role("textbox", name=field).fill(value)
        page.get_by_role("button", name="Replace").click()
        expect(aside.locator(".statement" if field == "Text" else ".facts dd")).to_have_text(value)
    expect(aside).to_contain_text("waits for acme")
    expect(aside.locator("blockquote")).to_contain_text("We decided to send mail")
    page.get_by_role("button", name="Keep private").click()
    page.get_by_role("button", name="Back to review").click()
    expect(aside).to_contain_text("waits for acme")
    assert text in waiting(ana)

    aside.locator(".history").get_by_role("link").click()
    page.get_by_role("button", name="Restore").click()
    expect(aside.locator(".history")).to_contain_text(re.compile(f"Restored.*Replaced byundone{text}"))


def test_forget_promises_nothing_for_a_teammates_thought(team, visit):
    ana, ben = team
    hers = ana.remember("The fax machine stays.", kind="document")
    ben.learns("The fax machine stays.")
    page = visit(ben, f"&thought={hers}")
    page.get_by_role("button", name="Forget").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("only ana or an admin can forget this")
    expect(dialog.get_by_role("button")).to_have_text(["Cancel", "Archive"])
    dialog.get_by_role("button", name="Archive").click()
    until(lambda: story(ben, hers)["archived"])


def test_dialogue_is_searched_only_when_asked_and_comes_after_the_thoughts(team, visit):
    ana, _ = team
    capture(ana, "We decided to keep the walrus photos in Flickr.", "Walrus photos? Let me look.")
    page = visit(ana, "&q=walrus+photos")
    expect(page.locator(".row .kind")).to_have_text(["decision"])
    page.get_by_label("Dialogue too").check()
    expect(page.locator(".row .kind").nth(1)).to_have_text("dialogue")
    expect(page.locator(".row .kind").first).to_have_text("decision")


@pytest.mark.slow
def test_each_line_that_was_told_is_put_right_with_one_action(member, visit):
    ana = member("ana")
    texts = ["Never log card numbers.", "Never round half down.", "Never mail on Sundays."]
    for text in texts:
        ana.remember(text, kind="hard_constraint")
    page = visit(ana, "&view=told")
    expect(page.get_by_text("No agent has been told anything")).to_be_visible()
    hook(ana, "SessionStart", "s1")
    ana.remember("The rounding in tax.py is fragile.", kind="danger_zone", files=["tax.py"])
    edit(ana, "s1", "tax.py")
    expect(page.locator(".stopped")).to_contain_text(re.compile("StoppedEdit tax.py.*is fragile"))
    verdicts = {"Wrong": "archived", "Stale": "no longer current", "Not here": "no longer told at the start"}
    for text, (button, outcome) in zip(texts, verdicts.items(), strict=True):
        (row := page.locator(".row", has_text=text)).get_by_role("button", name=button).click()
        expect(row).to_contain_text(outcome)
    assert "Never" not in hook(ana, "SessionStart", "s2")
    press(page, "uuu")
    expect(page.locator(".row .badge")).to_have_count(0)
    assert hook(ana, "SessionStart", "s3").count("Never") == 3


@pytest.mark.slow
def test_archiving_in_a_long_timeline_keeps_the_place(member, visit):
    ana = member("ana")
    notes = ({"text": f"Note {n}.", "at": f"2026-03-01T10:{59 - n // 60}:{59 - n % 60:02}Z"} for n in range(160))
    (path := ana.clone / "notes.jsonl").write_text("".join(json.dumps(note) + "\n" for note in notes))
    ana.call("import", file=str(path))
    page = visit(ana, "&view=timeline")
    expect(page.get_by_role("slider")).to_be_visible()  # its plot moves the list down
    for shown in (100, 150):
        page.get_by_role("button", name="Show more").click()
        expect(page.locator(".row")).to_have_count(shown)
    page.get_by_role("link", name="Note 120.").click()
    expect(page.locator(".statement")).to_have_text("Note 120.")
    before = page.get_by_role("link", name="Note 119.").bounding_box()
    press(page, "a")
    expect(page.locator("main").get_by_role("link", name="Note 120.")).to_have_count(0)
    expect(page.locator(".row")).to_have_count(150)
    press(page, "j")
    expect(page.get_by_role("link", name="Note 121.")).to_be_focused()
    assert page.get_by_role("link", name="Note 119.").bounding_box() == before


@pytest.mark.slow
def test_a_topic_lists_all_its_thoughts_and_keeps_its_place(encoder_cached, node, visit):
    words = ["internationalisation", "authentication", "serialisation", "containerisation", "observability"]
    rows = [{"text": f"Invoice tax rounding was checked, try {n}."} for n in range(45)]
    rows += [{"text": f"{word} {word}s_configuration {n}"} for word in words for n in range(2)]
    node.load([row | {"at": "2024-01-01", "kind": "hard_constraint"} for row in rows])
    page = visit(node, "&view=topics")
    tiles, listed = page.locator(".tile"), page.locator(".row")
    expect(tiles.first).to_contain_text("years ago")
    size, names = (
        int(re.search(r"(\d+) thoughts", tiles.first.inner_text())[1]),
        page.locator(".tile b").all_text_contents(),
    )
    assert size > 20
    page.get_by_role("button", name="Show more").click()
    if size > 40:
        expect(listed).to_have_count(40)
        page.get_by_role("button", name="Show more").click()
    expect(listed).to_have_count(size)
    listed.first.get_by_role("link").click()
    page.get_by_role("button", name="Archive").click()
    expect(listed).to_have_count(size - 1)
    expect(page.locator(".tile b")).to_have_text(names)
    assert page.evaluate(BROKEN_WORDS) == [] and "0.00" not in page.locator("#panes").inner_text()
