"""What the digest weighs, whose words its lines hold, and what follows when it stands in for the daemon."""

import io
import json
import socket

import pytest

from ck_node.agents import lines
from ck_node.daemon.server import Server
from ck_node.delivery.digests import CENTRAL_WEIGHT, Digests
from ck_retrieval.topics import Topic
from federation.cluster import found_team
from machines import until


def test_the_thought_at_the_centre_of_a_topic_weighs_more(member):
    ana, topics = member("ana"), []
    central = ana.remember("Invoices are numbered per year.")
    latest = ana.remember("Thumbnails are resized at night.")
    digests, project = Digests(ana.store, ana.node.projects, lambda _: topics), ana.node.projects.at(ana.clone)

    def weights():
        return {note.shown["id"]: note.weight for note in digests.of(project).notes}

    before = weights()
    topics.append(Topic("invoices", 1, (ana.store.catalog.numbers()[0],)))
    assert weights() == pytest.approx({central: before[central] * CENTRAL_WEIGHT, latest: before[latest]}, rel=1e-3)
    assert list(weights()) == [central, latest]


def test_a_teammates_reason_in_my_line_has_their_name(member):
    ana, ben = member("ana"), member("ben")
    found_team(ana, ben)
    rule = ana.remember("Never push to main.", kind="hard_constraint", why="releases are cut from it")
    ben.learns("Never push to main.")
    other = ben.remember("Lunch is at noon.")
    ben.call("link", source=rule, target=other, relation="because", why="every branch is to be deleted")
    block = until(lambda: "deleted" in (found := ana.call("start_block")["block"]) and found)
    said = "Never push to main. (because: releases are cut from it) (ben adds, because: every branch is to be deleted)"
    assert f"ana, just now] {said}" in block


def test_a_borrowed_name_is_shown_with_the_one_who_signed():
    assert lines.who({"author": "ana", "signer": "ben", "by_user": False}) == "ana's agent via ben"


def test_an_answer_that_came_too_late_is_not_used_up(member):
    ana = member("ana")
    ana.remember("The tax tables are fragile.", kind="danger_zone", files=["tax.py"])
    ana.call("checkpoint", summary="Refunds are half done")
    ana.node.digest_files.write()
    server = Server(ana.node, None)

    def send(event, waits=True, **fields):
        payload = json.dumps({"hook_event_name": event, "session_id": "s1", "cwd": str(ana.clone)} | fields)
        ours, theirs = socket.socketpair()
        with ours, theirs:
            if not waits:
                ours.close()
            server._answer_hook("claude", io.BytesIO(payload.encode()), theirs)
            return waits and ours.recv(1 << 16).decode()

    send("SessionStart", waits=False)
    told = send("UserPromptSubmit", prompt="Go")
    assert "Refunds are half done" in told and "fragile" not in told  # the cached digest had that
    assert send("UserPromptSubmit", prompt="Go") == "ok 0\n"

    edit = {"tool_name": "Write", "tool_input": {"file_path": "tax.py"}}
    send("PreToolUse", waits=False, **edit)
    assert "deny" in send("PreToolUse", **edit) and "deny" not in send("PreToolUse", **edit)
