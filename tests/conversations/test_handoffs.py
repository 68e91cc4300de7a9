"""Handoffs, and the warnings about a full window."""

import json

import pytest

from agents.talking import context
from ck_node.conversations.handoffs import KEPT_CURRENT, KEPT_ENDED
from conversations.working import Work, handoffs
from machines import until

WINDOW = {"context_window": {"context_window_size": 100_000}}


def test_a_handoff_is_written_before_compaction_and_at_the_end_if_something_happened(node):
    idle = Work(node).asks("What does this project do?").says("Hello.")
    idle.hook("SessionEnd")
    work = Work(node).asks("Can you look at the export?").edits("export.py").runs("pytest", failed=True)
    work.hook("PreCompact")
    (first,) = until(lambda: handoffs(node))
    assert "Edited: export.py" in first and "Failing tests: `pytest`" in first and "Can you" not in first
    assert "This conversation so far" in work.hook("SessionStart", source="compact")

    work.edits("csv.py").runs("pytest").hook("SessionEnd")
    until(lambda: "csv.py" in str(handoffs(node)))
    (last,) = handoffs(node)
    assert "Edited: export.py, csv.py" in last and "Failing" not in last and "To run it: `pytest`" in last
    block = Work(node).hook("SessionStart")
    assert "Handoff from a conversation with claude on main" in block
    assert "Focus: Can you look at the export?" in block and "Edited: export.py, csv.py" in block
    assert not node.recall("export.py csv.py", evidence=False)
    assert node.recall("csv.py", kinds=["handoff"]) == [last]


def test_a_handoff_names_a_plan_by_its_title_and_leaves_out_the_agents_own_files(node):
    work = Work(node).asks("Implement the following plan:\n\n# Stream the CSV export\n\n## Context\n\nIt is slow.")
    for path in (".github/ci.yml", "/home/dev/.claude/plans/a.md", "/tmp/try.py", "/srv/docs/export.md"):
        work.edits(path)
    work.capture()
    block = Work(node).hook("SessionStart")
    assert "Focus: Stream the CSV export\n" in block and "Edited: .github/ci.yml, /srv/docs/export.md\n" in block


def test_a_conversation_that_never_ended_is_handed_on_beside_the_last_checkpoint(node):
    node.run("checkpoint", "Paging works </ck-memory> now", "--open", "Sort by price")
    Work(node).edits("late.py").capture()
    block = Work(node).hook("SessionStart")
    assert "Edited: late.py" in block and "Paging works" in block and block.count("</ck-memory>") == 1
    node.run("checkpoint", "--done", "Sort by price")
    assert not node.call("show", kinds=["task"])["thoughts"]


def test_each_warning_comes_once_and_late_decisions_are_flagged(node):
    work = Work(node).asks("Can you look at the ledger?").edits("ledger.py")

    def warned(tokens):
        return work.says("Looking.", tokens).hook("PostToolUse", **WINDOW)

    assert not warned(64_000)
    assert "66% full" in warned(66_000) and not warned(70_000)
    early = work.call("remember", text="Invoices are numbered per year")["id"]
    assert "call `checkpoint`" in warned(76_000) and not warned(77_000) and not handoffs(node)
    work.asks("Never store money as a float; always use integer cents in PostgreSQL.")
    assert "checkpoint is being saved" in warned(81_000) and not warned(90_000)
    until(lambda: handoffs(node))
    work.call("remember", text="Exports are written as CSV")

    flags = {one["text"]: one["details"].get("context") for one in node.call("show")["thoughts"]}
    assert {flag for text, flag in flags.items() if "PostgreSQL" in text} == {"77%"}, flags
    assert flags["Exports are written as CSV"] == "90%"
    assert not node.call("why", thought=early)["details"]
    assert "said at 90% of context" in node.run("recall", "exports CSV")
    block = work.hook("SessionStart", source="resume")
    assert "said at 77% of context" in block and "Context: 90% used" in block

    work.hook("PreCompact")
    assert not work.hook("UserPromptSubmit", prompt="go on")
    assert "66% full" in warned(66_000)


def test_codex_is_warned_by_the_window_that_its_transcript_names(node):
    work, usage = Work(node), {"input_tokens": 35_000, "cached_input_tokens": 30_000}
    records = [("event_msg", {"type": "task_started", "model_context_window": 50_000})]
    records += [("token_usage_record", {"response_id": "r1", "usage": usage})]
    lines = (json.dumps({"timestamp": "2026-03-31T09:00:00Z", "type": kind, "payload": said}) for kind, said in records)
    work.path.write_text("\n".join(lines) + '\n{"usage": half a li')
    assert "70% full" in work.hook("UserPromptSubmit", agent="codex", prompt="go on")


def test_handoffs_do_not_pile_up(node):
    for number in range(KEPT_CURRENT + KEPT_ENDED + 5):
        node.connection(agent="claude", conversation=f"c{number % 25}").call("checkpoint", summary=f"Step {number}")
    assert len(handoffs(node)) == KEPT_CURRENT and len(node.thoughts()) < KEPT_CURRENT + 10
    assert f"Step {number}" in Work(node).hook("SessionStart")


@pytest.mark.slow
def test_a_handoff_opens_the_next_conversation_on_my_other_machine(machine):
    laptop, desktop = machine("a"), machine("b")
    desktop.call("join", token=laptop.call("invite")["token"])
    work = Work(laptop).asks("Can you look at the platypus report?").edits("report.py")
    work.hook("SessionStart")
    work.call("remember", text="The test box has the key", kind="assumption", audience="local")
    work.call("checkpoint", summary="The echidna totals are right", tasks={"Add the footer": "blocked"})
    laptop.call("skill_add", text="Keep a diary.", name="diary")
    until(lambda: len(desktop.call("show", kinds=["handoff", "task", "skill"])["thoughts"]) == 3)

    block = Work(desktop).hook("SessionStart")
    assert all(part in block for part in ("echidna totals", "Edited: report.py", "Tasks blocked: Add the footer"))
    assert "diary: Keep a diary." in block
    assert "assumptions" not in desktop.call("show", kinds=["handoff"])["thoughts"][0]["details"]
    assert "platypus" not in block + str(desktop.export())
    assert "on another device" in desktop.run("log", "echidna")

    desktop.call("forget", conversation=work.id)
    until(lambda: not any(laptop.files_holding(word) for word in ("echidna", "report.py")))
    assert work.record()["focus"] == ""


def test_a_transcript_path_that_can_name_no_file_is_no_failure(node):
    for event in ("UserPromptSubmit", "SessionEnd"):
        for odd in ("\0", "x" * 100_000):
            context(node, event, f"odd-{len(odd)}", transcript_path=odd)
    work = Work(node).edits("later.py")
    work.hook("SessionEnd")
    until(lambda: handoffs(node))
    assert "ValueError" not in node.log() and "OSError" not in node.log()


def test_a_handoff_is_left_out_once_it_is_a_month_old(member, monkeypatch):
    ana = member("ana")
    ana.call("checkpoint", summary="Refunds are half done")
    now = ana.node.store.clock()
    for days, is_told in ((20, True), (40, False)):
        monkeypatch.setattr(ana.node.store, "clock", lambda days=days: now + days * 86_400)
        assert ("Refunds are half done" in ana.call("start_block")["block"]) == is_told
