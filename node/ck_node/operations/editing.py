"""Memory as files that a person changes: the page of `edit`, and the drop folder."""

from collections.abc import Sequence

from ck_crdt.entries import GLOBAL
from ck_crdt.thoughts import Statement, derived_id
from ck_extraction.importers import BadImport
from ck_extraction.importers.files import read_text
from ck_node import results
from ck_node.editing import page
from ck_node.editing.changes import Change, Differ
from ck_node.editing.open_edits import OpenEdit, OpenEdits
from ck_node.machine import git, merges
from ck_node.machine.errors import CkError
from ck_node.memory.drop_folder import DropFolder
from ck_node.memory.models import Models
from ck_node.operations.table import Call, operation
from ck_node.operations.writing import check_kind
from ck_node.store import Store

SWEEPING_FROM = 5  # removals, if they are also most of the page


@operation
def edit_open(
    call: Call,
    open_edits: OpenEdits,
    /,
    kinds: Sequence[str] = (),
    limit: int = 2000,
    resume: bool = False,
    everywhere: bool = False,
) -> results.EditOpened:
    """Write the page, or find the latest one that was kept."""
    call.require_person("edit memory")
    project = call.writable(everywhere)
    chosen = set(map(check_kind, kinds)) or set(page.HEADINGS)
    if other := sorted(chosen - set(page.HEADINGS)):
        raise CkError(f"a {other[0]} cannot be edited as text; use one of {', '.join(page.HEADINGS)}")
    if limit < 1:
        raise CkError("the limit must be at least 1")
    kept = open_edits.of(project)
    if resume and not kept:
        raise CkError("no edit of this project was kept; run `ck-node edit` for a new one")
    open_edit = (
        kept.pop() if resume else open_edits.open(project, [kind for kind in page.HEADINGS if kind in chosen], limit)
    )
    return {"open_edit": open_edit.folder.name, "path": str(open_edit.path), "others": [str(one.path) for one in kept]}


@operation
def edit_apply(
    call: Call,
    store: Store,
    models: Models,
    open_edits: OpenEdits,
    /,
    open_edit: str,
    agreed: str = "",
    everywhere: bool = False,
) -> results.EditApplied:
    """The changes in a saved page. They are stored only if `agreed` is the `summary` of exactly these."""
    call.require_person("edit memory")
    project = call.writable(everywhere)
    opened = open_edits.named(open_edit, project)
    here = merges.position(project.root) if project.root and project.id != GLOBAL else git.Position()
    person, now = call.person, store.clock()
    occasion = Statement(b"", "", at=now, author=person, branch=here.branch, commit=here.commit, dirty=here.dirty)
    differ = Differ(store, project, opened, occasion)
    try:
        text = read_text(opened.path)
        items = page.parse(text) if text.strip() else None
        changes = differ.changes(items) if items is not None else []
        if agreed:
            vectors = models.vectors([c.text for c in changes if c.action in ("remember", "replace")])
            with store.transaction():
                changes = differ.changes(items) if items is not None else []
                if _summary(changes) != agreed:
                    raise CkError("the file or memory changed after the summary")
                store.write([draft for change in changes for draft in change.drafts], vectors)
    except BadImport as error:
        raise CkError(f"line {error.line}: {error.cause}") from error
    except page.BadLine as error:
        raise CkError(str(error)) from error
    if agreed:
        open_edits.close(opened, keep=False)
        store.scrub()
    return {
        "changes": [
            {
                "action": c.action,
                "id": c.thought.hex(),
                "text": c.text,
                "kind": c.kind,
                "was": c.was,
                "earlier": c.earlier,
            }
            for c in changes
        ],
        "summary": _summary(changes),
        "sweeping": _is_sweeping(changes, opened),
        "applied": bool(agreed),
    }


def _summary(changes: Sequence[Change]) -> str:
    return derived_id(*(derived_id(c.action, c.thought, c.kind, c.was, *c.earlier) for c in changes)).hex()


def _is_sweeping(changes: Sequence[Change], open_edit: OpenEdit) -> bool:
    """Whether so much is removed that an accident is likelier than an intention."""
    removed, shown = sum(c.action in ("forget", "archive") for c in changes), len(open_edit.shown)
    return removed == shown > 1 or (removed >= SWEEPING_FROM and 2 * removed > shown)


@operation
def edit_close(
    call: Call, open_edits: OpenEdits, /, open_edit: str, keep: bool = False, everywhere: bool = False
) -> dict[str, bool]:
    call.require_person("edit memory")
    open_edits.close(open_edits.named(open_edit, call.writable(everywhere)), keep)
    return {"kept": keep}


@operation
def drop(call: Call, drop_folder: DropFolder, /, everywhere: bool = False) -> results.Drop:
    """The project's drop folder, which is watched from now on."""
    project = call.writable(everywhere)
    return {"path": str(drop_folder.open(project)), "refused": drop_folder.refused([project.id])}
