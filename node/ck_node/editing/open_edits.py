"""The pages that are being edited, or were kept. Each has a private folder, and forget reaches them all.

Beside the page lies what it showed when it was opened, as ids and hashes. Changes are told from that, never from the
present store, so what others write meanwhile is not taken for a removal.
"""

import json
import re
import secrets
import shutil
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ck_crdt.entries import LOCAL, ME
from ck_crdt.thoughts import Reason, derived_id, normalise, thought_id
from ck_crdt.view import Signed, Thought
from ck_node.editing import page
from ck_node.machine.errors import CkError
from ck_node.machine.home import write_atomically
from ck_node.machine.rows import from_row
from ck_node.memory.forgotten_text import Forgotten
from ck_node.memory.loose_files import rewrite
from ck_node.memory.presenting import Presenter
from ck_node.projects import Project
from ck_node.store import Flag, Store, Write

PAGE, OPENED = "memory.md", "opened.json"
TAG_DIGITS = 8
KEPT_SECONDS = 30 * 86_400


@dataclass(frozen=True)
class Shown:
    """One item as it was opened."""

    thought: str
    kind: str
    text: str  # its fingerprint
    reasons: list[str]  # theirs
    statements: list[str]
    gone: bool = False  # it was taken out of the page by a forget or a reset, not by the user


@dataclass(frozen=True)
class OpenEdit:
    folder: Path
    project: str
    projects: list[str]  # with its aliases
    shown: dict[str, Shown]  # by tag

    @property
    def path(self) -> Path:
        return self.folder / PAGE

    def save(self) -> None:
        shown = {tag: asdict(one) for tag, one in self.shown.items()}
        saved = {"project": self.project, "projects": self.projects, "shown": shown}
        write_atomically(self.folder / OPENED, json.dumps(saved).encode())


def fingerprint(*texts: str) -> str:
    """Equal for texts that differ only as editors make them differ: in blank lines and at the ends of lines."""
    lines = (line.rstrip() for text in texts for line in normalise(text).split("\n"))
    return derived_id(*(line.encode(errors="replace") for line in lines if line)).hex()


def own_reasons(thought: Thought) -> dict[str, Signed[Reason]]:
    """By fingerprint, the reasons that were given in words of their own, beyond the thought's text."""
    return {
        fingerprint(reason.relation, reason.words): signed
        for signed in thought.reasons
        if (reason := signed.body).relation in ("because", "instead_of")
        and (reason.source, reason.target) == (thought.id, thought_id(reason.words))
        and reason.words not in thought.text
    }


class OpenEdits:
    def __init__(self, store: Store) -> None:
        self._store, self._root = store, store.home.edits
        self._lock = threading.Lock()  # taken after the store's

    def open(self, project: Project, kinds: Sequence[str], limit: int) -> OpenEdit:
        """A new page of the latest `limit` current thoughts."""
        store, presenter = self._store, Presenter(self._store, project.ids)
        catalog = store.catalog
        numbers = sorted(
            catalog.numbers(presenter.numbers(), Flag.LIVE, kinds=kinds), key=lambda n: catalog.columns["at"][n]
        )
        ids = list(dict.fromkeys(stored.record.id for stored in store.records.each(numbers[-limit:])))
        starts = Counter(one.hex()[:TAG_DIGITS] for one in ids)
        open_edit, items = OpenEdit(self._root / secrets.token_hex(4), project.id, list(project.ids), {}), []
        for thought in map(presenter.thought, ids):
            if thought.current and thought.lead.body.kind in kinds:
                tag = start if starts[start := thought.id.hex()[:TAG_DIGITS]] == 1 else thought.id.hex()
                items.append(item := _item(thought, tag, presenter, project.audience))
                statements = [said.body.id.hex() for said in thought.statements]
                reasons = list(own_reasons(thought))
                open_edit.shown[tag] = Shown(thought.id.hex(), item.kind, fingerprint(item.text), reasons, statements)
        with self._lock:
            self._root.mkdir(0o700, exist_ok=True)
            open_edit.save()
            write_atomically(
                open_edit.path, page.render(project.name, items, kinds, max(0, len(numbers) - limit)).encode()
            )
        self.purge()  # of what was forgotten while the page was made
        return open_edit

    def named(self, name: str, project: Project) -> OpenEdit:
        open_edit = _read(self._root / name) if re.fullmatch("[0-9a-f]{8}", name) else None
        if not open_edit or open_edit.project not in project.ids:
            raise CkError("that edit is no longer open; run `ck-node edit` again")
        return open_edit

    def of(self, project: Project) -> list[OpenEdit]:
        """Oldest first."""
        found = [open_edit for open_edit in self._all() if open_edit.project in project.ids and open_edit.path.exists()]
        return sorted(found, key=lambda open_edit: open_edit.path.stat().st_mtime)

    def close(self, open_edit: OpenEdit, keep: bool) -> None:
        """The editor may have left copies beside the page, or saved again what was forgotten meanwhile."""
        with self._lock:
            if keep:
                _remove_copies(open_edit)
                self._purge(open_edit, Forgotten())
            else:
                shutil.rmtree(open_edit.folder, ignore_errors=True)

    def expire(self) -> None:
        with self._lock:
            for folder in self._root.glob("*"):
                if self._store.clock() - max(p.lstat().st_mtime for p in (folder, *folder.glob("*"))) > KEPT_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)

    def _all(self) -> Iterator[OpenEdit]:
        return filter(None, map(_read, self._root.glob("*")))

    def after_write(self, write: Write) -> None:
        if write.erased:
            self.purge(Forgotten(erased.record.text for erased in write.erased))

    def purge(self, forgotten: Forgotten | None = None) -> None:
        with self._lock:
            for open_edit in self._all():
                self._purge(open_edit, forgotten or Forgotten())

    def _purge(self, open_edit: OpenEdit, forgotten: Forgotten) -> None:
        """An item that only repeats forgotten words goes back to what the store holds: dropped, it would be removed."""
        presenter = Presenter(self._store, open_edit.projects)
        thoughts = {tag: presenter.thought(bytes.fromhex(shown.thought)) for tag, shown in open_edit.shown.items()}
        if gone := [
            tag for tag, thought in thoughts.items() if not thought.statements and not open_edit.shown[tag].gone
        ]:
            open_edit.shown.update({tag: replace(open_edit.shown[tag], gone=True) for tag in gone})
            open_edit.save()
            _remove_copies(open_edit)

        def purged(lines: list[str]) -> list[str]:
            blanks = [line for line in lines[-1:] if not line.strip()]
            tag = page.tag_in(lines[0])
            if tag in open_edit.shown and open_edit.shown[tag].gone:
                return blanks
            if lines[0].startswith(("#", "<!--")) or not forgotten.shown_by(page.unescaped("\n".join(lines))):
                return lines
            return (page.lines_of(_item(thoughts[tag], tag, presenter)) if tag in thoughts else []) + blanks

        with suppress(FileNotFoundError):  # an editor may be replacing it; closing the edit purges it again
            rewrite(
                open_edit.path, lambda text: "\n".join(line for _, old in page.blocks(text) for line in purged(old))
            )


def _item(thought: Thought, tag: str, presenter: Presenter, usual_audience: str = "") -> page.Item:
    widest = min(sorted(thought.audiences), key=lambda audience: (audience == LOCAL, audience == ME))
    audience = presenter.bounds.other_team(thought.lead) or presenter.audience_name(widest) * (widest != usual_audience)
    remarks = [presenter.signer(thought.lead.entries[0]), audience]
    reasons = tuple((signed.body.relation, signed.body.words) for signed in own_reasons(thought).values())
    return page.Item(thought.lead.body.kind, thought.text, reasons, tag, ", ".join(filter(None, remarks)))


def _read(folder: Path) -> OpenEdit | None:
    try:
        saved = json.loads((folder / OPENED).read_bytes())
        shown = {tag: from_row(Shown, row) for tag, row in saved["shown"].items()}
        return OpenEdit(folder, saved["project"], saved["projects"], shown)
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _remove_copies(open_edit: OpenEdit) -> None:
    for path in open_edit.folder.glob("*"):
        if path.name not in (PAGE, OPENED) and not path.is_dir():
            path.unlink(missing_ok=True)
