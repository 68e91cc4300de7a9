"""Records, the tree, journals, and what forgetting takes out of them."""

import re
from pathlib import Path

from agents.talking import over_stdio
from conversations.working import Work, handoffs
from machines import until


def test_a_conversation_records_itself(node):
    (node.project / "export.py").write_text("")
    node.git("add", "."), node.git("commit", "-m", "Begin")
    (node.project / "export.py").write_text("rows = []\n")
    work = Work(node)
    work.hook("SessionStart")
    assert [one["id"] for one in node.call("log")["conversations"]] == [work.id]

    work.asks("hi").says("Hello.").asks("Can you look at why the export is slow?").edits("export.py").runs("ls")
    work.runs("make lint", failed=True).runs("make lint").runs("pytest tests/test_csv.py", failed=True)
    work.runs("REGION=frankfurt PORT=8123 npm run dev").capture().capture(again=True)
    work.call("remember", text="Rows fit in memory", kind="assumption", risk="it swaps", verify="count them")
    work.call("checkpoint", tasks={"Stream rows": "open", "Get a dump": "blocked", "Profile it": "done"})

    record = node.json("log", "--conversation", work.id[:8])
    assert record["focus"] == "Can you look at why the export is slow?" and record["edited"] == ["export.py"]
    assert record["failed"] == [{"command": "pytest tests/test_csv.py", "test": True}]
    started = "REGION=$REGION PORT=$PORT npm run dev"
    assert record["run"] == {"commands": [started], "ports": [8123], "variables": ["REGION", "PORT"]}
    assert [task["state"] for task in record["tasks"]] == ["open", "blocked", "done"]
    assert "Rows fit in memory (risk: it swaps) (verify: count them)" in node.run("log", "--conversation", work.id)
    assert not node.files_holding("frankfurt")

    (journal,) = Path(node.run("path").strip()).iterdir()
    lines, commit = journal.read_text().splitlines(), node.git("rev-parse", "--short=12", "HEAD")
    (hit,) = [line for line in lines if "test_csv" in line]
    assert re.fullmatch(rf"[\d-]+T[\d:]+Z failed_test main@{commit}\+dirty pytest tests/test_csv.py", hit)
    assert any(f"assumption main@{commit}+dirty Rows fit in memory" in line for line in lines)
    assert "Stream rows" in Path(node.call("path")["digest"]).read_text()


def test_conversations_form_a_tree_that_can_be_searched(node):
    first = Work(node).asks("Can you look at the checkout page?").edits("checkout.py").capture()
    fork = first.fork().runs("npm test", failed=True).capture()
    other = Work(node).asks("What does the search page do?").says("It searches.").capture()
    rows = node.json("tree")["conversations"]
    assert [(row["id"], row["depth"], row["relation"]) for row in rows] == [
        (first.id, 0, ""),
        (fork.id, 1, "fork"),
        (other.id, 0, ""),
    ]
    assert [row["id"] for row in node.json("log", "checkout.py", "--kind", "edit")["conversations"]] == [first.id]
    assert [row["id"] for row in node.call("log", query="pages search")["conversations"]] == [other.id]
    assert node.call("log", limit=2)["more"] and "is no kind" in node.fails("log", "--kind", "gossip")

    async def scenario(tools):
        answer = await tools("session_log", view="tree", kind="failure")
        assert f"\n- {first.id}" in answer and f"\n  - {fork.id}" in answer and "npm test" in answer
        assert other.id not in answer
        tasks = [{"text": "Add paging", "status": "blocked"}, "Sort by price"]
        await tools("checkpoint", summary="Search works", focus="Search", tasks=tasks)
        state = await tools("get_session_state")
        assert "Focus: Search" in state and "Tasks blocked: Add paging" in state and "Tasks open: Sort by" in state

    over_stdio(node, scenario)


def test_a_subagent_stands_under_its_parent_whose_handoff_has_its_edits(node):
    parent, helper = Work(node).asks("Can you split the cart module?").capture(), Work(node).edits("lines.py")
    marked = f'"isSidechain": true, "agentId": "7", "sessionId": "{parent.id}"'
    helper.path.write_text(helper.path.read_text().replace(f'"sessionId": "{helper.id}"', marked))
    helper.capture()
    rows = node.call("log", tree=True)["conversations"]
    assert [(row["id"], row["relation"]) for row in rows] == [(parent.id, ""), ("agent-7", "subagent")]
    assert "Edited: lines.py" in parent.call("checkpoint")["text"]


def test_forget_reaches_the_journal_the_focus_and_every_handoff(node):
    said = "The vendor is called Zanzibarco"
    work = Work(node).asks(f"{said}, so could you have a look at the invoices?").edits("invoices.py")
    work.runs(f"git commit -m '{said}'").capture()
    work.call("checkpoint", summary=f"{said}; nearly done")
    work.call("checkpoint", summary=f"Done. {said}.", focus="Invoices")
    thought = work.call("remember", text=said, kind="fact")["id"]
    assert "Zanzibarco" in Path(work.record()["journal"]).read_text()

    for other in [thought, *(text["id"] for text in node.call("show")["thoughts"] if "Zanzibarco" in text["text"])]:
        if node.attempt("why", other).returncode == 0:
            node.call("forget", thought=other)
    assert not node.files_holding("Zanzibarco") and "Zanzibarco" not in str(node.export())
    record = work.capture(again=True).record()
    assert "Zanzibarco" not in str(record) and (record["focus"], record["edited"]) == ("Invoices", ["invoices.py"])


def test_forgetting_a_conversation_or_resetting_leaves_nothing_of_it(node):
    work = Work(node).asks("Can you look at the quokka page?").edits("quokka.py").capture()
    work.call("checkpoint", summary="The quokka page loads")
    node.run("forget", "--conversation", work.id[:8])
    assert not node.files_holding("quokka") and not handoffs(node)
    assert "quokka" not in str(work.capture(again=True).record())

    Work(node).asks("Can you look at the wombat page?").edits("wombat.py").capture().record()
    assert node.files_holding("wombat")
    node.call("reset")
    assert not node.files_holding("wombat") and not node.call("log")["conversations"]


def test_without_evidence_no_dialogue_is_kept(node):
    earlier = Work(node).asks("Can you look at the numbat page?").edits("a.py").capture()
    assert "numbat" in earlier.record()["focus"]
    (node.project / ".ck-node.toml").write_text("evidence = false\n")
    work = Work(node).asks("Can you look at the dingo page?").edits("b.py")
    work.hook("SessionEnd")
    until(lambda: handoffs(node))
    assert work.record()["edited"] == ["b.py"] and not node.files_holding("dingo")
    node.call("gc")
    assert earlier.record()["focus"] == ""


def test_the_hook_of_a_subagent_captures_its_own_transcript_under_its_parent(node):
    parent, helper = Work(node), Work(node).says("The quokka importer reads one file at a time.").edits("lines.py")
    marked = f'"isSidechain": true, "agentId": "8", "sessionId": "{parent.id}"'
    helper.path.write_text(helper.path.read_text().replace(f'"sessionId": "{helper.id}"', marked))
    parent.hook("SubagentStop", agent_id="8", agent_type="Explore", agent_transcript_path=str(helper.path))
    until(lambda: len(node.call("log", kinds=["edit"])["conversations"]) == 2)
    assert node.call("conversation", id="agent-8")["parent"] == parent.id and node.recall("quokka importer")


def test_a_resumed_conversation_stands_under_the_one_that_it_goes_on_from(node):
    first, second = Work(node).asks("Can you look at the cart?").edits("cart.py").capture(), Work(node)
    second.path.write_text(first.path.read_text())
    record = second.edits("tax.py").capture().record()
    assert (record["parent"], record["relation"], record["edited"]) == (first.id, "resume", ["tax.py"])


def test_a_checkpoint_keeps_a_local_task_local(node):
    task = node.remember("Rotate the office door code", kind="task", audience="local")
    handoff = node.call("checkpoint", summary="Waiting", tasks={task: "blocked"})["id"]
    shown = node.call("why", thought=task)
    assert (shown["audience"], shown["details"]["state"]) == ("local", "blocked")
    assert not node.call("why", thought=handoff)["details"]
