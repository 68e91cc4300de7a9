"""Teams: founding, ranks, leaving and revoking."""

import shlex
import sys
from argparse import Namespace

from ck_node.cli.commands.peers import GROUP, SHORT_NODE_ID
from ck_node.cli.table import YES, argument, command, declared, given, showing
from ck_node.cli.terminal import Terminal
from ck_node.machine.errors import CkError
from ck_node.machine.rows import Json

TEAM = argument("--team", default="", metavar="NAME", help="needed only if this node is in several")


def _nodes(members: list[Json]) -> str:
    return ", ".join(f"{member['name']} ({member['person']}, {member['id'][:SHORT_NODE_ID]})" for member in members)


def _did(options: Namespace) -> str:
    return "Lifted the purge of" if options.lift_purge else "Revoked and purged" if options.purge else "Revoked"


def _say_invited(terminal: Terminal, result: Json, options: Namespace) -> None:
    for circle in dict.fromkeys(one["circle"] for one in result["invited"]):
        there = [one for one in result["invited"] if one["circle"] == circle]
        if ended := _nodes([one for one in there if one["ended"]]):
            terminal.say(f"Let in through it, and now out of {circle}: {ended}.")
            terminal.say("Invite again any whom you trust; what they wrote comes back with them.", indent=2)
        if staying := _nodes([one for one in there if not one["ended"]]):
            terminal.say(f"Invited by it, and still in {circle}: {staying}. Revoke any that you do not know.")
    if not result["invited"] and not options.lift_purge:
        terminal.say("No other member was invited by it.")


@showing("team create", GROUP, "ck-node team create acme", argument("name"))
def create(terminal: Terminal, result: Json, options: Namespace) -> None:
    """Found a team, and print its recovery key."""
    name = shlex.quote(result["team"])
    terminal.say(f"Created {name}. Keep its recovery key away from this machine; it is shown only now:")
    terminal.say((result["recovery_key"], "bold"), indent=2)
    terminal.say(f"Next: `ck-node share {name}` in a project, and `ck-node invite --team {name}` for each teammate.")


@showing("team list", GROUP, "ck-node team list")
def list_(terminal: Terminal, result: Json, options: Namespace) -> None:
    """List this node's teams and their members."""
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


@command("team admin", GROUP, "ck-node team admin ben", argument("who", metavar="PERSON|NODE"), TEAM, YES)
def admin(terminal: Terminal, options: Namespace) -> None:
    """Make a person an admin, who can revoke members and forget what anyone wrote."""
    terminal.confirm(f"An admin can forget anyone's thoughts for good. Make {options.who} one?", options.yes)
    result = terminal.call("team_admin", who=options.who, team=options.team)
    terminal.answer(result, lambda r: terminal.say(f"{r['person']} now ranks as {r['rank']} in {r['team']}."))


@command("team demote", GROUP, "ck-node team demote ben", argument("who", metavar="PERSON|NODE"), TEAM)
def demote(terminal: Terminal, options: Namespace) -> None:
    """Make an admin a member again."""
    result = terminal.call("team_demote", who=options.who, team=options.team)
    terminal.answer(result, lambda r: terminal.say(f"{r['person']} now ranks as {r['rank']} in {r['team']}."))


@command(
    "team recover",
    GROUP,
    "ck-node team recover --revoke old-laptop --founder new-laptop < recovery-key.txt",
    *declared("team_recover"),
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
            _say_invited(terminal, result, options)
        for raised in result["raised"]:
            terminal.say(f"{raised['person']} now ranks as {raised['rank']} in {result['team']}.")

    terminal.answer(terminal.call("team_recover", key=key, **given(options)), render)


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
    *declared("revoke"),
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
        _say_invited(terminal, result, options)

    if terminal.interactive and not options.lift_purge:
        plan = terminal.call("revoke", dry_run=True, **given(options, "yes"))
        ended = _nodes(list({one["id"]: one for one in plan["invited"] if one["ended"]}.values()))
        also = f", and end the admission of {ended}" * bool(ended)
        terminal.confirm(f"Revoke {_nodes(plan['nodes'])} for good{also}?", options.yes)
    terminal.answer(terminal.call("revoke", **given(options, "yes")), render)
