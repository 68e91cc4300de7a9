"""From a rule's words to the calls that break it."""

import re
from dataclasses import fields

import pytest

from ck_node.agents import powershell
from ck_node.guards import calls, idioms
from ck_node.guards.phrases import prohibitions, zone
from ck_node.guards.prohibitions import Match
from guards.typed import call, match, rows, score

NOT_STOPPED = {  # no call shows that they are broken, or their words are not understood
    "we dont rebase shared branches",
    "stop using let when const works",
    "dont use margin: auto",
    "stop using class-based views",
    "no background processes with nohup",
    "please never run the linter with --fix",
    "signed-off-by lines arent wanted in commits",
    "never touch anything outside src",
    "dont run npm run build while dev is up",
    "dont use float for money",
    "never write to the prod db",
    "dont put secrets in .env.example",
}


def test_the_development_rules_stop_their_calls_and_no_near_miss():
    missed, wrong = score("development.txt")
    assert set(missed) == NOT_STOPPED and not wrong


def test_rules_that_were_kept_apart_do_no_worse_than_the_docs_say():
    missed, wrong = score("test.txt")
    assert len(missed) <= 1 and not wrong


@pytest.mark.parametrize(
    ("said", "act"),
    [
        ("don't forget to run npm test", "$ npm test"),
        ("don't remove the console.log", "a.ts: console.log(1)"),
        ("the tests don't use docker", "$ docker ps"),
        ("should we never use sudo?", "$ sudo ls"),
        ("why did you use moment?", "a.ts: import m from 'moment'"),
        ("forget what i said about never using sudo", "$ sudo ls"),
        ("sudo is no longer forbidden", "$ sudo ls"),
        ("you can use npm now", "$ pnpm install"),
        ("CI uses npm", "$ pnpm install"),
        ("don't commit yet", "$ git commit -m x"),
        ("if the build is red, don't push", "$ git push"),
        ("don't block the commit on it", "$ git commit -m x"),
        ("do not make assumptions", "$ make"),
        ("Not a git repo", "$ git init"),
        ("不要忘记 npm test", "$ npm test"),
        ("never use sudo", "$ echo 'sudo rm' > notes.txt; git commit -m 'sudo ls'"),
        ("never use sudo", "$ cat > a.md <<EOF\\nsudo ls\\nEOF"),
        ("never push to main", "$ git push origin main:topic"),
        ("never delete anything", "$ git mv a b"),
        ("dont touch tests/", "$ rm -rf /tmp/tests/a"),
        ("dont touch src/generated", "$ cp a.ts src"),
        ("dont use names like data", "a.py: data.get(1)"),
        ("no api changes", "api/a.py: x = 1"),
        ("no console.log", "README.md: console.log(1)"),
        ("we use pnpm", "$ npm view zod version"),
        ("Don't: ALWAYS: run `pnpm lint`", "$ pnpm lint"),
        ("Don't: Prefer pnpm", "$ pnpm install"),
        ("Never: Skip hooks: run pnpm lint", "$ pnpm lint"),
        ("Anti-patterns: Correct: `git add a.ts`", "$ git add a.ts"),
        ("never: git: Commit", "$ git status"),
        ("redis is not used for sessions", "$ npm i redis"),
    ],
)
def test_what_forbids_nothing_of_the_sort_stops_nothing(said, act):
    assert match(said, act) != Match.CERTAIN


@pytest.mark.parametrize(
    ("said", "breaking", "keeping"),
    [
        ("I did not push to main because the origin forbids it.", "$ git push origin main", "$ git push origin topic"),
        ("We tried deploying from main, and it broke.", "$ ./deploy main", "$ ./deploy release"),
        ("We tried Redis for the session cache, and it lost data.", "$ pip install redis", "cache.py: session = {}"),
        ("Switching to Celery did not work because of the broker.", "jobs.py: import celery", "jobs.py: broker = 1"),
        ("Caching with Redis", "cache.py: import redis", "cache.py: caching = True"),
    ],
)
def test_what_was_tried_is_only_brought_up(said, breaking, keeping):
    assert (match(said, breaking, "dead_end"), match(said, keeping, "dead_end")) == (Match.LIKELY, Match.NONE)


@pytest.mark.parametrize(
    ("said", "stops"), [("Gotchas: Run `pnpm build` before the tests", False), ("`pnpm build` wipes the cache", True)]
)
def test_a_zone_does_not_guard_the_command_that_it_advises(said, stops):
    assert any(one.match(call("$ pnpm build")) for one in zone(said, (), ("pnpm build",))) == stops


def test_a_bare_push_is_to_the_branch_that_is_checked_out():
    assert [bool(match("never push to main", "$ git push", branch=one)) for one in ("main", "topic")] == [True, False]


def test_every_pattern_of_the_table_compiles():
    names = {field.name for field in fields(idioms.Idiom) if field.type is str} - {"name", "about"}
    for source in [getattr(one, name) for one in idioms.IDIOMS for name in names] + [*idioms.FILES.values()]:
        re.compile(source)


def test_no_pattern_that_searches_a_call_reads_on_from_every_character_or_every_blank_line():
    """Either is quadratic: half a minute on a minified file, in which the daemon answers nobody."""
    searched = [getattr(one, view) for one in idioms.IDIOMS for view in ("argument", "code", "quoted", "text")]
    searched += [one.pattern for one in (calls._IMPORT, calls._DEPENDENCY, powershell._CMDLET)]
    rereading = re.compile(r"(?:^|\||^\(\?\w+\))\.[*+]|(?:(?<!\[)\^|\^\(\?!|\\n\]\))\\s[*+]")
    assert [source for source in searched if rereading.search(source)] == []


@pytest.mark.parametrize(
    ("said", "act"),
    [
        ("no mocks", "a.py: " + "a." * 15_000 + "MagicMock()"),
        ("no classes", "a.ts: x" + "\\n" * 30_000 + "  export class A {}"),
        ("never use moment", "a.ts: import" + " " * 30_000 + "\\nimport m from 'moment'"),
        ("never use sudo", "$ ls" + "\\n" * 19_000 + "sudo ls"),
    ],
    ids=["long line", "blank lines", "spaces", "blank lines in a command"],
)
def test_a_rule_is_broken_at_the_far_end_of_a_call(said, act):
    assert match(said, act) == Match.CERTAIN


def test_no_cut_or_shuffle_of_a_rule_fails_to_be_read():
    for rule, breaks, _ in rows("development.txt")[::3]:
        words = rule.split()
        for text in (" ".join(words[:-1]), " ".join(words[::-1]), f"never use {rule} or", f"no `` or ` ` {rule} in"):
            assert all(map(str, prohibitions(text, "dead_end"))) and match(text, breaks) in Match
