"""The daemon."""

from argparse import Namespace

from ck_node.cli.table import command, flag, showing
from ck_node.cli.terminal import Terminal
from ck_node.cli.thoughts import SHORT_ID, ago
from ck_node.machine.errors import CkError
from ck_node.machine.plurals import counted
from ck_node.machine.rows import Json


@showing("status", "The node", "ck-node status")
def status(terminal: Terminal, state: Json, options: Namespace) -> None:
    """Show this node and this project."""
    thoughts, capture = state["thoughts"], state["capture"]
    waiting = f"; {state['without_vectors']} still to embed" * bool(state["without_vectors"])
    opted = f"writes go to {state['audience']}" if state["opted_in"] else "not opted in; run `ck-node init`"
    lines = {
        "node": f"{state['name']} ({state['node'][:12]}), {state['person']}",
        "daemon": f"version {state['version']}, process {state['pid']}, {state['home']}",
        "encoder": state["encoder"] + waiting
        if state["encoder"]
        else f"none, so recall goes by words alone: {state['encoder_problem']}",
        "project": f"{state['project']} ({opted})",
        "thoughts": f"{thoughts['hot']} hot, {thoughts['cold']} cold; {thoughts['current']} current",
        "evidence": counted(state["evidence"], "passage"),
        "capture": f"last {ago(capture['last']) if capture['last'] else 'never'}, {capture['queued']} queued",
    }
    for label, text in lines.items():
        terminal.say((f"{label:<10}", "bold"), text)
    problems = list(state["notices"])
    problems += [f"capture failed, and will be retried: {job['error']}" for job in capture["failed"]]
    problems += [f"capture skipped {skipped}" for skipped in capture["skipped"]]
    problems += [
        f"{file['path']} was not imported{' whole' * file['partly']}: {file['problem']}"
        for file in state["not_imported"]
    ]
    problems += [f"distilling waits: {state['llm_problem']}"] * bool(state["llm_problem"])
    problems += ["the disk is full, so nothing can be stored; free some space"] * state["disk_full"]
    problems += [
        f"your thought {notice['id'][:SHORT_ID]} was forgotten by {notice['by']} {ago(notice['at'])}"
        + f"; to erase your own copy too: ck-node forget {notice['id'][:SHORT_ID]}" * notice["still_held"]
        for notice in state["forgotten_by_others"]
    ]
    for problem in problems:
        terminal.say((problem, "yellow"))


@command("serve", "The node", "ck-node serve", flag("--replace", "first stop the daemon that is running"))
def serve(terminal: Terminal, options: Namespace) -> None:
    """Run the daemon in the foreground. Other commands start it by themselves."""
    from ck_node import BUILD
    from ck_node.daemon.run import run
    from ck_node.machine.client import version_key

    if options.replace and terminal.connection.running():
        # Else a service that was left on an older installation and the newer one would replace each other for ever.
        if version_key(terminal.call("status")["build"]) > version_key(BUILD):
            return terminal.say("A newer installation is running, and stays; run its `ck-node service install`.")
        terminal.connection.stop()
    run(terminal.connection.home, foreground=True)


@command("ping", "The node", "ck-node ping")
def ping(terminal: Terminal, options: Namespace) -> None:
    """Succeed only if the daemon answers. It starts none, so it suits a health check."""
    if not terminal.connection.running():
        raise CkError("no daemon is running; any other command starts one")
    terminal.answer({"pid": terminal.call("status")["pid"]}, lambda _: terminal.say("The daemon answers."))


@command("stop", "The node", "ck-node stop")
def stop(terminal: Terminal, options: Namespace) -> None:
    """Stop the daemon."""
    stopped = terminal.connection.stop()
    terminal.answer({"stopped": stopped}, lambda _: terminal.say("Stopped." if stopped else "No daemon was running."))


@showing("gc", "The node", "ck-node gc")
def gc(terminal: Terminal, result: Json, options: Namespace) -> None:
    """Run the maintenance pass now: cool, bound the evidence, save the indexes."""
    cooled, dropped = counted(result["cooled"], "thought"), counted(result["evidence_dropped"], "passage")
    terminal.say(f"Cooled {cooled} and dropped {dropped}.")
