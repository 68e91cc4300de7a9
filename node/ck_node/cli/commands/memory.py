"""Putting things into memory and getting them out."""

import json
import sys
from argparse import Namespace
from typing import Any

from ck_node.cli.table import GLOBAL, argument, command, flag
from ck_node.cli.terminal import Terminal, harmless
from ck_node.cli.thoughts import SHORT_ID, ago, byline, say_brief, say_thought
from ck_node.errors import CkError
from ck_node.rows import Json

AS_OF = argument("--as-of", default="", metavar="DATE|COMMIT", help="memory as it stood then")
KINDS = argument("--kind", action="append", default=[], dest="kinds", metavar="K", help="only this kind; repeatable")
PAST = flag("--all", "also what was replaced or archived", dest="past")


def pick(options: Namespace, *names: str) -> Json:
    return {name: getattr(options, name) for name in names}


def _say_nothing_found(terminal: Terminal, result: Json, what: str) -> None:
    terminal.say(what if result["opted_in"] else f"{what} This project is not opted in; run `ck-node init`.")


@command(
    "remember",
    "Memory",
    'ck-node remember "Exports go through a queue" --why "the request timed out at 30 s"',
    argument("text", help="what to remember, or - to read it from stdin"),
    argument("--kind", default="decision", metavar="K", help="decision, hard_constraint, dead_end, fact, task, ..."),
    argument("--why", default="", metavar="TEXT", help="the reason"),
    argument("--instead", default="", metavar="TEXT", help="the alternative passed over; for a dead end, what to do"),
    argument("--file", action="append", default=[], dest="files", metavar="PATH", help="a file that it is about"),
    argument("--replaces", action="append", default=[], metavar="ID", help="a thought that it makes untrue"),
    argument("--risk", default="", metavar="TEXT", help="of an assumption: what happens if it is wrong"),
    argument("--verify", default="", metavar="TEXT", help="of an assumption: how to check it"),
    flag("--local", "keep it on this machine"),
    flag("--me", "keep it to my own devices"),
    GLOBAL,
)
def remember(terminal: Terminal, options: Namespace) -> None:
    """Store a decision, rule or fact."""
    if options.local and options.me:
        raise CkError("--local and --me exclude each other; give one")

    def render(result: Json) -> None:
        terminal.say("Remembered ", (result["id"][:SHORT_ID], "cyan"), f" for {result['audience']}.")
        if result["redacted"]:
            terminal.say("A secret in it was redacted.")
        for label, key in (("replaces ", "replaced"), ("conflicts with ", "contradicts"), ("relates to ", "related")):
            for other in result[key]:
                say_brief(terminal, label, other)
        if result["replaced"] and not options.replaces:
            terminal.say(f"If that is wrong: ck-node undo {result['replaced'][0]['id'][:SHORT_ID]}")

    given = pick(options, "kind", "why", "instead", "files", "replaces", "risk", "verify", "everywhere")
    text = sys.stdin.buffer.read(1 << 19).decode("utf-8-sig", "replace") if options.text == "-" else options.text
    audience = "local" if options.local else "me" if options.me else ""
    terminal.answer(terminal.call("remember", text=text, audience=audience, **given), render)


@command(
    "recall",
    "Memory",
    'ck-node recall "why do exports use a queue?"',
    argument("query", nargs="+"),
    argument("-k", type=int, default=5, metavar="N", help="how many hits at most (5)"),
    KINDS,
    argument("--author", default="", metavar="NAME"),
    argument("--file", default="", metavar="PATH", help="only thoughts about this file"),
    argument("--branch", default="", metavar="NAME"),
    argument("--since", default="", metavar="DATE|COMMIT"),
    argument("--until", default="", metavar="DATE|COMMIT"),
    AS_OF,
    PAST,
    argument("--no-evidence", action="store_false", dest="evidence", help="thoughts only, no passages of dialogue"),
    flag("--hyde", "also search by an answer that your LLM imagines"),
    flag("--explain", "give each stage's score"),
    argument("--missed", default="", metavar="ID", help="explain why this thought is not among the hits"),
)
def recall(terminal: Terminal, options: Namespace) -> None:
    """Search memory."""

    def render(result: Json) -> None:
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

    filters = pick(options, "kinds", "author", "file", "branch", "since", "until", "as_of", "past", "evidence")
    given = pick(options, "k", "explain", "missed", "hyde")
    terminal.answer(terminal.call("recall", query=" ".join(options.query), **filters, **given), render)


@command(
    "show",
    "Memory",
    "ck-node show --kind hard_constraint",
    KINDS,
    AS_OF,
    PAST,
    argument("--limit", type=int, default=200, metavar="N", help="the latest N (200)"),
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
            terminal.say(f"{result['more']} older thoughts are not shown; raise --limit.")
        if not result["thoughts"]:
            _say_nothing_found(terminal, result, "Nothing is remembered yet.")

    terminal.answer(terminal.call("show", **pick(options, "kinds", "as_of", "past", "limit")), render)


@command("why", "Memory", "ck-node why 3fa1", argument("thought", nargs="+", metavar="ID|WORDS"))
def why(terminal: Terminal, options: Namespace) -> None:
    """Tell one thought's story: source, evidence, history and reasons."""

    def render(story: Json) -> None:
        say_thought(terminal, story)
        for said in story["statements"]:
            place = [said["agent"], said["where"], said["conversation"] and f"conversation {said['conversation']}"]
            how = "Captured from" if said["captured"] else "Stated by"
            terminal.say(
                f"{how} {byline(said)}", *(f", {part}" for part in place if part), " (ended)" * (not said["stands"])
            )
            for name, value in said["details"].items():
                terminal.say(f"{name}: {value}", indent=2)
        for label, key in (("Replaces ", "replaces"), ("Replaced by ", "replaced_by")):
            for other in story[key]:
                if other["text"]:
                    say_brief(terminal, label, other, indent=0)
                else:
                    ended = f"{'Done' if story['kind'] == 'task' else 'Ended'} {ago(other['when'])}"
                    terminal.say(f"{label}a thought that is gone" if other["id"] else ended)
        for link in story["chain"]:
            label = link["relation"].replace("_", " ") + (": " if link["outward"] else " (from): ")
            if link["thought"]:
                say_brief(terminal, label, link["thought"], indent=2 * link["depth"])
            if link["words"] and link["words"] != (link["thought"] or {}).get("text"):
                terminal.say("  " if link["thought"] else label, link["words"], indent=2 * link["depth"])
        for passage in story["passages"]:
            terminal.say((f"Evidence ({byline(passage)}):", "dim"), " ", passage["text"])

    terminal.answer(terminal.call("why", thought=" ".join(options.thought)), render)


@command("topics", "Memory", "ck-node topics")
def topics(terminal: Terminal, options: Namespace) -> None:
    """Group the project's thoughts into named topics."""

    def render(result: Json) -> None:
        rows = [(t["name"], t["size"], f"{t['heat']:.2f}", t["thoughts"][0]["text"][:90]) for t in result["topics"]]
        if not rows:
            return terminal.say("No topics yet: they need thoughts, and the encoder.")
        terminal.table(("topic", "thoughts", "heat", "most central"), rows)

    terminal.answer(terminal.call("topics"), render)


def say_captured(terminal: Terminal, result: Json) -> None:
    for found in result["found"]:
        terminal.say((f"{found['kind']:<16}{found['confidence']:.2f}  ", "dim"), found["text"])
    for failure in result["failed"]:
        terminal.note(failure)
    counts = f"{result['thoughts']} new thoughts" + f", {result['replaced']} replaced" * bool(result["replaced"])
    found = f"{len(result['found'])} thoughts found, none stored" if result["found"] else counts
    terminal.say(f"Read {result['turns']} new turns in {result['transcripts']} transcripts: {found}.")
    for note in result["skipped"]:
        terminal.say(f"Skipped {note}")


@command(
    "capture",
    "Memory",
    "ck-node capture ~/.claude/projects/-home-dev-shop/*.jsonl",
    argument("files", nargs="*", metavar="FILE", help="with none: all of this project's past conversations"),
    flag("--dry-run", "show what would be captured"),
    flag("--again", "use today's models on what was already read"),
)
def capture(terminal: Terminal, options: Namespace) -> None:
    """Read agents' transcripts into this project."""
    result = terminal.call("capture", **pick(options, "files", "dry_run", "again"))
    terminal.answer(result, lambda result: say_captured(terminal, result))


@command("codex-sync", "Memory", "ck-node codex-sync")
def codex_sync(terminal: Terminal, options: Namespace) -> None:
    """Capture now the conversations since `init` whose hooks never fired."""
    terminal.answer(terminal.call("capture", since_init=True), lambda result: say_captured(terminal, result))


@command(
    "import",
    "Memory",
    "ck-node import CLAUDE.md",
    argument("file", metavar="FILE", help="JSON Lines, Markdown, text, a folder of ADRs, or another tool's store"),
    argument("--date-order", default="", choices=("dmy", "mdy"), help="how to read a date such as 01/02/2026"),
    GLOBAL,
)
def import_(terminal: Terminal, options: Namespace) -> None:
    """Bring memory in from a file."""

    def render(result: Json) -> None:
        held = result["read"] - result["added"] - result["forgotten"]
        left = f", {held} already here" * bool(held) + f", {result['forgotten']} forgotten before" * bool(
            result["forgotten"]
        )
        terminal.say(f"Imported {result['added']} of {result['read']} statements ({result['format']}){left}.")

    terminal.answer(terminal.call("import", **pick(options, "file", "date_order", "everywhere")), render)


@command(
    "export",
    "Memory",
    "ck-node export > memory.jsonl",
    argument("--format", choices=("jsonl", "markdown"), default="jsonl", help="jsonl imports back whole"),
    GLOBAL,
)
def export(terminal: Terminal, options: Namespace) -> None:
    """Write the project's whole memory to stdout."""

    def write(rows: list[Any]) -> None:
        print("\n".join(harmless(row) if isinstance(row, str) else json.dumps(row) for row in rows))

    terminal.connection.on_rows = write
    terminal.call("export", markdown=options.format == "markdown", everywhere=options.everywhere)
