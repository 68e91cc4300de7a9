"""Memory as files that a person changes: `edit` and `drop`."""

import os
import signal
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path

from ck_node.cli.table import GLOBAL, YES, argument, command, flag, showing
from ck_node.cli.terminal import Terminal, one_line
from ck_node.cli.thoughts import SHORT_ID
from ck_node.machine.errors import CkError
from ck_node.machine.rows import Json

EDITOR = "notepad" if sys.platform == "win32" else "vi"
SUMMARY_CHARACTERS = 200  # of each text
_STYLES = {"remember": "green", "forget": "red", "archive": "red", "skip": "yellow"}


@command(
    "edit",
    "Curation",
    "ck-node edit --kind hard_constraint",
    argument("--kind", action="append", default=[], dest="kinds", metavar="K", help="only this kind; repeatable"),
    argument("--limit", type=int, default=2000, metavar="N", help="the latest N (2000)"),
    flag("--resume", "go on with the edit that was last kept"),
    flag("--force", "with no one to ask, allow the removal of most items"),
    YES,
    GLOBAL,
)
def edit(terminal: Terminal, options: Namespace) -> None:
    """Change memory as Markdown, in $VISUAL or $EDITOR.

    Added items are remembered, changed ones replaced, and deleted ones forgotten, after a summary.
    """
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or (EDITOR if terminal.interactive else "")
    if not editor:
        raise CkError("there is no terminal for an editor; set EDITOR to a command that changes the file it is given")
    opened = terminal.call(
        "edit_open", kinds=options.kinds, limit=options.limit, resume=options.resume, everywhere=options.everywhere
    )
    path, open_edit = Path(opened["path"]), {"open_edit": opened["open_edit"], "everywhere": options.everywhere}
    as_opened = None if options.resume else path.read_bytes()
    try:
        result = _edit(terminal, options, editor, path, open_edit)
    except (CkError, KeyboardInterrupt) as error:
        typed = path.is_file() and path.read_bytes() != as_opened
        if path.parent.exists():
            terminal.call("edit_close", keep=typed, **open_edit)
        again = "ck-node edit --resume" + " --global" * options.everywhere
        kept = f". Your text is kept in {path}; go on with `{again}`" * typed
        raise CkError(f"{str(error) or 'interrupted'}{kept}") from None

    def render(result: Json) -> None:
        done = Counter(change["action"] for change in result["changes"] if change["action"] != "skip")
        tally = ", ".join(f"{action} {count}" for action, count in done.items())
        terminal.say(f"Applied: {tally}." if done else "Nothing was changed.")
        for other in opened["others"]:
            terminal.say(f"Another edit is open or kept in {other}; `ck-node edit --resume` goes on with the latest.")

    terminal.answer({"changes": result["changes"]}, render)


def _edit(terminal: Terminal, options: Namespace, editor: str, path: Path, open_edit: Json) -> Json:
    while True:
        _run(editor, path)
        try:
            plan = terminal.call("edit_apply", **open_edit)
            break
        except CkError as error:
            if options.yes or not terminal.ask(f"{error}. Edit it again?"):
                raise CkError(f"{error}. Nothing was changed") from None
    for change in () if terminal.as_json and not terminal.interactive else plan["changes"]:
        _say_change(terminal, change)
    sys.stdout.flush()
    if plan["sweeping"] and not options.force and (options.yes or not terminal.interactive):
        raise CkError("this would remove most of the items, so nothing was changed; add --force if you mean it")
    if any(change["action"] != "skip" for change in plan["changes"]):
        final = any(change["action"] == "forget" for change in plan["changes"])
        terminal.confirm("Apply this?" + " A forget cannot be undone." * final, options.yes)
    return terminal.call("edit_apply", agreed=plan["summary"], **open_edit)


def _run(editor: str, path: Path) -> None:
    """The setting is a shell command, as it is for git. Ctrl-C belongs to the editor while that runs."""
    import subprocess

    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        if sys.platform == "win32":
            status = subprocess.call(f'{editor} "{path}"', shell=True)
        else:
            status = subprocess.call(["/bin/sh", "-c", f'{editor} "$@"', "editor", str(path)])
    finally:
        signal.signal(signal.SIGINT, before)
    if status:
        raise CkError(f"the editor ended with status {status}, so nothing was changed; check VISUAL and EDITOR")


def _say_change(terminal: Terminal, change: Json) -> None:
    def short(text: str) -> str:
        return line if len(line := one_line(text)) <= SUMMARY_CHARACTERS else line[:SUMMARY_CHARACTERS] + "…"

    action, kind = change["action"], change["kind"].replace("_", " ")
    remark = {
        "remember": kind,
        "replace": f"{kind}; was: {short(change['was'])}",
        "move": f"{change['was'].replace('_', ' ')} becomes {kind}",
        "explain": "its reasons change",
        "archive": "only its author or an admin can forget it",
        "forget": "; ".join(f"also its earlier wording: {short(text)}" for text in change["earlier"]),
        "skip": change["was"],
    }.get(action)
    label = f"{action:<9}", _STYLES.get(action, "bold")
    terminal.say(label, (change["id"][:SHORT_ID], "cyan"), " ", short(change["text"]))
    if remark:
        terminal.say((remark, "dim"), indent=SHORT_ID + 10)


@showing("drop", "Memory", 'cp notes.md "$(ck-node drop)"', GLOBAL)
def drop(terminal: Terminal, result: Json, options: Namespace) -> None:
    """Print the folder whose files are imported, and then deleted."""
    terminal.say(result["path"])
    for refused in result["refused"]:
        terminal.note(f"{refused['path']} was not imported: {refused['problem']}")
    if sys.stdout.isatty():
        terminal.note("What you put there is imported and then DELETED: copy files in, do not move them.")
