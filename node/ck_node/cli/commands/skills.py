"""Skills: Markdown that applies in every project."""

import codecs
import sys
from argparse import Namespace

from ck_node.cli.table import argument, command
from ck_node.cli.terminal import Terminal, harmless
from ck_node.cli.thoughts import SHORT_ID, byline
from ck_node.errors import CkError
from ck_node.rows import Json

MAX_READ_BYTES = 1 << 18  # more than the daemon takes
FOLDER_FILE = "SKILL.md"
NAME = argument("name", metavar="NAME", help="a skill's name or id")


@command("skills", "Memory", "ck-node skills", argument("action", nargs="?", choices=("list",), help="the default"))
def list_(terminal: Terminal, options: Namespace) -> None:
    """List the skills that apply in every project."""

    def render(result: Json) -> None:
        rows = [
            (one["id"][:SHORT_ID], one["name"], byline(one), ", ".join(one["audiences"]), one["description"])
            for one in result["skills"]
        ]
        if not rows:
            return terminal.say("No skills yet; add one with `ck-node skills add FILE`.")
        terminal.table(("id", "name", "author", "for", "description"), rows)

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
            data = file.read(MAX_READ_BYTES)
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is neither UTF-8 nor UTF-16"
        raise CkError(f"cannot read {options.file} ({cause}); name a Markdown file") from None

    def render(one: Json) -> None:
        done = "Replaced" if one["replaced"] else "Added"
        terminal.say(f"{done} the skill ", (one["name"], "cyan"), f" for {', '.join(one['audiences'])}.")
        if one["redacted"]:
            terminal.say("A secret in it was redacted.")

    default = "" if options.file == "-" else path.resolve().parent.name if path.name == FOLDER_FILE else path.stem
    terminal.answer(terminal.call("skill_add", text=text, name=options.name, default_name=default), render)


@command("skills remove", "Memory", "ck-node skills remove release", NAME)
def remove(terminal: Terminal, options: Namespace) -> None:
    """Remove my skill from everyone who has it, or a teammate's from my own devices."""

    def render(one: Json) -> None:
        terminal.say(f"Removed {one['name']}. To bring it back: ck-node undo {one['id'][:SHORT_ID]}")

    terminal.answer(terminal.call("skill_remove", name=options.name), render)


@command("skills share", "Memory", "ck-node skills share release platform", NAME, argument("team", metavar="TEAM"))
def share(terminal: Terminal, options: Namespace) -> None:
    """Give a team one skill, or one global thought by its id."""
    result = terminal.call("skill_share", name=options.name, team=options.team)
    terminal.answer(result, lambda result: terminal.say(f"Shared {options.name} with {result['team']}."))
