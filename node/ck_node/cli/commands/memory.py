"""Putting things into memory and getting them out."""

import json
import sys
from argparse import Namespace
from functools import partial
from typing import Any

from ck_crdt.thoughts import BACKS, EXPLAINS, PROPOSED_BY, SETTLES
from ck_extraction.text import text_of
from ck_node.cli.table import GLOBAL, argument, command, declared, flag, given, showing
from ck_node.cli.terminal import Terminal, harmless
from ck_node.cli.thoughts import SHORT_ID, ago, byline, say_brief, say_guards, say_origins, say_thought
from ck_node.machine.errors import CkError
from ck_node.machine.plurals import counted
from ck_node.machine.rows import Json

SHOWN_LEFT_OUT = 20


def _say_nothing_found(terminal: Terminal, result: Json, what: str) -> None:
    terminal.say(what if result["opted_in"] else f"{what} This project is not opted in; run `ck-node init`.")


@command(
    "remember",
    "Memory",
    'ck-node remember "Exports go through a queue" --why "the request timed out at 30 s"',
    *declared("remember"),
    flag("--local", "keep it on this machine"),
    flag("--me", "keep it to my own devices"),
    flag("--team", "send it to the project's team, even if what it replaces was private"),
    GLOBAL,
)
def remember(terminal: Terminal, options: Namespace) -> None:
    """Store a decision, rule or fact."""
    if options.local + options.me + options.team > 1:
        raise CkError("--local, --me and --team exclude each other; give one")

    def render(result: Json) -> None:
        terminal.say("Remembered ", (result["id"][:SHORT_ID], "cyan"), f" for {result['audience']}.")
        if result["awaits_review"]:
            terminal.say("It reaches the team once the user approves it in `ck-node review`.")
        if result["redacted"]:
            terminal.say("A secret in it was redacted.")
        for label, key in (("replaces ", "replaced"), ("conflicts with ", "contradicts"), ("relates to ", "related")):
            for other in result[key]:
                say_brief(terminal, label, other)
        if result["replaced"] and not options.replaces:
            terminal.say(f"If that is wrong: ck-node undo {result['replaced'][0]['id'][:SHORT_ID]}")

    try:
        text = text_of(sys.stdin.buffer.read(1 << 19)) if options.text == "-" else options.text
    except UnicodeDecodeError:
        raise CkError("standard input is not text, or is too long; send a short text as UTF-8") from None
    audience = "local" if options.local else "me" if options.me else "team" if options.team else ""
    terminal.answer(
        terminal.call("remember", **given(options, "local", "me", "team") | {"text": text, "audience": audience}),
        render,
    )


@showing("recall", "Memory", 'ck-node recall "why do exports use a queue?"')
def recall(terminal: Terminal, result: Json, options: Namespace) -> None:
    """Search memory."""
    for hit in result["hits"]:
        say_thought(terminal, hit)
        if "stages" in hit:
            scores = {**hit["stages"], "score": hit["score"]}
            terminal.say(("  ".join(f"{n} {s:.2f}" for n, s in scores.items()), "dim"), indent=SHORT_ID + 2)
    if not result["hits"]:
        _say_nothing_found(terminal, result, "Memory holds nothing on that.")
    if problem := result.get("hyde", {}).get("problem"):
        terminal.note(f"Searched without HyDE: {problem}")
    if "missed" in result:
        terminal.say(f"{options.missed}: {result['missed']}")


@command(
    "show",
    "Memory",
    "ck-node show --kind hard_constraint",
    *declared("show"),
    flag("--block", "the start block, as an agent would get it"),
)
def show(terminal: Terminal, options: Namespace) -> None:
    """List current memory by kind."""
    if options.block:
        return terminal.answer(terminal.call("start_block"), lambda result: print(harmless(result["block"])))

    def render(result: Json) -> None:
        for kind in sorted({thought["kind"] for thought in result["thoughts"]}):
            terminal.say((kind.replace("_", " ").capitalize() + "s", "bold"))
            for thought in result["thoughts"]:
                if thought["kind"] == kind:
                    say_thought(terminal, thought, kind=False)
            print()
        if result["more"]:
            terminal.say(
                f"{counted(result['more'], 'older thought is', 'older thoughts are')} not shown; raise --limit."
            )
        if not result["thoughts"]:
            _say_nothing_found(terminal, result, "Nothing is remembered yet.")

    terminal.answer(terminal.call("show", **given(options, "block")), render)


@command("why", "Memory", "ck-node why src/cart.py:12", *declared("why"))
def why(terminal: Terminal, options: Namespace) -> None:
    """Tell one thought's story, or what was said when a file or a line was written."""
    if (origins := terminal.call("why_code", place=options.thought))["file"]:
        terminal.answer(origins, partial(say_origins, terminal))
    else:
        terminal.answer(terminal.call("why", **given(options)), partial(_say_story, terminal))


def _say_story(terminal: Terminal, story: Json) -> None:
    say_thought(terminal, story)
    for said in story["statements"]:
        place = [said["agent"], said["where"], said["conversation"] and f"conversation {said['conversation']}"]
        how = "Proposed by" if said.get("accepted_proposal") else "Captured from" if said["captured"] else "Stated by"
        how = {SETTLES: "Settled by", EXPLAINS: "Reason edited by", "guards": "Guard corrected by"}.get(
            said["details"].get(BACKS), how
        )
        terminal.say(
            f"{how} {byline(said)}", *(f", {part}" for part in place if part), " (ended)" * (not said["stands"])
        )
        for name, value in said["details"].items():
            if name not in (PROPOSED_BY, BACKS, "corrects", "guards", "kept", "review"):
                terminal.say(f"{name}: {value}", indent=2)
    if story["awaited_by"]:
        terminal.say(f"It goes to {story['awaited_by']} once you run `ck-node review approve {story['id'][:8]}`.")
    if story["not_told"]:
        terminal.say(f"Not told {', nor '.join(story['not_told'])}. `ck-node mark here {story['id'][:8]}` ends that.")
    for undone in story["undone"]:
        was = f"Until {ago(undone['when'])}, it " + ("was replaced" if undone["was_replaced"] else "replaced")
        if undone["other"]["text"]:
            say_brief(terminal, was + " by" * undone["was_replaced"] + " ", undone["other"], indent=0)
        else:
            terminal.say(
                f"Restored {ago(undone['when'])}" if undone["was_replaced"] else f"{was} a thought that is gone"
            )
    say_guards(terminal, story["guards"])
    if story["kind"] == "hard_constraint" and story.get("current") and not story["guards"]["stops"]:
        terminal.say(f"Stops no call. To say what it should stop: ck-node guard {story['id'][:SHORT_ID]} --help")
    for label, key in (("Replaces ", "replaces"), ("Replaced by ", "replaced_by")):
        for other in story[key]:
            if other["text"]:
                say_brief(terminal, label, other, indent=0)
            elif other["rewound"]:
                terminal.say(f"Undone {ago(other['when'])}: the conversation was rewound to before this was said")
            else:
                ended = f"{'Done' if story['kind'] == 'task' else 'Ended'} {ago(other['when'])}"
                ended += f", by commit {other['commit'][:SHORT_ID]}" * bool(other["commit"])
                ended += f", as a model read conversation {other['conversation'][:SHORT_ID]}" * bool(
                    other["conversation"]
                )
                ended += f": {other['words']}" * bool(other["words"])
                terminal.say(f"{label}a thought that is gone" if other["id"] else ended)
    for link in story["chain"]:
        label = link["relation"].replace("_", " ") + (": " if link["outward"] else " (from): ")
        if link["thought"]:
            say_brief(terminal, label, link["thought"], indent=2 * link["depth"])
        if link["words"] and link["words"] != (link["thought"] or {}).get("text"):
            terminal.say("  " if link["thought"] else label, link["words"], indent=2 * link["depth"])
    for passage in story["passages"]:
        terminal.say((f"Evidence ({byline(passage)}):", "dim"), " ", passage["text"])


@showing("topics", "Memory", "ck-node topics")
def topics(terminal: Terminal, result: Json, options: Namespace) -> None:
    """Group the project's thoughts into named topics."""
    rows = [(t["name"], t["size"], ago(t["used"]), t["thoughts"][0]["text"][:90]) for t in result["topics"]]
    if not rows:
        return terminal.say("No topics yet: they need thoughts, and the encoder.")
    terminal.table(("topic", "thoughts", "last used", "most central"), rows)


def say_captured(terminal: Terminal, result: Json) -> None:
    for found in result["found"]:
        terminal.say((f"{found['kind']:<16}{found['confidence']:.2f}  ", "dim"), found["text"])
    for failure in result["failed"]:
        terminal.note(failure)
    counts = counted(result["thoughts"], "new thought") + f", {result['replaced']} replaced" * bool(result["replaced"])
    found = f"{counted(len(result['found']), 'thought')} found, none stored" if result["found"] else counts
    terminal.say(
        f"Read {counted(result['turns'], 'new turn')} in {counted(result['transcripts'], 'transcript')}: {found}."
    )
    for note in result["skipped"]:
        terminal.say(f"Skipped {note}")


@command(
    "capture",
    "Memory",
    "ck-node capture transcripts/*.jsonl",
    argument("files", nargs="*", metavar="FILE", help="with none: all of this project's past conversations"),
    flag("--dry-run", "show what would be captured"),
    flag("--again", "use today's models on what was already read"),
)
def capture(terminal: Terminal, options: Namespace) -> None:
    """Read agents' transcripts into this project."""
    result = terminal.call("capture", **given(options))
    terminal.answer(result, lambda result: say_captured(terminal, result))


@command("codex-sync", "Memory", "ck-node codex-sync")
def codex_sync(terminal: Terminal, options: Namespace) -> None:
    """Capture now the conversations since `init` whose hooks never fired."""
    terminal.answer(terminal.call("capture", since_init=True), lambda result: say_captured(terminal, result))


def say_imported(terminal: Terminal, result: Json) -> None:
    held = result["read"] - result["added"] - result["forgotten"]
    left = f", {held} already here" * bool(held) + f", {result['forgotten']} forgotten before" * bool(
        result["forgotten"]
    )
    terminal.say(f"Imported {result['added']} of {counted(result['read'], 'statement')} ({result['format']}){left}.")
    for one in result["left_out"][:SHOWN_LEFT_OUT]:
        place = f", line {one['line']}" * bool(one["line"]) + f" and {one['count'] - 1} more" * (one["count"] > 1)
        terminal.say(f"Left out of {one['file']}{place}: {one['what']}")
    if more := result["left_out"][SHOWN_LEFT_OUT:]:
        terminal.say(f"--json lists {counted(len(more), 'more that was', 'more that were')} left out.")


@command(
    "import",
    "Memory",
    "ck-node import AGENTS.md",
    argument("file", metavar="FILE", help="JSON Lines, Markdown, text, a folder of ADRs, or another tool's store"),
    argument("--date-order", default="", choices=("dmy", "mdy"), help="how to read a date such as 01/02/2026"),
    GLOBAL,
)
def import_(terminal: Terminal, options: Namespace) -> None:
    """Bring memory in from a file."""
    terminal.answer(terminal.call("import", **given(options)), partial(say_imported, terminal))


@command(
    "export",
    "Memory",
    "ck-node export > memory.jsonl",
    argument("--format", choices=("jsonl", "markdown", "agents"), default="jsonl", help="jsonl imports back whole"),
    argument("--bytes", type=int, metavar="N", help="for agents: at most this many (4000)"),
    GLOBAL,
)
def export(terminal: Terminal, options: Namespace) -> None:
    """Write the project's whole memory to stdout, or what its team should know as a section of AGENTS.md."""
    if options.format == "agents":
        if options.everywhere:
            raise CkError("global memory is your own, and AGENTS.md is the team's; leave out --global")
        section = terminal.call("export_agents", **({} if options.bytes is None else {"budget": options.bytes}))
        if section["left_out"]:
            terminal.note("Some lighter items did not fit; raise --bytes for more.")
        return terminal.answer(section, lambda _: print(harmless(section["text"]), end=""))
    if options.bytes is not None:
        raise CkError("--bytes goes with --format agents; the other formats are whole")

    def write(rows: list[Any]) -> None:
        print("\n".join(harmless(row) if isinstance(row, str) else json.dumps(row) for row in rows))

    terminal.connection.on_rows = write
    terminal.call("export", markdown=options.format == "markdown", everywhere=options.everywhere)
