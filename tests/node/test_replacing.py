"""Who ends whose statements, in which direction, and taking a bad capture back."""

import time

MYSQL, POSTGRES, DYNAMO = (f"The orders are kept in {name}" for name in ("MySQL", "Postgres", "DynamoDB"))
TASK, DONE = "Add retries to the invoice exporter", "I added retries to the invoice exporter."


def test_an_agents_remark_never_ends_what_the_user_said(member, overhear, judging):
    ana = member("ana")
    judging(ana, "replaces", (MYSQL, POSTGRES))
    overhear(ana, MYSQL, days_ago=3)
    overhear(ana, POSTGRES, days_ago=2, by_user=False)
    assert ana.texts() == {MYSQL, POSTGRES} and len(ana.call("conflicts")["conflicts"]) == 1


def test_nor_does_it_when_the_users_words_are_captured_later(member, overhear, judging):
    ana = member("ana")
    judging(ana, "replaces", (MYSQL, POSTGRES))
    overhear(ana, MYSQL, days_ago=5)
    overhear(ana, MYSQL, days_ago=1, by_user=False)
    overhear(ana, POSTGRES, days_ago=3)
    assert POSTGRES in ana.texts() and len(ana.call("conflicts")["conflicts"]) == 1


def test_an_old_choice_sets_no_later_ones_in_conflict(member, overhear, judging):
    ana = member("ana")
    judging(ana, "replaces", (MYSQL, POSTGRES), (MYSQL, DYNAMO))
    overhear(ana, POSTGRES, days_ago=2)
    overhear(ana, DYNAMO, days_ago=1)
    overhear(ana, MYSQL, days_ago=9)
    assert ana.texts() == {POSTGRES, DYNAMO} and ana.call("conflicts")["conflicts"] == []


def test_what_is_remembered_now_is_newer_than_what_a_fast_clock_wrote(member, overhear, judging):
    ana = member("ana")
    judging(ana, "replaces", (MYSQL, POSTGRES))
    overhear(ana, MYSQL, days_ago=-365)
    ana.remember(POSTGRES)
    assert ana.texts() == {POSTGRES}


def test_replacing_one_thought_twice_is_a_conflict(member, judging):
    ana = member("ana")
    judging(ana, "unrelated")
    old = ana.remember(MYSQL)
    ana.remember(POSTGRES, replaces=[old])
    ana.remember(DYNAMO, replaces=[old])
    (conflict,) = ana.call("conflicts")["conflicts"]
    assert {one["text"] for one in conflict} == {POSTGRES, DYNAMO}


def test_a_task_closes_when_it_is_done_and_reopens_with_a_forgotten_conversation(member, capture):
    ana = member("ana")
    ana.remember(TASK, kind="task")
    capture(ana, ["Go on.", DONE], "before", at=time.time() - 86_400)
    assert TASK in ana.texts()
    capture(ana, ["Please go on.", DONE], "after")
    assert TASK not in ana.texts()
    ana.call("forget", conversation="after")
    assert TASK in ana.texts()


def test_forgetting_a_conversation_takes_back_its_return_to_an_old_choice(member, overhear, judging):
    ana = member("ana")
    judging(ana, "replaces", (MYSQL, POSTGRES))
    old = overhear(ana, MYSQL, days_ago=3, conversation="first")
    overhear(ana, POSTGRES, days_ago=2, conversation="second")
    overhear(ana, MYSQL, days_ago=1, conversation="bad", reasons=[("because", "it was misheard")])
    assert ana.texts() == {MYSQL}
    assert [one["id"] for one in ana.call("forget", conversation="bad")["unreached"]] == [old]
    assert ana.texts() == {POSTGRES} and ana.call("why", thought=old)["reasons"] == []
    assert ana.call("forget", conversation="first")["forgotten"] == [old]
