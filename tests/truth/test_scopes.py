"""What is said of one part of a project holds there."""

import itertools
import json

import pytest

from ck_crdt.thoughts import Statement
from ck_node.memory import scopes

NEVER, ALWAYS = "Never use axios in this package!", "Always use axios in this package!"
FILES = {f"packages/{name}/{file}": "{}" for name in ("web", "api") for file in ("package.json", "src/a.ts")}


@pytest.fixture
def root(tmp_path):
    for name in [*FILES, "package.json", "tests/unit/a.ts", "legacy/a.ts"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


@pytest.mark.parametrize(
    "text, folder, began, details",
    [
        ("No axios in this package", "packages/web/src", "", {"scope": "packages/web"}),
        ("We don't use classes here", "packages/web", "", {"scope": "packages/web"}),
        ("Files in this folder are generated", "packages/web/src", "", {"scope": "packages/web/src"}),
        ("这个包不要用 axios", "packages/web", "", {"scope": "packages/web"}),
        ("In packages/api, always use axios", "", "", {"scope": "packages/api"}),
        ("packages/api: errors are JSON", "packages/web", "", {"scope": "packages/api"}),
        ("Use axios in the api package", "", "", {"scope": "packages/api"}),
        ("Don't use hooks under `legacy/`.", "", "", {"scope": "legacy"}),
        ("Use fetch in packages/web and ky in packages/api", "", "", {"scope": "packages/web, packages/api"}),
        ("Never force push", "packages/web", "packages/web", {"said_in": "packages/web"}),
        ("Never force push", "packages/web", "", {}),
        ("No axios in this package", "", "", {}),
        ("No axios in this package", "tests/unit", "", {}),
        ("No axios here or anywhere else", "packages/web", "packages/web", {}),
        ("Only use axios in packages/api", "", "", {}),
        ("Tests go in tests/unit", "", "", {}),
        ("Always use the helpers in tests/unit", "", "", {}),
        ("Never hardcode URLs, use constants in packages/api", "", "", {}),
        ("Never use eval in legacy code", "", "", {}),
        ("Never use axios in packages/gone", "", "", {}),
    ],
)
def test_only_plain_words_give_a_scope(root, text, folder, began, details):
    assert scopes.details_for(text, root, str(root / folder), str(root / began)) == details


@pytest.mark.parametrize(
    "newer, older, reaches",
    [
        ((), ("web",), True),
        (("web",), ("web/src/a.ts",), True),
        (("web/**",), ("web",), True),
        (("config.py",), (), True),
        (("web",), (), False),
        (("web",), ("webhooks",), False),
        (("web/a.ts",), ("api/a.ts",), False),
        (("**/*.py",), ("**/*.ts",), False),
        (("web/**/*.ts",), ("web/**",), False),
    ],
)
def test_a_statement_ends_only_what_it_covers(newer, older, reaches):
    assert scopes.reaches(Statement(b"1", "New", files=newer), Statement(b"2", "Old", files=older)) == reaches


def test_each_package_keeps_and_is_told_its_own_rule(ana, judging):
    judging(ana, "replaces", (NEVER, ALWAYS))
    ana.commit(FILES)
    ana.say(NEVER, folder="packages/web"), ana.say(ALWAYS, folder="packages/api/src")
    assert ana.current() == {NEVER, ALWAYS} and not ana.call("conflicts")["conflicts"]
    assert NEVER in ana.block("packages/web/src") and ALWAYS not in ana.block("packages/web/src")
    assert f"in packages/web] {NEVER}" in ana.block() and f"in packages/api] {ALWAYS}" in ana.block()
    ana.say(ALWAYS, folder="packages/web")
    assert ana.current() == {ALWAYS} and ALWAYS in ana.block("packages/web")


def test_a_narrower_rule_is_an_exception_to_a_wider_one(ana, judging):
    judging(ana, "replaces", ("Never use axios!", ALWAYS))
    ana.commit(FILES)
    ana.say("Never use axios!"), ana.say(ALWAYS, folder="packages/api")
    assert "except in packages/api] Never use axios!" in ana.block()
    ana.call("archive", thought=ana.id(ALWAYS))
    assert "just now] Never use axios!" in ana.block()


def test_a_rule_stops_calls_only_in_its_scope_and_outside_its_exceptions(ana, judging):
    calls = itertools.count()

    def stops(file="", command="", folder=""):
        edit = {"file_path": str(ana.root / file), "old_string": "{}", "new_string": "import axios from 'axios'"}
        call = (
            {"tool_name": "Edit", "tool_input": edit}
            if file
            else {"tool_name": "Bash", "tool_input": {"command": command}}
        )
        call |= {"hook_event_name": "PreToolUse", "session_id": f"s{next(calls)}", "cwd": str(ana.root / folder)}
        return b'"deny"' in ana.node.hooks.answer("claude", json.dumps(call).encode())

    ana.commit(FILES)
    ana.say(NEVER, folder="packages/web")
    assert stops("packages/web/src/a.ts") and stops(command="npm install axios", folder="packages/web")
    assert not stops("packages/api/src/a.ts") and not stops(command="cd packages/api && npm install axios")

    ana.call("archive", thought=ana.id(NEVER))
    judging(ana, "replaces", ("Never use axios!", "Always use axios!"))
    ana.say("Never use axios!", folder="packages/web"), ana.say("Always use axios!", folder="packages/api")
    assert stops("packages/web/src/a.ts") and stops("tools/a.ts") and not stops("packages/api/src/a.ts")


def test_given_files_and_a_rules_globs_are_a_scope_that_a_correction_keeps(ana):
    ana.commit(FILES | {"packages/api/AGENTS.md": "- Never return stack traces to clients.\n"})
    ana.call("import", file=str(ana.root / "packages/api/AGENTS.md"))
    ana.call("remember", text="Components are functions", files=["packages/web"])
    ana.say(NEVER, folder="packages/web")
    ana.call("correct", thought=ana.id(NEVER), text="Never use axios or ky in this package")
    web, api = ana.block("packages/web"), ana.block("packages/api")
    assert "Components" in web and "or ky" in web and "stack traces" not in web
    assert "Components" not in api and "or ky" not in api and "stack traces" in api
