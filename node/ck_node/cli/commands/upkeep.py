"""Backups, repair, the service and shell completion."""

from argparse import ArgumentParser, Namespace

from ck_node.cli.table import COMMANDS, YES, argument, command, flag, showing
from ck_node.cli.terminal import Terminal
from ck_node.machine.errors import CkError
from ck_node.machine.rows import Json

MANAGER = argument("--manager", choices=("systemd", "launchd"), help="the default suits this system")


@showing("backup", "The node", "ck-node backup ~/ck-node.tar", argument("file", metavar="FILE"))
def backup(terminal: Terminal, result: Json, options: Namespace) -> None:
    """Save the whole node to a file, keys included, and verify it."""
    terminal.say(f"Wrote and verified {result['file']} ({result['bytes'] / 1e6:.1f} MB).")
    terminal.say("It holds this node's keys and all its memory: keep it private.")


@command("restore", "The node", "ck-node restore ~/ck-node.tar", argument("file", metavar="FILE"), YES)
def restore(terminal: Terminal, options: Namespace) -> None:
    """Replace this node with a backup. What was forgotten since stays forgotten."""
    from ck_node.upkeep import recovery

    home = terminal.connection.home
    terminal.confirm(f"Replace the node in {home.root}, its keys and its memory?", options.yes)
    recovery.restore(home, terminal.connection.cwd / options.file)
    result = {"node": terminal.call("status")["node"], "set_aside": str(home.set_aside)}
    aside = f"What it replaced is in {home.set_aside} until the next forget."
    terminal.answer(result, lambda _: terminal.say(f"Restored node {result['node'][:12]}. {aside}"))


@command("repair", "The node", "ck-node repair")
def repair(terminal: Terminal, options: Namespace) -> None:
    """Check the store. If it is damaged, salvage what can be read, and let peers send the rest."""
    from ck_node.upkeep import recovery

    home = terminal.connection.home
    damaged = recovery.repair(home)
    terminal.call("status")

    def render(_: Json) -> None:
        if not damaged:
            return terminal.say("The store is whole; nothing was changed.")
        terminal.say("The store was damaged. What could be read is in a new one, and peers will send the rest.")
        terminal.say(f"The old store is in {home.set_aside} until the next forget. `ck-node capture` redoes evidence.")

    terminal.answer({"damaged": damaged}, render)


@command("service install", "Set up", "ck-node service install", MANAGER, flag("--no-start", "only write the file"))
def install(terminal: Terminal, options: Namespace) -> None:
    """Run the daemon from login on, so that it syncs while no agent runs."""
    from ck_node.upkeep import service

    manager = options.manager or service.default_manager()
    path, problem = service.install(terminal.connection.home, manager, start=not options.no_start)
    if problem:
        raise CkError(f"wrote {path}, but {problem}; without {manager}, run `ck-node serve` from your own start-up")
    result = {"file": str(path), "started": not options.no_start}
    terminal.answer(result, lambda _: terminal.say(f"Wrote {path}", ", and started it" * (not options.no_start), "."))


@command("service uninstall", "Set up", "ck-node service uninstall", MANAGER)
def uninstall(terminal: Terminal, options: Namespace) -> None:
    """Remove the service. The daemon then starts on first use again."""
    from ck_node.upkeep import service

    path = service.uninstall(options.manager or service.default_manager())
    terminal.answer(
        {"file": path and str(path)}, lambda _: terminal.say(f"Removed {path}." if path else "None is installed.")
    )


@command(
    "completion", "Set up", 'eval "$(ck-node completion bash)"', argument("shell", choices=("bash", "zsh", "fish"))
)
def completion(terminal: Terminal, options: Namespace) -> None:
    """Print the completion script for a shell."""
    import shtab

    parsers, branches = {"": ArgumentParser(prog="ck-node")}, {}
    parents = {name.split()[0] for name in COMMANDS if " " in name}
    for name in sorted({*COMMANDS, *parents}):
        parent, _, word = name.rpartition(" ")
        if parent not in branches:
            branches[parent] = parsers[parent].add_subparsers()
        known = COMMANDS.get(name)
        parsers[name] = branches[parent].add_parser(word, help=known.summary if known else f"{word} commands")
        for action in known.add_arguments(parsers[name]) if known else ():
            if action.metavar in ("FILE", "PATH", "DIR", "TRANSCRIPT"):
                action.complete = shtab.DIRECTORY if action.metavar == "DIR" else shtab.FILE  # type: ignore[attr-defined]
    print(shtab.complete(parsers[""], options.shell))
