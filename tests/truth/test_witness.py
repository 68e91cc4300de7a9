"""What a thought names is checked against the checkout."""

import json
import time

import pytest

from ck_node.claims import manifests, names
from ck_node.store import Record
from machines import until

DAY = 86_400
CART = "".join(f"def line_{n}():\n    return {n}\n" for n in range(20))
CODE = {
    "src/cart.py": CART,
    "src/retry.py": "def with_backoff(budget=40):\n    pass\n",
    "src/tax.py": "def round_tax():\n    pass\nclass VatTable:  # from GitHub\n    pass\n",
    "src/config.py": "DEFAULT_PAGE_SIZE = 50\nMAX_RETRIES = 3\nTIMEOUT = 30\n",
    "package.json": json.dumps({"dependencies": {"dayjs": "^1.11", "react": "^17.0.2", "redis": "4"}}),
}
LATER = {
    "src/cart.py": None,
    "src/basket.py": CART,
    "src/retry.py": None,
    "src/tax.py": "def round_money():\n    pass\n",
    "src/config.py": "DEFAULT_PAGE_SIZE = 100\nMAX_RETRIES = 3\nTIMEOUT = 60\n",
    "package.json": json.dumps({"dependencies": {"react": "^18.2.0", "ioredis": "5"}}),
}
STALE = {
    "Note: failed calls are repeated by src/retry.py!": ["src/retry.py"],
    "Note: round_tax() rounds half to even!": ["round_tax"],
    "Note: the rates are kept in VatTable!": ["VatTable"],
    "We use dayjs for dates!": ["dayjs"],
    "The shop is built on React 17!": ["react 17"],
    "The page size is 50!": ["page size = 50"],
}
RENAMED = "Note: baskets are kept in cart.py!"
TRUE = [
    RENAMED,
    "Note: MAX_RETRIES is 3!",
    "Sessions live in Redis!",
    "Reviews happen on GitHub!",
    "Marketing has a budget of 40 a week!",
    "Refunds will go into src/refunds.py!",
    "Never import src/retry.py!",
    "Tried with_backoff() for the mailer, and it sent twice!",
    "We delete round_tax() and keep one rounding!",
    "Dates are plain ISO strings, not dayjs objects!",
    "Always leave TIMEOUT at 30!",
]


def assert_only_the_stale_are_withheld(ana):
    block = ana.block()
    assert [text for text in [*STALE, *TRUE] if text in block] == TRUE
    assert f"cart.py is now src/basket.py] {RENAMED}" in block
    assert {text: ana.why(text)["missing"] for text in ana.doubts()} == STALE
    assert ana.current() == {*STALE, *TRUE}


def test_what_the_code_has_lost_is_withheld_until_it_is_back_or_overruled(ana):
    ana.commit(CODE)
    for text in [*STALE, *TRUE]:
        ana.say(text)
    block = ana.block()
    assert all(text in block for text in STALE) and not ana.doubts()
    ana.commit(LATER)
    until(lambda: len(ana.doubts()) == len(STALE))
    assert_only_the_stale_are_withheld(ana)
    first, second, third, *_ = STALE
    assert f"src/retry.py (commit {ana.git('rev-parse', 'HEAD')[:8]})" in ana.doubts()[first]
    assert ana.call("recall", query="round_tax", evidence=False)["hits"][0]["stale"]

    assert ana.call("undo", thought=ana.id(first))["undone"] == "staleness"
    ana.say(second)
    ana.restart()
    assert first in ana.block() and second in ana.block() and third not in ana.block()
    ana.git("revert", "--no-edit", "HEAD")
    assert third in ana.block() and not ana.doubts()


def test_old_conversations_are_read_against_the_code_of_their_day(ana):
    now = time.time()
    ana.commit({"README.md": "Shop"}, at=now - 90 * DAY)
    ana.commit(CODE, at=now - 60 * DAY + 3600)
    ana.commit(LATER, at=now - 5 * DAY)
    for days, text in enumerate([*STALE, *TRUE]):
        ana.say(text, at=now - (60 if days < 2 else 10) * DAY)
    ana.block()
    assert {text: ana.why(text)["missing"] for text in ana.doubts()} == STALE
    assert ana.why(RENAMED)["labels"] == ["cart.py is now src/basket.py"]


def test_what_only_another_branch_or_no_commit_had_has_not_gone(ana):
    ana.commit({".gitignore": ".env\n"})
    ana.git("checkout", "-qb", "tax")
    ana.commit(CODE)
    (ana.root / ".env").touch()
    texts = ["Note: round_tax() is in src/tax.py!", "Note: the keys are in .env!"]
    for text in texts:
        ana.say(text)
    ana.block()
    ana.git("checkout", "-q", "main")
    (ana.root / ".env").unlink()
    assert all(text in ana.block() for text in texts) and not ana.doubts()


def test_a_hook_does_not_tell_what_has_gone_since_the_last_survey(ana):
    ana.commit(CODE)
    ana.say(text := next(iter(STALE)))
    assert text in ana.block()
    ana.node.staleness.worker.stop()
    ana.commit(LATER)
    assert text not in "".join(ana.node.briefing.block(ana.node.projects.at(ana.root), "", ""))


def test_forgetting_a_thought_takes_the_names_that_were_kept_of_it(ana):
    ana.commit(CODE)
    ana.say(text := next(iter(STALE)))
    ana.commit(LATER)
    ana.block(), ana.call("undo", thought=ana.id(text))
    tables = [ana.node.store.table(name) for name in ("sightings", "overruled doubts")]
    assert all(list(table.items()) for table in tables)
    ana.call("forget", thought=ana.id(text))
    assert not any(list(table.items()) for table in tables)


@pytest.mark.parametrize(
    "text, watched",
    [
        ("Tokens are parsed in auth.py because we don't trust the proxy", True),
        ("Don't parse tokens by hand, use auth.py", True),
        ("auth.py is dead code, remove it", False),
        ("Tokens are parsed in jwt.py instead of auth.py", False),
        ("The parser moved from auth.py to jwt.py", False),
        ("auth.py must not be imported", False),
        ("不要再用 auth.py", False),
        ("auth.py は使わない", False),
    ],
)
def test_a_name_is_watched_only_where_the_thought_relies_on_it(text, watched):
    assert ("fauth.py" in names.names_of(Record(text=text, kind="fact"), stated=False)) == watched


@pytest.mark.parametrize(
    "file, text, declared",
    [
        ("pyproject.toml", '[project]\nname="a"\ndependencies=["Fast_API[all]>=0.110"]', {"fast-api": "0.110"}),
        ("pyproject.toml", '[tool.poetry.group.dev.dependencies]\nruff={version="^0.4"}', {"ruff": "0.4"}),
        ("Cargo.toml", '[package]\nname="a"\n[dependencies]\ntokio="1.3"', {"tokio": "1.3"}),
        ("requirements-dev.txt", "\ufeff# tools\r\nruff==0.4\r\n-e .\r\n", {"ruff": "0.4"}),
        ("go.mod", "module a/b\ngo 1.22\nrequire (\n\tgithub.com/go-chi/chi/v5 v5.0.1\n)", {"chi": "5.0.1"}),
        ("package.json", '{"dependencies": {\n<<<<<<< HEAD', None),
    ],
)
def test_manifests(file, text, declared):
    assert manifests.declared(file, text.encode()) == declared
