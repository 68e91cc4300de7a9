"""Putting things into memory: remember, capture, import, and export for taking them out again."""

import itertools
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from ck_crdt.drafts import known_tombstones, retracting
from ck_crdt.entries import GLOBAL, LOCAL, ME, Draft, Space
from ck_crdt.thoughts import CORRECTS, KINDS, Statement, thought_id
from ck_crdt.view import Thought
from ck_extraction import importers
from ck_extraction.mentions import mentions
from ck_extraction.readers import TranscriptError
from ck_extraction.redaction import MARK, from_root
from ck_node import results
from ck_node.claims.truth import Truth
from ck_node.conversations.handlers import Conversations
from ck_node.machine import git, merges
from ck_node.machine.errors import CkError
from ck_node.memory import exporting, scopes
from ck_node.memory.audiences import AWAITS_REVIEW, KEPT, Audiences, Route, default_audience
from ck_node.memory.backfill import Backfill
from ck_node.memory.capturing import Captured
from ck_node.memory.consent import Request
from ck_node.memory.correcting import held_back, no_wider, respelt
from ck_node.memory.importing import Importer
from ck_node.memory.statements import NewStatement, StatementWriter, clean, reason_for
from ck_node.memory.transcripts import Transcripts
from ck_node.operations.table import Call, Helper, operation
from ck_node.projects import Project, Projects
from ck_node.store import Store
from ck_retrieval.packing import KIND_WEIGHTS

TEAM = "team"  # as an audience: the project's own, even for a correction of what it never had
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


def _reason_audience(audience: str, words: str, older: Sequence[Thought]) -> str:
    """A reason may have been known to fewer than its thought. Given again with a correction, it stays so."""
    given = (reason for old in older for reason in old.reasons if respelt(reason.body.words, words))
    held = {one for reason in given for one in reason.audiences}
    return no_wider(audience, held) if held else audience


@dataclass
class Speaker(Helper):
    """The caller, as one who states things."""

    call: Call
    store: Store
    audiences: Audiences
    conversations: Conversations
    statement_writer: StatementWriter
    transcripts: Transcripts

    def state(
        self,
        text: str,
        kind: str,
        reasons: Sequence[tuple[str, str]] = (),
        files: Sequence[str] = (),
        replaces: Sequence[str] = (),
        audience: str = "",
        everywhere: bool = False,
        details: dict[str, str] | None = None,
        quotes: tuple[bytes, ...] = (),
    ) -> results.Remembered:
        """An explicit statement by the caller, here and now.

        It goes no wider than what it replaces, unless a person names the audience.
        """
        call = self.call
        project = call.writable(everywhere)
        text = from_root(check_text(text), None if everywhere else project.root)
        if not (said := clean(text)):
            raise CkError("the text is empty; say what to remember")
        if audience == TEAM and not call.agent:
            if project.audience in (LOCAL, ME):
                raise CkError("this would reach no team; run `ck-node share TEAM` in the project, or leave out --team")
        elif audience not in ("", LOCAL, ME):
            raise CkError(f"the audience must be local or me, not {audience[:40]!r}; `ck-node share` reaches a team")
        if len(files) > MAX_FILES:
            raise CkError(f"a thought can name at most {MAX_FILES} files; name a folder instead")
        for given in (*(words for _, words in reasons), *(details or {}).values()):
            check_text(given, "reason or detail")
        here = merges.position(project.root) if project.root and project.id != GLOBAL else git.Position()
        named, symbols = mentions(said)
        older = [call.presenter.find_thought(prefix) for prefix in replaces]
        if CORRECTS in (details or {}):  # it belongs where its earlier wording did
            here = replace(here, branch=older[0].lead.body.branch)
        bounding = [] if audience and not call.agent else older
        details = (details or {}) | self.conversations.details_now(project, call.conversation)
        details |= {KEPT: ME} if audience == ME else {}
        audience = project.audience if audience == TEAM else audience
        if not audience:
            audience, marks = self.route(project, [said, *(words for _, words in reasons), *details.values()])
            details |= marks
        for old in bounding:
            audience = no_wider(audience, old.audiences)
        for old in bounding if audience == ME else ():
            details |= held_back(old, project.audience)
        if project.id != GLOBAL and check_kind(kind) in KIND_WEIGHTS and not files and CORRECTS not in details:
            details = scopes.details_for(said, project.root, str(call.cwd), str(call.cwd)) | details
        statement = Statement(
            id=secrets.token_bytes(16),
            text=said,
            kind=check_kind(kind),
            at=self.store.clock(),
            author=call.person,
            by_user=not call.agent,
            agent=call.agent,
            conversation=call.conversation,
            branch=here.branch,
            commit=here.commit,
            dirty=here.dirty,
            files=tuple(dict.fromkeys([*map(call.relative, files), *named])),
            symbols=tuple(symbols),
            details=details,
        )
        reach = {
            (relation, words): _reason_audience(audience, clean(words), bounding)
            for relation, words in reasons
            if words
        }
        along = [reason for reason, one in reach.items() if one == audience]
        outcome = self.statement_writer.state(project, NewStatement(statement, audience, along, older, quotes))
        for (relation, words), narrower in reach.items():
            if narrower != audience:
                reason = reason_for(statement, relation, clean(words))
                known = (e for end in (reason.source, reason.target) for e in self.store.concerning(project.ids, end))
                self.store.write([Draft(Space(project.id, narrower), reason, known_tombstones(known))])
        archives = (
            mark for mark in self.store.thought(project.ids, thought_id(said)).marks if mark.body.mark == "archive"
        )
        self.store.write(d for mark in archives for d in retracting(mark, statement.at))
        return {
            "id": outcome.id.hex(),
            "new": outcome.new,
            "audience": call.presenter.audience_name(audience),
            "awaits_review": AWAITS_REVIEW in details and audience == ME,
            "redacted": any(clean(one).count(MARK) > one.count(MARK) for one in (text, *(w for _, w in reasons))),
            "replaced": list(map(call.presenter.brief, outcome.replaced)),
            "contradicts": list(map(call.presenter.brief, outcome.contradicts)),
            "related": list(map(call.presenter.brief, outcome.related)),
        }

    def route(self, project: Project, texts: Sequence[str]) -> Route:
        """An agent may store what it overheard, so that is judged like a capture from the exchange under way."""
        if not self.call.agent:
            return Route(default_audience(project, texts[0]), {KEPT: ME} if project.private else {})
        is_read = self.conversations.catch_up(self.call.conversation)  # if not, the exchange may be a discreet one
        if self.transcripts.is_unwanted(self.call.conversation):
            raise CkError("the user asked that this exchange not be remembered, so nothing was stored")
        project = project.kept_private() if self.transcripts.is_discreet(self.call.conversation) else project
        review = not is_read or self.audiences.follows_wish(self.call.conversation)
        return self.audiences.route(project, list(map(clean, texts)), review=review)


@operation
def remember(
    speaker: Speaker,
    /,
    text: Annotated[str, "TEXT", "what to remember, or - to read it from stdin"],
    kind: Annotated[str, "--kind K", "decision, hard_constraint, dead_end, fact, task, ..."] = "decision",
    why: Annotated[str, "--why TEXT", "the reason"] = "",
    instead: Annotated[str, "--instead TEXT", "the alternative passed over; for a dead end, what to do"] = "",
    files: Annotated[Sequence[str], "--file PATH", "a file that it is about"] = (),
    replaces: Annotated[Sequence[str], "--replaces ID", "a thought that it makes untrue"] = (),
    risk: Annotated[str, "--risk TEXT", "of an assumption: what happens if it is wrong"] = "",
    verify: Annotated[str, "--verify TEXT", "of an assumption: how to check it"] = "",
    audience: str = "",
    everywhere: bool = False,
) -> results.Remembered:
    """`instead` is the alternative that was passed over, or for a dead end or danger zone what to do instead."""
    advises = check_kind(kind) in ("dead_end", "danger_zone")
    reasons = [("because", why), ("instead_of", "" if advises else instead)]
    details = {"risk": risk, "verify": verify, "instead": instead if advises else ""}
    details = {name: value for name, value in details.items() if value}
    return speaker.state(text, kind, reasons, files, replaces, audience, everywhere, details)


@operation
def capture(
    call: Call,
    projects: Projects,
    transcripts: Transcripts,
    backfill: Backfill,
    /,
    files: Sequence[str] = (),
    dry_run: bool = False,
    again: bool = False,
    since_init: bool = False,
) -> results.Captured:
    """With no files: the project's past conversations, or those since its opt-in. One that fails stops no other."""
    project, result, failed = call.project if dry_run else call.writable(), Captured(), []
    since = projects.opted_in.get(project.id, 0) if since_init else 0
    past = [] if files else [source for source in transcripts.past(project) if source.modified >= since]
    request = Request.FILE if files else Request.UNASKED if since_init else Request.HISTORY
    if dry_run and not project.on:  # a look at what `init` would find
        request = Request.FILE
    for done, path in enumerate(map(call.path, files)):
        call.progress("Capturing", done, len(files))
        try:
            for one in transcripts.conversations_in(project, path):
                transcripts.capture(project, path, result, request, one, again, dry_run)
        except TranscriptError as error:
            failed.append(str(error))
    if failed:
        tally = f" ({len(failed)} of {len(files)} files failed; the others were captured)"
        raise CkError(failed[0] + tally * (len(files) > 1))
    if past:
        failed = backfill.run(project, past, result, request, again, dry_run, call.progress)
    found = [{"text": one.text, "kind": one.kind, "confidence": round(one.confidence, 3)} for one in result.found]
    return {
        "turns": result.turns,
        "thoughts": result.thoughts,
        "replaced": result.replaced,
        "transcripts": len(files) + len(past),
        "failed": failed,
        "skipped": result.skipped,
        "found": found,
    }


@operation
def import_(
    call: Call, store: Store, importer: Importer, /, file: str, date_order: str = "", everywhere: bool = False
) -> results.Imported:
    from ck_extraction.importers.formats import load

    project, path = call.writable(everywhere), call.path(file)
    if date_order not in ("", "dmy", "mdy"):
        raise CkError("the date order must be dmy or mdy")
    try:
        imported = load(path, date_order, project.root)  # type: ignore[arg-type]
        with store.importing():
            result = importer.add(project, path, imported, call.person, lambda *at: call.progress("Importing", *at))
    except importers.BadImport as error:
        raise CkError(f"{error}. Nothing was imported") from error
    left_out = [
        {"file": os.path.relpath(one.path, path.parent), "line": one.line, "what": one.what, "count": one.count}
        for one in result.left_out
    ]
    return {
        "read": result.read,
        "added": result.added,
        "forgotten": len(result.forgotten),
        "format": imported.format,
        "left_out": left_out,
    }


@operation
def export(
    call: Call, store: Store, truth: Truth, /, markdown: bool = False, everywhere: bool = False
) -> results.Exported:
    """Streams rows: objects, or lines of Markdown."""
    project = call.writable(everywhere=True) if everywhere else call.project
    truth.catch_up(project)  # a merge may have released a replacement
    objects = exporting.export(store, project.ids)
    rows, count = exporting.markdown(objects, project.name) if markdown else objects, 0
    while page := list(itertools.islice(rows, EXPORTED_AT_ONCE)):
        call.rows(page)
        count += len(page)
    return {"rows": count}
