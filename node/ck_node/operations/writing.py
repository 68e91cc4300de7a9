"""Putting things into memory: remember, capture, import, and export for taking them out again."""

import itertools
import secrets
from collections.abc import Sequence
from dataclasses import asdict

from ck_crdt.drafts import retracting
from ck_crdt.entries import GLOBAL, LOCAL, ME
from ck_crdt.thoughts import KINDS, Statement, normalise, thought_id
from ck_extraction import importers
from ck_extraction.mentions import mentions
from ck_extraction.readers import TranscriptError
from ck_node import git
from ck_node.errors import CkError
from ck_node.memory import exporting
from ck_node.memory.capturing import Captured
from ck_node.memory.stating import KEPT, Saying, clean, default_audience
from ck_node.operations.table import Call, operation
from ck_node.rows import Json

MAX_FILES = 100  # of one thought
EXPORTED_AT_ONCE = 200  # rows


def check_kind(kind: str) -> str:
    if (known := kind.lower().replace("-", "_")) not in KINDS:
        raise CkError(f"{kind[:40]!r} is no kind; use one of {', '.join(KINDS)}")
    return known


def check_text(text: str, what: str = "text") -> str:
    if len(text.encode(errors="replace")) > importers.MAX_INPUT_BYTES:
        raise CkError(f"the {what} is longer than {importers.MAX_INPUT_BYTES} bytes; shorten it")
    return text.encode(errors="replace").decode()


def state(
    call: Call,
    text: str,
    kind: str,
    reasons: Sequence[tuple[str, str]] = (),
    files: Sequence[str] = (),
    replaces: Sequence[str] = (),
    audience: str = "",
    everywhere: bool = False,
    details: dict[str, str] | None = None,
    quotes: tuple[bytes, ...] = (),
) -> Json:
    """An explicit statement by the caller, here and now."""
    node, project, said = call.node, call.writable(everywhere), clean(check_text(text))
    if not said:
        raise CkError("the text is empty; say what to remember")
    if audience not in ("", LOCAL, ME):
        raise CkError(f"the audience must be local or me, not {audience[:40]!r}; `ck-node share` reaches a team")
    if len(files) > MAX_FILES:
        raise CkError(f"a thought can name at most {MAX_FILES} files; name a folder instead")
    for given in (*(words for _, words in reasons), *(details or {}).values()):
        check_text(given, "reason or detail")
    here = git.position(project.root) if project.root and project.id != GLOBAL else git.Position()
    named, symbols = mentions(said)
    details = (details or {}) | node.conversations.details_now(project, call.conversation)
    statement = Statement(
        id=secrets.token_bytes(16),
        text=said,
        kind=check_kind(kind),
        at=node.store.clock(),
        author=node.person(project.root),
        by_user=not call.agent,
        agent=call.agent,
        conversation=call.conversation,
        branch=here.branch,
        commit=here.commit,
        dirty=here.dirty,
        files=tuple(dict.fromkeys([*map(call.relative, files), *named])),
        symbols=tuple(symbols),
        details=details | ({KEPT: ME} if audience == ME else {}),
    )
    audience = audience or default_audience(project, said)
    older = [call.presenter.find_thought(prefix) for prefix in replaces]
    outcome = node.stater.state(project, Saying(statement, audience, reasons, older, quotes))
    marks = node.store.thought(project.ids, thought_id(said)).marks
    node.store.write(d for mark in marks if mark.body.mark == "archive" for d in retracting(mark, statement.at))
    return {
        "id": outcome.id.hex(),
        "new": outcome.new,
        "audience": call.presenter.audience_name(audience),
        "redacted": said != normalise(text),
        "replaced": list(map(call.presenter.brief, outcome.replaced)),
        "contradicts": list(map(call.presenter.brief, outcome.contradicts)),
        "related": list(map(call.presenter.brief, outcome.related)),
    }


@operation
def remember(
    call: Call,
    text: str,
    kind: str = "decision",
    why: str = "",
    instead: str = "",
    files: Sequence[str] = (),
    replaces: Sequence[str] = (),
    risk: str = "",
    verify: str = "",
    audience: str = "",
    everywhere: bool = False,
) -> Json:
    """`instead` is the alternative that was passed over, or for a dead end or danger zone what to do instead."""
    advises = check_kind(kind) in ("dead_end", "danger_zone")
    reasons = [("because", why), ("instead_of", "" if advises else instead)]
    details = {"risk": risk, "verify": verify, "instead": instead if advises else ""}
    details = {name: value for name, value in details.items() if value}
    return state(call, text, kind, reasons, files, replaces, audience, everywhere, details)


@operation
def capture(
    call: Call, files: Sequence[str] = (), dry_run: bool = False, again: bool = False, since_init: bool = False
) -> Json:
    """With no files: the project's past conversations, or those since its opt-in. One that fails stops no other."""
    project, result, failed = call.project if dry_run else call.writable(), Captured(), []
    since = call.node.projects.opted_in.get(project.id, 0) if since_init else 0
    sources = [(call.path(file), "") for file in files] or [
        (source.path, source.conversation if source.agent == "opencode" else "")
        for source in call.node.transcripts.past(project)
        if source.modified >= since
    ]
    for done, (path, conversation) in enumerate(sources):
        call.progress("Capturing", done, len(sources))
        try:
            for one in call.node.transcripts.conversations_in(project, path) if files else [conversation]:
                call.node.transcripts.capture(project, path, result, one, again, dry_run)
        except TranscriptError as error:
            failed.append(str(error))
    if failed and files:
        tally = f" ({len(failed)} of {len(sources)} files failed; the others were captured)"
        raise CkError(failed[0] + tally * (len(sources) > 1))
    found = [{"text": one.text, "kind": one.kind, "confidence": round(one.confidence, 3)} for one in result.found]
    counts = {"turns": result.turns, "thoughts": result.thoughts, "replaced": result.replaced}
    return counts | {"transcripts": len(sources), "failed": failed, "skipped": result.skipped, "found": found}


@operation
def import_(call: Call, file: str, date_order: str = "", everywhere: bool = False) -> Json:
    project, path = call.writable(everywhere), call.path(file)
    if date_order not in ("", "dmy", "mdy"):
        raise CkError("the date order must be dmy or mdy")
    try:
        imported = importers.load(path, date_order)  # type: ignore[arg-type]
        person = call.node.person(project.root)
        with call.node.store.importing():
            result = call.node.importer.add(
                project, path, imported, person, lambda *at: call.progress("Importing", *at)
            )
    except importers.BadImport as error:
        raise CkError(f"{error}. Nothing was imported") from error
    return asdict(result) | {"format": imported.format}


@operation
def export(call: Call, markdown: bool = False, everywhere: bool = False) -> Json:
    """Streams rows: objects, or lines of Markdown."""
    project = call.writable(everywhere=True) if everywhere else call.project
    objects = exporting.export(call.node.store, project.ids)
    rows, count = exporting.markdown(objects, project.name) if markdown else objects, 0
    while page := list(itertools.islice(rows, EXPORTED_AT_ONCE)):
        call.rows(page)
        count += len(page)
    return {"rows": count}
