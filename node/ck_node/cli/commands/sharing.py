"""Who gets a project's memory."""

from argparse import Namespace

from ck_node.cli.table import YES, argument, command, flag, showing
from ck_node.cli.terminal import Terminal, one_line
from ck_node.cli.thoughts import SHORT_ID, say_brief
from ck_node.machine.plurals import counted
from ck_node.machine.rows import Json

OTHER = argument("other", metavar="PROJECT", help="its id, its remote, or a folder of it")


def _reasons(thought: Json) -> list[str]:
    given = (reason for reason in thought["reasons"] if reason["words"] not in thought["text"])
    return [f"{reason['relation'].replace('_', ' ')}: {one_line(reason['words'])}" for reason in given]


@command(
    "share",
    "Peers and teams",
    "ck-node share acme --existing",
    argument("team", metavar="TEAM", help="a team, or `me` to let a local project reach your other devices"),
    flag("--existing", "also publish what is already here, except what is local, personal or kept with --me"),
    flag("--dry-run", "only show what would be published"),
    YES,
)
def share(terminal: Terminal, options: Namespace) -> None:
    """Send this project's memory to a team from now on."""
    given = {"team": options.team, "existing": options.existing}
    asks = options.existing and terminal.interactive and not options.yes and not options.dry_run
    if asks and (plan := terminal.call("share", dry_run=True, **given))["published"]:
        for thought in plan["thoughts"]:
            terminal.note(f"{thought['id'][:SHORT_ID]}  {one_line(thought['text'])}")
            for reason in _reasons(thought):
                terminal.note(" " * (SHORT_ID + 2) + reason)
        if unlisted := plan["published"] - len(plan["thoughts"]):
            terminal.note(f"... and {unlisted} more")
        terminal.confirm(f"Publish {counted(plan['published'], 'thought')} to {plan['team']}?", options.yes)

    def render(result: Json) -> None:
        for thought in () if asks else result["thoughts"]:
            say_brief(terminal, "", thought)
            for reason in _reasons(thought):
                terminal.say(reason, indent=SHORT_ID + 3)
        if options.existing:
            did = "Would publish" if options.dry_run else "Published"
            terminal.say(f"{did} {counted(result['published'], 'thought')}.")
        if result["waiting"]:
            more = counted(result["waiting"], "more may be private, and is", "more may be private, and are")
            terminal.say(f"{more} held back for `ck-node review`.")
        if not options.dry_run:
            terminal.say(f"New memory of {result['project']} goes to {result['team']}.")

    terminal.answer(terminal.call("share", dry_run=options.dry_run, **given), render)


@command("unshare", "Peers and teams", "ck-node unshare")
def unshare(terminal: Terminal, options: Namespace) -> None:
    """Send this project's memory to my own devices only. What a team has stays with it."""
    result = terminal.call("unshare")
    reach = "stays on this machine" if result["audience"] == "local" else "goes to your own devices"
    terminal.answer(result, lambda _: terminal.say(f"New memory of {result['project']} {reach}."))


@showing("projects", "Set up", "ck-node projects")
def projects(terminal: Terminal, result: Json, options: Namespace) -> None:
    """List projects, with their aliases and audiences."""
    rows = [
        (
            project["id"] + " (here)" * project["here"],
            project["audience"] if project["opted_in"] else "not opted in",
            ", ".join(project["audiences"]),
            project["thoughts"]["current"],
            ", ".join(project["aliases"]),
        )
        for project in result["projects"]
    ]
    if not rows:
        return terminal.say("No projects yet; run `ck-node init` in one.")
    terminal.table(("project", "writes go to", "held for", "thoughts", "aliases"), rows)
    for fork in (fork for project in result["projects"] if project["here"] for fork in project["forks"]):
        terminal.say(f"{fork} has the same root commit. To read both: ck-node project link {fork}")


def _say_aliases(terminal: Terminal, result: Json) -> None:
    terminal.say(f"{result['project']} also reads: {', '.join(result['aliases']) or 'nothing'}.")


@command("project link", "Set up", "ck-node project link github.com/acme/old-name", OTHER)
def link(terminal: Terminal, options: Namespace) -> None:
    """Join a fork or a renamed remote to this project."""
    terminal.answer(terminal.call("project_link", other=options.other), lambda result: _say_aliases(terminal, result))


@command("project unlink", "Set up", "ck-node project unlink github.com/acme/old-name", OTHER)
def unlink(terminal: Terminal, options: Namespace) -> None:
    """Retract an alias."""
    result = terminal.call("project_link", other=options.other, retract=True)
    terminal.answer(result, lambda _: _say_aliases(terminal, result))
