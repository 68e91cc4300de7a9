import shutil

import pytest

from federation.cluster import Member, found_team

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """Two teammates, in this process, whose captures all wait for review. Each test keeps to thoughts of its own."""
    root = tmp_path_factory.mktemp("team")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(root))
        ana, ben = (Member(root / name, name, name, review=True) for name in ("ana", "ben"))
        found_team(ana, ben)
        yield ana, ben
        ana.stop()
        ben.stop()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=QUIET)
        playwright.expect.set_options(timeout=30_000)  # only ends a hang
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a machine's page. A script error, a breach of the policy or a request to elsewhere fails the test."""
    contexts, faults = [], []

    def open_page(machine, fragment="", start=None, **options):
        url = machine.call("ui")["url"]
        origin = url.partition("#")[0]
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on(
            "console",
            lambda said: said.type == "error" and "Failed to load" not in said.text and faults.append(said.text),
        )
        page.on("request", lambda asked: asked.url.startswith((origin, "file:")) or faults.append(asked.url))
        page.goto(start or url + fragment, wait_until="commit")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
