import hashlib
import json
import subprocess

import pytest

from ck_node.machine.errors import CkError
from machines import COMMAND


def test_a_thought_is_named_by_its_normalised_text(node):
    stored = node.json("remember", "  Cafe\u0301 orders\r\ngo through the queue \n")
    assert stored["id"] == hashlib.sha256("Café orders\ngo through the queue".encode()).hexdigest()
    assert node.remember("Café orders\ngo through the queue") == stored["id"]
    (thought,) = node.thoughts().values()
    assert len(thought["statements"]) == 2


def test_recall_gives_the_promised_fields(node):
    stored = node.remember("Exports go through a queue", why="the request timed out at 30 s", files=["app/export.py"])
    (hit,) = node.json("recall", "exports queue")["hits"]
    assert hit.keys() >= {"id", "text", "kind", "author", "at", "score", "cold", "evidence", "refs"}
    assert (hit["id"], hit["kind"], hit["author"], hit["cold"]) == (stored, "decision", "ana", False)
    assert node.recall("request timed out") == ["Exports go through a queue"]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Call getUserName before rendering the header", "getUserName"),
        ("The parser lives in src/core/lexer.rs", "src/core/lexer.rs"),
        ("It fails with error: E0502 cannot borrow std::vec", "error: E0502"),
        ("订单导出必须通过消息队列处理", "消息队列"),
    ],
)
def test_identifiers_paths_errors_and_cjk_are_found(node, text, query):
    node.load([{"text": text}, {"text": "Invoices are rendered as PDF"}])
    assert node.recall(query)[0] == text


def test_meaning_finds_what_words_cannot_and_the_unknown_finds_nothing(encoder_cached, node):
    node.load([{"text": "We store customer orders in a Postgres database"}, {"text": "Logos must be SVG files"}])
    assert node.recall("where are purchases of clients saved, which SQL server?")[0].startswith("We store")
    assert node.recall("best hiking trails in Patagonia") == []


def test_filters(node):
    node.load(
        [
            {
                "text": "Cache pages for an hour",
                "author": "bo",
                "at": "2026-01-05T00:00:00Z",
                "files": ["web/cache.py"],
            },
            {"text": "Never cache pages of signed-in users", "kind": "hard_constraint", "at": "2026-03-05T00:00:00Z"},
        ]
    )
    old, rule = "Cache pages for an hour", "Never cache pages of signed-in users"
    assert node.recall("cache pages", kinds=["hard_constraint"]) == [rule]
    assert node.recall("cache pages", author="BO") == node.recall("cache pages", file="cache.py") == [old]
    assert node.recall("cache pages", since="2026-02-01") == [rule]
    assert node.recall("cache pages", until="2026-02-01") == node.recall("cache pages", as_of="2026-02-01") == [old]
    node.git("checkout", "-q", "-b", "edge")
    node.remember("The CDN may cache pages of the blog", kind="fact")
    assert node.recall("cache pages", branch="edge") == ["The CDN may cache pages of the blog"]


def test_replacing_going_back_undoing_and_the_past(node):
    mysql = node.remember("Orders live in MySQL")
    then = node.thoughts()["Orders live in MySQL"]["at"]
    postgres = node.remember("Orders live in Postgres", replaces=[mysql[:8]])
    assert node.recall("orders live") == ["Orders live in Postgres"]
    assert node.recall("orders live", as_of=then) == ["Orders live in MySQL"]
    assert [other["id"] for other in node.call("why", thought=postgres)["replaces"]] == [mysql]

    assert node.json("undo", mysql[:6])["undone"] == "replacement"
    assert len(node.recall("orders live")) == 2
    node.remember("Orders live in Postgres", replaces=[mysql])
    node.remember("Orders live in MySQL", replaces=[postgres])
    assert node.recall("orders live") == ["Orders live in MySQL"]
    assert len(node.recall("orders live", past=True)) == 2


def test_as_of_a_commit(node):
    node.load(
        [{"text": "Builds use make", "at": "2020-01-01T00:00:00Z"}, {"text": "Builds use ninja", "at": "2099-01-01"}]
    )
    node.git("commit", "-q", "--allow-empty", "-m", "first")
    assert [one["text"] for one in node.json("show", "--as-of", "HEAD")["thoughts"]] == ["Builds use make"]
    assert "neither a date nor a commit" in node.fails("show", "--as-of", "last tuesday")


def test_archive_pin_link_and_the_chain_of_reasons(node):
    texts = "Exports use a queue", "Big exports time out", "The proxy cuts off at 30 s"
    node.load([{"text": text} for text in texts])
    queue, slow, proxy = (node.thoughts()[text]["id"] for text in texts)
    node.run("link", queue, slow, "--relation", "because")
    node.call("link", source=slow, target=proxy, relation="because", why="seen in the logs")
    chain = node.json("why", "exports use a queue")["chain"]
    assert [(link["thought"]["id"], link["depth"]) for link in chain] == [(slow, 0), (proxy, 1)]
    assert "seen in the logs" in node.run("why", queue)

    node.call("archive", thought=queue)
    assert "Exports use a queue" not in node.recall("exports queue")
    assert "filtered out" in node.call("recall", query="exports queue", missed=queue)["missed"]
    node.call("undo", thought=queue)
    before = node.call("recall", query="exports", explain=True)["hits"][-1]
    node.call("pin", thought=before["id"])
    after = {hit["id"]: hit for hit in node.call("recall", query="exports", explain=True)["hits"]}
    assert after[before["id"]]["score"] > before["score"]


def test_a_conflict_is_shown_until_it_is_settled(node):
    node.load([{"text": "Indent with tabs"}, {"text": "Indent with spaces"}])
    tabs, spaces = (node.thoughts()[f"Indent with {what}"]["id"] for what in ("tabs", "spaces"))
    node.call("link", source=tabs, target=spaces, relation="contradicts")
    assert "CONFLICT" in node.run("recall", "indent")
    assert len(node.json("conflicts")["conflicts"]) == 1
    node.run("conflicts", "keep", spaces[:8])
    assert (node.recall("indent"), node.call("conflicts")["conflicts"]) == (["Indent with spaces"], [])


def test_a_thought_says_when_part_of_it_is_more_private(node):
    thought = node.remember("Deploys go out on Tuesdays")
    assert not node.call("why", thought=thought)["partly_private"]
    node.remember("Deploys go out on Tuesdays", why="I am away on Mondays", audience="local")
    assert node.call("why", thought=thought)["partly_private"]


def test_the_global_project_is_read_everywhere(machine):
    a = machine()
    a.run("remember", "Sign every commit", "--global")
    assert [hit["global"] for hit in a.json("recall", "sign commit", cwd=a.root)["hits"]] == [True]
    assert a.thoughts() == {}


def test_secrets_are_redacted_in_every_field(node):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    node.remember(f"CI logs in with {secret}", why=f"{secret} has write access", risk=secret, files=[f"x/{secret}"])
    node.load([{"text": f"Deploys use {secret} too", "author": secret, "ref": secret, "conversation": secret}])
    node.call("capture", files=[str(node.transcript([f"Never paste {secret} into a ticket.", "Understood."]))])
    assert secret not in json.dumps(node.export())
    assert node.files_holding(secret) == []


def test_stored_text_cannot_control_the_terminal(node):
    node.remember("Banner \x1b]0;owned\x07\x1b[2J is \u202eshown")
    for words in (("recall", "banner"), ("show",), ("why", "banner"), ("export", "--format", "markdown")):
        printed = node.run(*words)
        assert "Banner" in printed and not {"\x1b", "\x07", "\u202e"} & set(printed)


@pytest.mark.parametrize(
    ("operation", "arguments", "cause"),
    [
        ("remember", {"text": " \n"}, "empty"),
        ("remember", {"text": "x" * 20_000}, "longer than"),
        ("remember", {"text": "a", "kind": "opinion"}, "no kind"),
        ("remember", {"text": "a", "replaces": ["0123abcd"]}, "no thought"),
        ("remember", {"text": 5}, "must be str"),
        ("recall", {"query": "a", "k": 0}, "k must"),
        ("recall", {"query": "a", "colour": 1}, "colour"),
        ("pin", {"thought": "zz"}, "no id"),
        ("capture", {"files": ["missing.jsonl"]}, "missing.jsonl"),
        ("share", {"team": "acme"}, "no team"),
        ("levitate", {}, "no operation"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(node, operation, arguments, cause):
    with pytest.raises(CkError, match=cause):
        node.call(operation, **arguments)
    assert node.export() == []


def test_windows_text_on_stdin_reads_as_a_clean_file_does(node):
    env = node.env | {"PYTHONIOENCODING": "utf-8:strict"}
    subprocess.run([*COMMAND, "remember", "-"], input=b"Caf\xe9 orders wait", cwd=node.project, env=env, check=True)
    assert list(node.thoughts()) == ["Café orders wait"]


def test_only_a_secret_is_reported_as_redacted_also_in_a_reason(node):
    assert not node.call("remember", text="Logs are in /home/ben/logs")["redacted"]
    assert node.call("remember", text="Tests use staging", why="the staging password is hunter2Zx9")["redacted"]
