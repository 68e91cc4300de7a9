"""Claims and their proofs."""

import os
from argparse import Namespace

from ck_node.agents.adapters import adapters
from ck_node.cli.table import argument, command, declared, flag, given
from ck_node.cli.terminal import Terminal, harmless
from ck_node.cli.thoughts import SHORT_ID, byline
from ck_node.machine.errors import CkError
from ck_node.machine.plurals import counted
from ck_node.machine.rows import Json

_STYLES = {"passed": "green", "broken": "red", "error": "red"}


def _say_claim(terminal: Terminal, claim: Json) -> None:
    status, short, indent = claim["status"], claim["id"][:SHORT_ID], SHORT_ID + 2
    terminal.say((short, "cyan"), "  ", (status, _STYLES.get(status, "yellow")), "  ", claim["text"])
    found = {
        "unallowed": f"; not run until you allow it: ck-node allow {short}",
        "unchecked": "",
        "error": f"; not checked: {claim['found']}",
    }.get(status, f", found {claim['found']}")
    terminal.say(f"{claim['proof']}: expected {claim['expected']}{found}", indent=indent)
    terminal.say((", ".join(filter(None, (byline(claim), claim["where"]))), "dim"), indent=indent)


def _answer(
    terminal: Terminal, result: Json, otherwise: str = "No claims yet; see `ck-node claim record --help`."
) -> None:
    def render(result: Json) -> None:
        for claim in result["claims"]:
            _say_claim(terminal, claim)
        if not result["claims"]:
            terminal.say(otherwise)

    terminal.answer(result, render)


@command(
    "claim record",
    "Memory",
    'ck-node claim record "Only the gateway retries" --file src/client.py --pattern "retry(" --expect 0',
    *declared("claim_record"),
    flag("--local", "keep it on this machine"),
    flag("--me", "keep it to my own devices"),
)
def record(terminal: Terminal, options: Namespace) -> None:
    """Store a claim with a proof that runs again when its files change."""

    def render(claim: Json) -> None:
        _say_claim(terminal, claim)
        terminal.say(f"Stored for {claim['audience']}.")

    audience = "local" if options.local else "me" if options.me else ""
    terminal.answer(terminal.call("claim_record", audience=audience, **given(options, "local", "me")), render)


@command("claim check", "Memory", "ck-node claim check", argument("claim", nargs="?", default="", metavar="ID"))
def check(terminal: Terminal, options: Namespace) -> int:
    """Run the proofs now. Exits with 1 if a claim is broken."""
    result = terminal.call("claim_check", claim=options.claim)
    _answer(terminal, result)
    if failed := sum(claim["status"] in ("broken", "error") for claim in result["claims"]):
        terminal.note(
            f"ck-node: {failed} of {counted(len(result['claims']), 'claim')} failed; fix the code, or archive the claim"
        )
    return int(bool(failed))


@command("claim list", "Memory", "ck-node claim list")
def list_(terminal: Terminal, options: Namespace) -> None:
    """List claims with their latest results in this checkout."""
    _answer(terminal, terminal.call("claim_list"))


@command(
    "allow",
    "Memory",
    "ck-node allow 3fa1",
    argument("claim", nargs="?", default="", metavar="ID|COMMAND", help="with none: each that waits, in turn"),
    flag("--revoke", "take the permission back"),
    argument("-y", "--yes", action="store_true", help="do not ask, as in CI; refused in an agent's shell"),
)
def allow(terminal: Terminal, options: Namespace) -> None:
    """Let a claim's exact shell command run in this project, on this machine."""
    if not options.revoke:
        _require_person(terminal, options)
    results, asked = [], set()
    for claim in terminal.call("shell_proofs", claim=options.claim)["claims"]:
        shell = claim["command"]
        if shell in asked or (not options.claim and claim["allowed"] != options.revoke):
            continue
        asked.add(shell)
        if not (options.revoke or options.yes):
            terminal.note(f"{byline(claim)} claims: {' '.join(claim['text'].split())}")
            terminal.note("".join(f"  $ {harmless(line)}\n" for line in shell.split("\n")))
            if not terminal.ask("Run this command as you, now and whenever the claim's files change?"):
                continue
        results += terminal.call("allow", command=shell, revoke=options.revoke)["claims"]
    _answer(terminal, {"claims": results}, "Nothing was changed.")


def _require_person(terminal: Terminal, options: Namespace) -> None:
    # Agents set these in the shells that they start, some of which have a terminal.
    marks = ["AI_AGENT", *(name for adapter in adapters().values() for name in adapter.shell_variables)]
    if agent := next((name for name in marks if os.environ.get(name)), None):
        raise CkError(f"only a person can allow a command, and {agent} marks an agent's shell; ask the user to run it")
    if options.yes and not options.claim:
        raise CkError("--yes allows one command; name its claim's id, or the command itself")
    if not (options.yes or terminal.interactive):
        raise CkError("allowing a command needs a terminal; run it in one, or in a script of your own add --yes")
