"""Teams: founding, ranks, leaving and revoking."""

import shlex
import sys
from argparse import Namespace

from ck_node.cli.commands.memory import pick
from ck_node.cli.commands.peers import GROUP, SHORT_NODE_ID
from ck_node.cli.table import YES, argument, command, flag
from ck_node.cli.terminal import Terminal
from ck_node.errors import CkError
from ck_node.rows import Json

TEAM = argument("--team", default="", metavar="NAME", help="needed only if this node is in several")
PURGE = (
    flag("--purge", "also hide what the revoked node wrote; this can be lifted"),
    argument("--since", default="", metavar="DATE", help="with --purge: only what it dated from then on"),
    flag("--lift-purge", "show again what a purge hid; the node stays revoked"),
)


def _nodes(members: list[Json]) -> str:
    return ", ".join(f"{member['name']} ({member['person']}, {member['id'][:SHORT_NODE_ID]})" for member in members)


def _did(options: Namespace) -> str:
    return "Lifted the purge of" if options.lift_purge else "Revoked and purged" if options.purge else "Revoked"


@command("team create", GROUP, "ck-node team create acme", argument("name"))
def create(terminal: Terminal, options: Namespace) -> None:
    """Found a team, and print its recovery key."""

    def render(result: Json) -> None:
        name = shlex.quote(result["team"])
        terminal.say(f"Created {name}. Keep its recovery key away from this machine; it is shown only now:")
        terminal.say((result["recovery_key"], "bold"), indent=2)
        terminal.say(
            f"Next: `ck-node share {name}` in a project, and `ck-node invite --team {name}` for each teammate."
        )

    terminal.answer(terminal.call("team_create", name=options.name), render)


@command("team list", GROUP, "ck-node team list")
def list_(terminal: Terminal, options: Namespace) -> None:
    """List this node's teams and their members."""

    def render(result: Json) -> None:
        rows = [
            (
                team["name"],
                m["person"],
                m["rank"],
                m["name"],
                m["id"][:SHORT_NODE_ID],
                m["state"] + ", purged" * m["purged"],
            )
            for team in result["teams"]
            for m in team["members"]
        ]
        if not rows:
            return terminal.say("This node is in no team. Run `ck-node team create NAME`, or `ck-node join TOKEN`.")
        terminal.table(("team", "person", "rank", "device", "id", "state"), rows)

    terminal.answer(terminal.call("team_list"), render)


@command("team admin", GROUP, "ck-node team admin ben", argument("who", metavar="PERSON|NODE"), TEAM, YES)
def admin(terminal: Terminal, options: Namespace) -> None:
    """Make a person an admin, who can revoke members and forget what anyone wrote."""
    terminal.confirm(f"An admin can forget anyone's thoughts for good. Make {options.who} one?", options.yes)
    result = terminal.call("team_admin", who=options.who, team=options.team)
    terminal.answer(result, lambda r: terminal.say(f"{r['person']} now ranks as {r['rank']} in {r['team']}."))


@command(
    "team recover",
    GROUP,
    "ck-node team recover --revoke old-laptop --founder new-laptop < recovery-key.txt",
    argument("--revoke", action="append", default=[], metavar="NODE", help="a lost device, of any rank; repeatable"),
    argument("--founder", default="", metavar="PERSON|NODE", help="raise this person to founder"),
    argument("--admin", default="", metavar="PERSON|NODE", help="raise this person to admin"),
    *PURGE,
    TEAM,
)
def recover(terminal: Terminal, options: Namespace) -> None:
    """Act with the team's recovery key, which is read from stdin and never stored."""
    if not (options.revoke or options.founder or options.admin):
        raise CkError("say what to do with the key: give --revoke, --founder or --admin")
    if terminal.interactive:
        from getpass import getpass

        key = getpass("Recovery key: ")
    else:
        key = sys.stdin.read(1 << 16)

    def render(result: Json) -> None:
        if result["revoked"]:
            terminal.say(f"{_did(options)} {_nodes(result['revoked'])} in {result['team']}.")
        for raised in result["raised"]:
            terminal.say(f"{raised['person']} now ranks as {raised['rank']} in {result['team']}.")

    given = pick(options, "team", "revoke", "founder", "admin", "purge", "since", "lift_purge")
    terminal.answer(terminal.call("team_recover", key=key, **given), render)


@command("leave", GROUP, "ck-node leave acme", argument("team", nargs="?", default="", metavar="TEAM"), YES)
def leave(terminal: Terminal, options: Namespace) -> None:
    """Take all my devices out of a team. What each side already holds stays with it."""

    def render(result: Json) -> None:
        terminal.say(f"Left {result['team']} with {_nodes(result['devices'])}. Writes now go to me.")
        if not result["delivered"]:
            terminal.say("No member has heard of it yet. This node tells the first one that it reaches.")

    terminal.confirm(f"Leave {options.team or 'the team'} on all your devices?", options.yes)
    terminal.answer(terminal.call("leave", team=options.team), render)


@command(
    "revoke",
    GROUP,
    "ck-node revoke old-laptop --purge --since 2026-03-01",
    argument("node", metavar="NODE", help="its name, or the start of its id"),
    argument("--team", default="", metavar="NAME", help="only in this team"),
    flag("--person", "also that teammate's other devices"),
    *PURGE,
    YES,
)
def revoke(terminal: Terminal, options: Namespace) -> None:
    """End a node's key for good, in every circle where I may."""

    def render(result: Json) -> None:
        terminal.say(f"{_did(options)} {_nodes(result['nodes'])} in {', '.join(result['circles'])}.")
        if result["not_allowed_in"]:
            terminal.say(f"In {', '.join(result['not_allowed_in'])} that takes a higher rank; ask an admin there.")
        if result["other_devices"] and not options.lift_purge:
            terminal.say(f"Still in: {_nodes(result['other_devices'])}. To remove the person, add --person.")

    given = pick(options, "node", "team", "person", "purge", "since", "lift_purge")
    if terminal.interactive and not options.lift_purge:
        plan = terminal.call("revoke", dry_run=True, **given)
        terminal.confirm(f"Revoke {_nodes(plan['nodes'])} for good?", options.yes)
    terminal.answer(terminal.call("revoke", **given), render)
