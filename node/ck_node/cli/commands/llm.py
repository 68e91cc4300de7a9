"""The optional LLM."""

from argparse import Namespace

from ck_node.cli.table import flag, showing
from ck_node.cli.terminal import Terminal
from ck_node.cli.thoughts import say_brief
from ck_node.machine.plurals import counted
from ck_node.machine.rows import Json

_METERED = ("requests", "failed", "input", "output")
_DISTILLED = {
    "passages": "passages read",
    "stored": "statements stored",
    "rejected": "rejected",
    "bad_answers": "unreadable answers",
    "left_out": "passages left out",
}


@showing("ask", "Memory", 'ck-node ask "why do exports use a queue?"')
def ask(terminal: Terminal, result: Json, options: Namespace) -> None:
    """Have your LLM answer from memory, citing thoughts."""
    if result["answer"] is None:
        terminal.say("Memory holds nothing on that." if not result["withheld"] else "The LLM was not asked.")
    else:
        terminal.say(result["answer"] or "The LLM's answer is empty.")
        if result["cut"]:
            terminal.say((f"The answer is cut short: {result['cut']}.", "yellow"))
        uncited = "It cites no thought, so do not rely on it. It was given:", "yellow"
        print()
        terminal.say(("Cited:", "bold") if result["cited"] else uncited)
    for thought in result["cited"] or result["given"]:
        say_brief(terminal, "", thought)
    if result["dropped_citations"]:
        terminal.say((f"Citations of thoughts that it was not given, removed: {result['dropped_citations']}", "yellow"))
    if result["withheld"]:
        terminal.say(f"Local thoughts withheld from an LLM on another machine: {result['withheld']}")


@showing("llm", "The node", "ck-node llm", flag("--retry", "try the queue now, without waiting out its pause"))
def llm(terminal: Terminal, state: Json, options: Namespace) -> None:
    """Show the optional LLM's settings, queue and meter."""
    if not state["on"]:
        terminal.say(f"No LLM is set. To use one, put llm_url and llm_model in {state['config']}.")
    else:
        distilled = state["today"].get("distil", {})
        tally = ", ".join(f"{distilled[key]} {what}" for key, what in _DISTILLED.items() if distilled.get(key))
        why_not = state["not_distilling"]
        lines = {
            "endpoint": f"{state['url']} ({state['model'] or 'no llm_model is set'})",
            "tokens": f"{state['used_today']} of {state['daily_tokens']} today, "
            f"at most {state['request_tokens']} a request",
            "distilling": f"not here: {why_not}" if why_not else f"on; today: {tally or 'nothing yet'}",
            "queue": counted(state["queued"], "passage") + f"; waiting: {state['problem']}" * bool(state["problem"]),
        }
        for label, text in lines.items():
            terminal.say((f"{label:<12}", "bold"), text)
    if rows := [
        (day, purpose, *(counts.get(name, 0) for name in _METERED))
        for day, purposes in state["days"].items()
        for purpose, counts in purposes.items()
    ]:
        print()
        terminal.table(("day (UTC)", "for", "requests", "failed", "tokens in", "tokens out"), rows)
