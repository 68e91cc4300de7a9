"""What follows what inside a node: the orders on which something depends."""

import inspect
import threading
import time

from ck_node.assembly.parts import Parts


def test_a_guard_answers_before_anything_counts_the_call(member):
    node = member("ana").node
    first, second = node.hooks.handlers["PreToolUse"][:2]
    assert (first, second) == (node.guards.on_tool, node.rereads.before)


def test_the_others_follow_what_forgetting_and_the_projects_make_of_a_write(member):
    node = member("ana").node
    assert node.store.before_write[0] == node.forgetter.erase
    assert node.store.after_write[:2] == [node.truth.after_write, node.projects.after_write]
    assert node.services[0] is node.salvager


def test_parts_subscribe_to_nothing_and_none_that_follows_writes_is_left_out(member):
    node = member("ana").node
    following = [part for part in vars(node).values() if inspect.ismethod(getattr(part, "after_write", None))]
    assert len(following) > 10 and all(part.after_write in node.store.after_write for part in following)
    home = type(node.home)(node.home.root.parent / "bare")
    home.create()
    bare = Parts(home, node.store.clock)
    try:
        assert not (bare.store.before_write or bare.store.after_write or bare.store.scrubbers or bare.hooks.handlers)
    finally:
        bare.store.close()


def test_a_recall_wakes_no_listener_of_writes(member):
    ana, heard = member("ana"), []
    ana.call("remember", text="The ledger is kept in PostgreSQL")
    ana.node.store.after_write = [*ana.node.store.after_write, lambda write: heard.append(write.only_use)]
    (hit,) = ana.call("recall", query="ledger PostgreSQL")["hits"]
    ana.node.recaller.settle()
    assert ana.call("why", thought=hit["id"])["heat"] > 1 and True not in heard


def test_a_scrub_under_way_waits_for_the_listeners_of_the_write_that_asks_for_it(member):
    """A scrubber that ran sooner would write its file from a cache that still holds the text."""
    store, events = (ana := member("ana")).node.store, []
    thought = ana.call("remember", text="The ledger is kept in PostgreSQL")["id"]
    scrubbing = threading.Thread(target=store.scrub)

    def slow_listener(write):
        if write.erased and not events:
            scrubbing.start()
            scrubbing.join(0.3)
            events.append("listened")

    store.after_write = [slow_listener, *store.after_write]
    store.scrubbers = [lambda: events.append("scrubbed"), *store.scrubbers]
    ana.call("forget", thought=thought)
    scrubbing.join()
    assert events[:2] == ["listened", "scrubbed"]


def test_a_scrub_under_way_tells_two_forgets_apart_on_a_coarse_clock(member, monkeypatch):
    store, rounds = (ana := member("ana")).node.store, []
    ana.node.forgetter.worker.stop()
    monkeypatch.setattr(time, "time_ns", lambda: 1)

    def ask():
        with store.writing() as write:
            write.needs_scrub = True

    store.scrubbers = [lambda: rounds.append(None if rounds else ask())]
    ask()
    store.scrub()
    assert len(rounds) == 2


def test_whoever_sees_a_new_version_sees_the_footings_that_go_with_it(member, overhear):
    """Or the start block would be ranked by the old ones, and kept under the new version."""
    node, seen = (ana := member("ana")).node, []
    thought, project = bytes.fromhex(overhear(ana, "The ledger is kept in PostgreSQL")), node.projects.at(ana.clone)
    assert not node.truth.footing(project, thought).vouched

    def reader(write):
        if any(entry.type == "mark" for entry in write.change.added):
            seen.append(node.truth.footing(project, thought).vouched)

    node.store.after_write.insert(node.store.after_write.index(node.projects.after_write) + 1, reader)
    ana.call("pin", thought=thought.hex())
    assert seen == [True]
