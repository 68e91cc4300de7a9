"""Memory as files that a person changes: the page of `edit`, and the drop folder."""

from collections.abc import Sequence

from ck_crdt.entries import GLOBAL
from ck_crdt.thoughts import Statement, derived_id
from ck_extraction.importers import BadImport
from ck_extraction.importers.files import read_text
from ck_node import git
from ck_node.editing import page
from ck_node.editing.changes import Change, Differ
from ck_node.editing.sheets import Sheet
from ck_node.errors import CkError
from ck_node.operations.table import Call, operation
from ck_node.operations.writing import check_kind
from ck_node.rows import Json

SWEEPING_FROM = 5  # removals, if they are also most of the page


@operation
def edit_open(
    call: Call, kinds: Sequence[str] = (), limit: int = 2000, resume: bool = False, everywhere: bool = False
) -> Json:
    """Write the page, or find the latest one that was kept."""
    call.require_person("edit memory")
    project, sheets = call.writable(everywhere), call.node.sheets
    chosen = set(map(check_kind, kinds)) or set(page.HEADINGS)
    if other := sorted(chosen - set(page.HEADINGS)):
        raise CkError(f"a {other[0]} cannot be edited as text; use one of {', '.join(page.HEADINGS)}")
    if limit < 1:
        raise CkError("the limit must be at least 1")
    kept = sheets.of(project)
    if resume and not kept:
        raise CkError("no edit of this project was kept; run `ck-node edit` for a new one")
    sheet = kept.pop() if resume else sheets.open(project, [kind for kind in page.HEADINGS if kind in chosen], limit)
    return {"sheet": sheet.folder.name, "path": str(sheet.path), "others": [str(one.path) for one in kept]}


@operation
def edit_apply(call: Call, sheet: str, agreed: str = "", everywhere: bool = False) -> Json:
    """The changes in a saved page. They are stored only if `agreed` is the `summary` of exactly these."""
    call.require_person("edit memory")
    node, project = call.node, call.writable(everywhere)
    opened = node.sheets.named(sheet, project)
    here = git.position(project.root) if project.root and project.id != GLOBAL else git.Position()
    person, now = node.person(project.root), node.store.clock()
    occasion = Statement(b"", "", at=now, author=person, branch=here.branch, commit=here.commit, dirty=here.dirty)
    differ = Differ(node.store, project, opened, occasion)
    try:
        text = read_text(opened.path)
        items = page.parse(text) if text.strip() else None
        changes = differ.changes(items) if items is not None else []
        if agreed:
            vectors = node.models.vectors([c.text for c in changes if c.action in ("remember", "replace")])
            with node.store.lock:
                changes = differ.changes(items) if items is not None else []
                if _summary(changes) != agreed:
                    raise CkError("the file or memory changed after the summary")
                node.store.write([draft for change in changes for draft in change.drafts], vectors)
    except BadImport as error:
        raise CkError(f"line {error.line}: {error.cause}") from error
    except page.BadLine as error:
        raise CkError(str(error)) from error
    if agreed:
        node.sheets.close(opened, keep=False)
        node.store.scrub()
    return {
        "changes": [
            {"action": c.action, "id": c.thought.hex(), "text": c.text, "kind": c.kind, "was": c.was} for c in changes
        ],
        "summary": _summary(changes),
        "sweeping": _is_sweeping(changes, opened),
        "applied": bool(agreed),
    }


def _summary(changes: Sequence[Change]) -> str:
    return derived_id(*(part for c in changes for part in (c.action, c.thought, c.kind, c.was))).hex()


def _is_sweeping(changes: Sequence[Change], sheet: Sheet) -> bool:
    """Whether so much is removed that an accident is likelier than an intention."""
    removed, shown = sum(c.action in ("forget", "archive") for c in changes), len(sheet.shown)
    return removed == shown > 1 or (removed >= SWEEPING_FROM and 2 * removed > shown)


@operation
def edit_close(call: Call, sheet: str, keep: bool = False, everywhere: bool = False) -> Json:
    call.require_person("edit memory")
    call.node.sheets.close(call.node.sheets.named(sheet, call.writable(everywhere)), keep)
    return {"kept": keep}


@operation
def drop(call: Call, everywhere: bool = False) -> Json:
    """The project's drop folder, which is watched from now on."""
    project, drops = call.writable(everywhere), call.node.drops
    return {"path": str(drops.open(project)), "refused": drops.refused([project.id])}
