"""Storing what an importer read from a file: notes, or the rows of an export."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import MISSING, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from ck_crdt.entries import LOCAL, ME, Draft, Space, about, narrowest, well_formed
from ck_crdt.thoughts import Act, Mark, Reason, Replacement, Statement, derived_id, thought_id
from ck_extraction.importers import BadImport, Imported, LeftOut, Note, dates, places
from ck_extraction.importers.notes import grouped
from ck_extraction.importers.rows import keys_left_out, unread_keys
from ck_node.machine.priority import give_way
from ck_node.machine.rows import Json
from ck_node.memory.audiences import KEPT, default_audience
from ck_node.memory.exporting import TEAM
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.models import Models
from ck_node.memory.statements import clean, cleaned, reason_for
from ck_node.projects import Project, Projects
from ck_node.store import Store
from ck_node.store.codec import MAX_ENTRY_BYTES

WRITTEN_AT_ONCE = 256  # entries
_ACTS: dict[str, type[Act]] = {"reason": Reason, "replacement": Replacement, "mark": Mark}
_THOUGHT_KEYS = {"type", "id", "text", "kind", "current", "archived", "pinned", "author", "at", "refs", "statements"}
_THOUGHT_KEYS |= {"accepted_proposal"}  # it follows from a statement's details


def _body(cls: Any, row: Json) -> Any:
    """A statement or an act from its exported row. Raises ValueError, naming the field."""
    values = {}
    for one in fields(cls):
        if one.name not in row and (one.default, one.default_factory) != (MISSING, MISSING):
            continue
        try:
            values[one.name] = _typed(one.name, str(one.type), row[one.name])
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            raise ValueError(f"its {one.name!r} is missing or malformed") from None
    return cls(**values)


def _typed(name: str, kind: str, value: Any) -> Any:
    if name == "at":
        value = dates.seconds(value)
    if kind.startswith("tuple") and isinstance(value, list):
        return tuple(_typed("", "bytes" if "bytes" in kind else "str", item) for item in value)
    if "Mapping" in kind:
        return {_typed("", "str", key): _typed("", "str", item) for key, item in value.items()}
    if "bytes" in kind:
        return bytes.fromhex(value)
    expected = next(cls for cls in (bool, int, float, str) if cls.__name__ in kind)
    if not isinstance(value, (int, float) if expected is float else expected) or (expected is int and int(value) >> 32):
        raise TypeError
    return str(value).encode().decode() if expected is str else expected(value)  # JSON can spell half a surrogate pair


@dataclass
class Imports:
    read: int = 0  # statements in the file
    added: int = 0
    forgotten: list[str] = field(default_factory=list)  # texts that stay out, since they were forgotten on this node
    left_out: list[LeftOut] = field(default_factory=list)


class Importer:
    """Imports do not pass the supersession model: a file says itself what it replaces."""

    def __init__(self, store: Store, projects: Projects, models: Models, forgetter: Forgetter) -> None:
        self._store, self._projects, self._models, self._forgetter = store, projects, models, forgetter

    def add(
        self, project: Project, path: Path, imported: Imported, person: str, progress: Callable[[int, int], None]
    ) -> Imports:
        """All is checked before anything is stored. Ids are derived, so an interrupted import can be run again."""
        roots, notes = self._projects.roots(project), imported.notes
        if notes and not any(map(path.is_relative_to, roots)):  # it may be a copy, under any name
            personal = _personal_texts(roots)
            notes = [replace(note, private=True) if note.text in personal else note for note in notes]
        planned = [*self._from_notes(project, notes, person), *self._from_export(project, path, imported)]
        for line, draft in planned:
            give_way()
            if not well_formed(draft.body, about(draft.body)) or len(repr(draft.body).encode()) > MAX_ENTRY_BYTES // 2:
                raise BadImport(path, line, "it is empty, too long, or has a time or confidence out of range")
        unread = [(line, key) for line, row in imported.records for key in _unread_keys(row)]
        result = Imports(left_out=grouped([*imported.left_out, *keys_left_out(path, unread)]))
        left_out = set[bytes]()
        for start in range(0, len(planned), WRITTEN_AT_ONCE):
            self._write(project, [draft for _, draft in planned[start : start + WRITTEN_AT_ONCE]], result, left_out)
            progress(min(start + WRITTEN_AT_ONCE, len(planned)), len(planned))
        return result

    def _write(self, project: Project, drafts: list[Draft], result: Imports, left_out: set[bytes]) -> None:
        result.read += sum(isinstance(draft.body, Statement) for draft in drafts)
        drafts = [draft for draft in drafts if not self._is_held(project, draft)]
        vectors = self._models.vectors(list(dict.fromkeys(_texts(drafts))))
        with self._store.transaction():  # no forget and no `unshare` may come between the checks and the write
            new, widest = dict[tuple[bytes, Space], Draft](), self._projects.as_now(project).audience
            for draft in drafts:
                body, subject = _parts(draft)
                named = subject, *about(body), *draft.quotes
                if any(self._forgetter.is_forgotten(project.ids, thought) for thought in named) or (
                    isinstance(body, Statement) and self._forgetter.rewords_forgotten(project.ids, body.text)
                ):
                    left_out |= {subject} if isinstance(body, Statement) else set()
                    result.forgotten += _texts([draft])
                elif subject not in left_out:  # else a reason or a mark of it
                    space = Space(project.id, narrowest(draft.space.audience, widest))
                    new[body.id + subject, space] = replace(draft, space=space)
            self._store.write(new.values(), vectors)
        result.added += len(_texts(new.values()))

    def _is_held(self, project: Project, draft: Draft) -> bool:
        give_way()
        body, subject = _parts(draft)
        return any(getattr(entry.body, "id", b"") == body.id for entry in self._store.concerning(project.ids, subject))

    def _from_notes(self, project: Project, notes: Sequence[Note], person: str) -> Iterator[tuple[int, Draft]]:
        now, made = self._store.clock(), list[tuple[Statement, str]]()
        files_by_id: dict[bytes, tuple[str, ...]] = {}
        for position, note in enumerate(notes):
            give_way()
            statement = cleaned(
                Statement(
                    id=b"",
                    text=note.text,
                    kind=note.kind,
                    at=now if note.at is None else note.at,
                    author=note.author or person,
                    agent="import",
                    conversation=note.conversation,
                    position=position,
                    ref=note.ref,
                    files=note.files,
                    details={KEPT: ME} if note.private else {},
                )
            )
            said = (statement.text, note.kind, str(note.at), note.author, note.conversation, note.ref)
            # The place counts only where it must: in a history that goes back to an earlier choice.
            statement = replace(statement, id=derived_id("import", *said, str(note.replaces or "")))
            if statement.id not in files_by_id and statement.files:
                stored = self._store.thought(project.ids, thought_id(statement.text)).statements
                files_by_id |= {one.body.id: one.body.files for one in stored}
            if not set(statement.files) <= set(files_by_id.setdefault(statement.id, statement.files)):
                statement = replace(statement, id=derived_id(statement.id, *statement.files))  # said of other files too
            meant_for = project.kept_private() if note.private else project
            space = Space(project.id, default_audience(meant_for, statement.text))
            made.append((statement, space.audience))
            yield note.line, Draft(space, statement)
            if (why := note.why and clean(note.why)) and why != statement.text:
                yield note.line, Draft(space, reason_for(statement, "because", why))
            for older, audience in (made[index] for index in note.replaces):
                old, new = thought_id(older.text), thought_id(statement.text)
                ends = Replacement(derived_id(statement.id, "replaces", older.id), old, (older.id,), new, statement.at)
                yield note.line, Draft(Space(project.id, narrowest(audience, space.audience)), ends)

    def _from_export(self, project: Project, path: Path, imported: Imported) -> Iterator[tuple[int, Draft]]:
        renamed: dict[bytes, bytes] = {}  # thoughts whose text today's redaction changes
        acts: list[tuple[int, Space, Act]] = []
        for line, row in imported.records:
            try:
                if row["type"] == "thought":
                    for said in _rows(row.get("statements")):
                        original = _body(Statement, said | {"text": row.get("text")})
                        statement = cleaned(original)
                        renamed[thought_id(original.text)] = thought_id(statement.text)
                        quotes = _typed("quotes", "tuple[bytes]", said.get("quotes", []))
                        yield line, Draft(_space(project, said, statement.text), statement, quotes=_ids(quotes))
                elif row["type"] in _ACTS:
                    acts.append((line, _space(project, row), _body(_ACTS[row["type"]], row)))
                else:
                    raise ValueError(f"the type {str(row['type'])[:40]!r} is unknown; upgrade ck-node or remove it")
                if acts and isinstance(acts[-1][2], Reason):
                    _ids((acts[-1][2].source, acts[-1][2].target))
            except (ValueError, TypeError) as error:
                raise BadImport(path, line, str(error) or "it is malformed") from None
        for line, space, act in acts:
            changes: Json = {
                name: renamed.get(value, value) if isinstance(value, bytes) else clean(value)
                for name in ("source", "target", "thought", "by", "words", "conversation", "branch", "relation", "mark")
                if (value := getattr(act, name, None))
            }
            yield line, Draft(space, replace(act, **changes))


def _personal_texts(roots: Sequence[Path]) -> set[str]:
    """What the files say that agents keep for this person alone."""
    from ck_extraction.importers.formats import load

    beside = (one.path for root in roots for one in places.find(root, (), Path.home(), os.environ))
    texts = set[str]()
    for path in {*places.users_rules(Path.home(), os.environ), *(p for p in beside if places.is_personal(p, None))}:
        with suppress(BadImport):
            texts.update(note.text for note in load(path).notes)
    return texts


def _parts(draft: Draft) -> tuple[Statement | Reason | Replacement | Mark, bytes]:
    """Its body, and the thought that it is filed under."""
    body = draft.body
    assert isinstance(body, Statement | Reason | Replacement | Mark)
    return body, body.thought if isinstance(body, Replacement | Mark) else about(body)[0]


def _texts(drafts: Iterable[Draft]) -> list[str]:
    return [draft.body.text for draft in drafts if isinstance(draft.body, Statement)]


def _unread_keys(row: Json) -> list[str]:
    """Of an export's row. A later version may have written it."""

    def of(cls: Any, given: Json) -> list[str]:
        return unread_keys(given, {"type", "audience", "quotes", *(one.name for one in fields(cls))})

    if row["type"] != "thought":
        return of(_ACTS[row["type"]], row)
    return [*unread_keys(row, _THOUGHT_KEYS), *(key for said in row["statements"] for key in of(Statement, said))]


def _rows(value: Any) -> list[Json]:
    if not isinstance(value, list) or not value or not all(isinstance(row, dict) for row in value):
        raise ValueError("its 'statements' must be a list of objects")
    return value


def _ids(ids: tuple[bytes, ...]) -> tuple[bytes, ...]:
    if len(ids) > 200 or any(len(thought) != 32 for thought in ids):
        raise ValueError("it names a thought by a malformed id")
    return ids


def _space(project: Project, row: Json, text: str = "") -> Space:
    """Never wider than the row was, nor than the project's own writes."""
    if row.get("audience") in (LOCAL, ME):
        return Space(project.id, narrowest(row["audience"], project.audience))
    return Space(project.id, project.audience if row.get("audience") == TEAM else default_audience(project, text))
