"""Skills: Markdown that applies in every project."""

import sys
from argparse import Namespace

from ck_extraction.text import text_of
from ck_node.cli.table import argument, command, showing
from ck_node.cli.terminal import Terminal, harmless
from ck_node.cli.thoughts import SHORT_ID, byline, say_brief, say_thought
from ck_node.machine.errors import CkError
from ck_node.machine.rows import Json

MAX_READ_BYTES = 1 << 18  # more than the daemon takes
FOLDER_FILE = "SKILL.md"
NAME = argument("name", metavar="NAME", help="a skill's name or id")


@command("skills", "Memory", "ck-node skills", argument("action", nargs="?", choices=("list",), help="the default"))
def list_(terminal: Terminal, options: Namespace) -> None:
    """List my skills and my teammates'."""

    def render(result: Json) -> None:
        rows = [
            (one["id"][:SHORT_ID], one["name"], byline(one), ", ".join(one["audiences"]), one["description"])
            for one in result["skills"]
        ]
        if not rows:
            return terminal.say("No skills yet; add one with `ck-node skills add FILE`.")
        terminal.table(("id", "name", "author", "for", "description"), rows)
        if offered := ", ".join(one["name"] for one in result["skills"] if not one["applies"]):
            terminal.say(f"Only on offer in this project: {offered}. `ck-node accept NAME` applies one everywhere.")

    terminal.answer(terminal.call("skills"), render)


@command("skills show", "Memory", "ck-node skills show release", NAME)
def show(terminal: Terminal, options: Namespace) -> None:
    """Print a skill's Markdown."""
    terminal.answer(terminal.call("skills", name=options.name)["skills"][0], lambda one: print(harmless(one["text"])))


@command(
    "skills add",
    "Memory",
    "ck-node skills add release.md",
    argument("file", metavar="FILE", help=f"Markdown, a folder with a {FOLDER_FILE}, or - for stdin"),
    argument("--name", default="", help="by default the front matter's `name`, or else the file's"),
)
def add(terminal: Terminal, options: Namespace) -> None:
    """Add a skill, or replace mine of the same name."""
    path = terminal.connection.cwd / options.file
    path = path / FOLDER_FILE if path.is_dir() else path
    try:
        with open(sys.stdin.fileno() if options.file == "-" else path, "rb") as file:
            text = text_of(file.read(MAX_READ_BYTES))
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is no text, or too long"
        raise CkError(f"cannot read {options.file} ({cause}); name a Markdown file") from None

    def render(one: Json) -> None:
        done = "Replaced" if one["replaced"] else "Added"
        terminal.say(f"{done} the skill ", (one["name"], "cyan"), f" for {', '.join(one['audiences'])}.")
        if one["redacted"]:
            terminal.say("A secret in it was redacted.")

    default = "" if options.file == "-" else path.resolve().parent.name if path.name == FOLDER_FILE else path.stem
    terminal.answer(terminal.call("skill_add", text=text, name=options.name, default_name=default), render)


@showing("skills remove", "Memory", "ck-node skills remove release", NAME, operation="skill_remove")
def remove(terminal: Terminal, one: Json, options: Namespace) -> None:
    """Remove my skill from everyone who has it, or a teammate's from my own devices."""
    terminal.say(f"Removed {one['name']}. To bring it back: ck-node undo {one['id'][:SHORT_ID]}")


@command("skills share", "Memory", "ck-node skills share release platform", NAME, argument("team", metavar="TEAM"))
def share(terminal: Terminal, options: Namespace) -> None:
    """Give a team one skill, or one global thought by its id."""
    result = terminal.call("skill_share", name=options.name, team=options.team)
    terminal.answer(result, lambda result: terminal.say(f"Shared {options.name} with {result['team']}."))


@command("accept", "Memory", "ck-node accept 3fa1", argument("thoughts", nargs="*", metavar="ID|NAME"))
def accept(terminal: Terminal, options: Namespace) -> None:
    """List teammates' global rules and skills, or let some apply in all my projects."""

    def listed(result: Json) -> None:
        for one in result["offers"]:
            say_thought(terminal, one)
            if one["files"]:
                terminal.say(f"files: {', '.join(one['files'])}", indent=SHORT_ID + 2)
            where = "applies here" if one["applies"] else "does not apply here"
            terminal.say("accepted" if one["accepted"] else f"on offer; {where}", indent=SHORT_ID + 2)
        hint = "`ck-node accept ID` applies one in all your projects, and `ck-node undo ID` takes that back."
        terminal.say(hint if result["offers"] else "Nothing is on offer.")

    def accepted(result: Json) -> None:
        for one in result["accepted"]:
            say_brief(terminal, "Accepted for all your projects: ", one, 0)

    if options.thoughts:
        return terminal.answer(terminal.call("accept", thoughts=options.thoughts), accepted)
    terminal.answer(terminal.call("offers"), listed)
