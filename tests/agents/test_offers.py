"""Memory at the moment of need, and a start block that earns its place."""

import itertools
import json
import time

import pytest

from agents.talking import context
from ck_node.agents import lines
from ck_node.machine.times import iso
from ck_retrieval.offers.repeats import gist, gists, is_said
from machines import append_turns, until

KNOWN = {
    "crumbs": ("We dropped BreadcrumbList from the JSON-LD, since the site has only two levels.", "dead_end"),
    "rounding": ("billing/tax.py rounds each line before summing, as the auditors require.", "fact"),
    "folder": ("Everything in workers/queue/ must be safe to run twice.", "fact"),
    "tool": ("`prisma generate` has to run again after a branch switch, or the client is out of date.", "fact"),
    "error": ("Error: connect ECONNREFUSED on port 5432 at TCPConnectWrap.afterConnect", "fact"),
    "cause": ("ECONNREFUSED on port 5432 in the tests means that the postgres container has not started.", "fact"),
    "cache": ("Session caching in Redis lost carts on failover, so sessions stay in the database.", "dead_end"),
    "images": ("Thumbnails are resized by a nightly job.", "decision"),
}
FAILURE = "FAIL orders.test.ts\nError: connect ECONNREFUSED on port 5432\n    at TCPConnectWrap.afterConnect"


def brought(block):
    return {name for name, (text, _) in KNOWN.items() if text in block}


def test_each_moment_brings_what_bears_on_it_once_and_nothing_else(encoder_cached, node):
    node.load([{"text": text, "kind": kind, "at": iso(time.time() - 86_400)} for text, kind in KNOWN.values()])

    def tool(conversation, name, **given):
        return brought(context(node, "PreToolUse", conversation, tool_name=name, tool_input=given))

    def prompt(conversation, text):
        return brought(context(node, "UserPromptSubmit", conversation, prompt=text))

    assert prompt("a", "add breadcrumbs structured data") == {"crumbs"}
    assert prompt("a", "add breadcrumbs structured data") == set()
    assert prompt("b", "Fix the typo in the page footer") == prompt("b", "commit it") == set()
    assert prompt("c", f"why does this happen?\n{FAILURE}") == {"cause"}
    assert brought(context(node, "PostToolUseFailure", "d", tool_name="Bash", error=FAILURE)) == {"cause"}
    assert tool("e", "Read", file_path=str(node.project / "README.md")) == tool("e", "Bash", command="ls") == set()
    assert tool("e", "Read", file_path=str(node.project / "billing/tax.py")) == {"rounding"}
    assert tool("e", "Edit", file_path=str(node.project / "billing/tax.py"), old_string="1", new_string="2") == set()
    assert tool("f", "Bash", command="sed -n 1,40p workers/queue/mail.py") == {"folder"}
    assert tool("g", "Bash", command="cd api && npx prisma generate") == {"tool"}

    proposal = "I could speed up the cart by caching the sessions in Redis. Shall I?"
    context(node, "Stop", "h", last_assistant_message=proposal)
    assert until(lambda: prompt("h", "yes, do that")) == {"cache"}
    path = append_turns(node.root / "words.jsonl", node.project, ["Make the cart faster.", proposal])
    heard = {"transcript_path": str(path), "tool_name": "Bash", "tool_input": {"command": "ls"}}
    assert until(lambda: brought(context(node, "PreToolUse", "i", **heard))) == {"cache"}


def test_a_moment_is_known_however_it_is_wrapped(encoder_cached, node):
    linter = "golangci-lint runs out of memory here unless GOGC is 20."
    facts = [*KNOWN.values(), (linter, "fact")]
    node.load([{"text": text, "kind": kind, "at": iso(time.time() - 86_400)} for text, kind in facts])
    conversations = map(str, itertools.count())

    def shell(event, command, **more):
        return context(node, event, next(conversations), tool_name="Bash", tool_input={"command": command}, **more)

    script = "# " + "set the scene " * 60 + "\ncd api\nnpx prisma generate"
    assert brought(shell("PreToolUse", script)) == {"tool"}
    assert not shell("PreToolUse", "cat > notes.txt <<EOF\nprisma generate\nEOF")
    assert linter in shell("PreToolUse", "golangci-lint ./...")

    passing = "".join(f"PASS src/widgets/chart{n}.test.ts\n" for n in range(400))
    assert brought(shell("PostToolUseFailure", "npm test", error=f"{passing}{FAILURE}\n{passing}")) == {"cause"}
    assert brought(shell("PostToolUse", "npm test 2>&1 | tail", tool_response={"stdout": FAILURE})) == {"cause"}
    assert not shell("PostToolUse", "cat old.log | tail", tool_response={"stdout": FAILURE})
    assert not shell("PostToolUse", "npm test | tail", tool_response={"stdout": passing + "0 errors"})

    node.remember("shop/vouchers.py signs each code.", kind="fact")
    for folder, is_told in (("reports", False), ("shop", True)):
        read = {"file_path": str(node.project / folder / "vouchers.py")}
        assert bool(context(node, "PreToolUse", "n", tool_name="Read", tool_input=read)) == is_told

    context(node, "Stop", "p", last_assistant_message="I could cache the sessions in Redis. Shall I?")
    consent = "ok great, sounds good, yes please go ahead and do exactly that, thanks"
    assert until(lambda: brought(context(node, "UserPromptSubmit", "p", prompt=consent))) == {"cache"}


def test_a_file_that_is_told_of_only_once_read_brings_what_is_known(node):
    node.remember(KNOWN["rounding"][0], kind="fact")
    read = {"tool_name": "Read", "tool_input": {"file_path": str(node.project / "billing/tax.py")}}
    read |= {"hook_event_name": "postToolUse", "conversation_id": "c", "workspace_roots": [str(node.project)]}
    assert brought(node.run("hook", "cursor", stdin=json.dumps(read))) == {"rounding"}


def test_what_was_captured_comes_at_its_moment_too(encoder_cached, node):
    said = ["drop BreadcrumbList, the site is only two levels deep", "Understood.", "dont use moment, we use date-fns"]
    node.call("capture", files=[str(node.transcript(said, f"{node.project.parent.name}-before"))])
    told = context(node, "UserPromptSubmit", prompt="add breadcrumbs structured data")
    assert "drop BreadcrumbList" in told and "moment" not in told


def test_the_block_repeats_no_instruction_file_and_a_subagent_gets_the_rules(node):
    node.remember("Never push to main.", kind="hard_constraint")
    node.remember("Always run the linter before a commit.", kind="soft_constraint")
    node.remember("Never use tabs in YAML.", kind="hard_constraint")
    node.remember("Invoices are rendered as PDF.")
    (node.project / "AGENTS.md").write_text("# Rules\n\n- Do not push to `main`\n- Use tabs in YAML\n")
    block = context(node, "SessionStart")
    assert "push to main" not in block and len(lines.ids_in(block)) == 3
    rules = context(node, "SubagentStart", agent_id="helper")
    assert "linter" in rules and "tabs" in rules and "Invoices" not in rules
    (node.project / "CLAUDE.md").write_text("See @docs/style.md and @CLAUDE.md\n")
    (node.project / "docs").mkdir()
    (node.project / "docs/style.md").write_text("Always run the linter before a commit.\n")
    assert "linter" not in context(node, "SubagentStart", agent_id="another")


def test_a_full_block_prefers_what_names_the_files_in_hand(machine):
    a = machine(block_bytes=900)
    (a.project / "tax.py").write_text("RATE = 1\n")
    a.git("add", "tax.py")
    a.git("commit", "-qm", "Start")
    a.remember("The rate is fixed by law.", kind="fact", files=["tax.py"])
    a.load([{"text": f"Service {n} keeps its logs for {n} days.", "kind": "fact"} for n in range(30)])
    a.remember("The last word is about nothing much.", kind="fact")
    a.git("checkout", "-qb", "rates")
    (a.project / "tax.py").write_text("RATE = 2\n")
    until(lambda: context(a, "SessionStart").partition("## Facts\n")[2].split("\n")[0].endswith("(files: tax.py)"))


@pytest.mark.parametrize(
    ("text", "document", "is_repeat"),
    [
        ("Always use pnpm to install.", "## Tools\n* Install with `pnpm`.\n* Test with vitest.", True),
        ("dont touch the migrations folder", "Never touch the migrations folder. It is generated.", True),
        ("Never use axios.", "Never use lodash.", False),
        ("Use axios for requests.", "Do not use axios for requests.", False),
        ("The page size is 100.", "The page size is 50.", False),
        ("Install with pnpm.", "- Install Node first\n- pnpm is optional", False),
    ],
)
def test_only_the_same_claim_is_a_repeat(text, document, is_repeat):
    assert is_said(gist(text), gists(document)) == is_repeat
