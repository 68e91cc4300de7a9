"""How long each view of the page takes in headless Chromium, at 1,000 thoughts and at 100,000."""

import json
import random
import shutil
import socket
import statistics
from datetime import date, timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright
from stores import PROJECT, Text, fill, open_store, serving

from ck_crdt import drafts
from ck_crdt.entries import ME, Draft, Space
from ck_crdt.thoughts import Reason, Replacement, thought_id
from ck_node.machine import system
from ck_node.machine.home import Home

SIZES = (1000, 100_000)
DAYS, STEPS = 500, 100
HUB_REASONS, CONFLICTS, REPLACED_ONE_IN = 200, 50, 20
CONVERSATIONS = 200  # that were told a start block: as many as the log keeps
ROUNDS = 5
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
# The time from a change of address to the frame after the last answer is drawn.
TIMED = """async (fragment) => {
    const began = performance.now();
    await new Promise((done) => { addEventListener("hashchange", done, { once: true }); location.hash = fragment; });
    do await new Promise(requestAnimationFrame); while (document.querySelector("[aria-busy]"));
    await new Promise(requestAnimationFrame);
    if (document.querySelector(".error")) throw new Error(document.querySelector(".error").textContent);
    return performance.now() - began;
}"""


def build(root: Path, text: Text, size: int) -> bytes:
    """Thoughts spread over DAYS, some replaced and some in conflict. Returns the one that has many reasons."""
    ids = list(map(thought_id, text.thoughts(0, size)[0]))
    if not (root / "built").exists():
        store, choose = open_store(root, text), random.Random(0)
        for step in range(STEPS):
            fill(store, text, step * size // STEPS, size // STEPS, age=(STEPS - 1 - step) * DAYS / STEPS * 86_400)
        links = [(ids[-1], other, "because") for other in choose.sample(ids[:-1], HUB_REASONS)]
        links += [(ids[n], ids[n + 2], "contradicts") for n in range(1, size, size // CONFLICTS)]
        written = [Draft(Space(PROJECT, ME), Reason(choose.randbytes(16), *link)) for link in links]
        for old, new in zip(ids[::REPLACED_ONE_IN], ids[REPLACED_ONE_IN - 1 :: REPLACED_ONE_IN], strict=True):
            standing = store.thought([PROJECT], old).standing
            ending = Replacement(choose.randbytes(16), old, (), new, standing[0].body.at + 86_400)
            written += drafts.ending(ending, standing, [ME])
        store.write(written)
        store.close()
        (root / "built").touch()
    return ids[-1]


def start(root: Path, conversation: int) -> None:
    payload = {"hook_event_name": "SessionStart", "session_id": f"talk-{conversation}", "cwd": str(root / "shop")}
    with system.connect(Home(root / "state")) as connection, connection.makefile("rb") as reply:
        connection.sendall(f"hook claude\n{json.dumps(payload)}".encode())
        connection.shutdown(socket.SHUT_WR)
        reply.read()


def measure(work: Path, text: Text) -> dict[int, dict[str, int]]:
    """Median milliseconds, by size and view."""
    figures = {}
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for size in SIZES:
            hub = build(root := work / f"page-{size}", text, size)
            with serving(root) as connection:
                connection.call("gc")
                for conversation in range(CONVERSATIONS):
                    start(root, conversation)
                assert connection.call("told_list", limit=1, after=CONVERSATIONS - 1)["conversations"]
                page = browser.new_page()
                page.goto(connection.call("ui")["url"] + "&view=peers")
                page.wait_for_selector(".figures")
                taken: dict[str, list[float]] = {}
                for question in text.questions[:ROUNDS]:
                    views = {
                        "search": f"q={question}",
                        "thought": f"q={question}&thought={hub.hex()}",
                        "timeline": "view=timeline",
                        "as of": f"view=timeline&as_of={date.today() - timedelta(days=DAYS * 0.8)}",
                    } | {view: f"view={view}" for view in ("topics", "review", "told", "usage")}
                    for name, fragment in views.items():
                        taken.setdefault(name, []).append(page.evaluate(TIMED, fragment))
                figures[size] = {name: round(statistics.median(times)) for name, times in taken.items()}
                page.close()
    return figures
