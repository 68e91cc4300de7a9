"""What a saved page changes, and the entries that say so. They are stored in one write, or not at all.

As with an import, no model judges them: the page says itself what replaces what.
"""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ck_crdt import drafts
from ck_crdt.entries import LOCAL, ME, Draft, Entry, Space, narrowest
from ck_crdt.thoughts import Mark, Replacement, Statement, Tombstone, thought_id
from ck_crdt.view import Thought
from ck_extraction.importers import MAX_INPUT_BYTES
from ck_extraction.mentions import mentions
from ck_node.editing.open_edits import OpenEdit, Shown, fingerprint, own_reasons
from ck_node.editing.page import BadLine, Item
from ck_node.memory.audiences import AWAITS_REVIEW, KEPT, default_audience
from ck_node.memory.correcting import corrects, earlier_wordings, held_back
from ck_node.memory.scopes import SAID_IN, SCOPE
from ck_node.memory.statements import clean, cleaned, reason_for
from ck_node.projects import Project
from ck_node.store import Store

MAX_REASONS = 64  # of one item
_CARRIED = (
    KEPT,
    AWAITS_REVIEW,
    "risk",
    "verify",
    "instead",
    SCOPE,
    SAID_IN,
)  # details that an edit keeps, from its widest audience


@dataclass(frozen=True)
class Change:
    action: str  # remember, replace, move, explain, forget, archive, or skip
    thought: bytes
    text: str
    kind: str
    was: str = ""  # the text that it replaces, the kind that it leaves, or why it is skipped
    drafts: list[Draft] = field(default_factory=list)
    earlier: list[str] = field(default_factory=list)  # the corrected wordings that are forgotten with it


class Differ:
    """`occasion` is who edits, when and where: the pattern of every statement that is made."""

    def __init__(self, store: Store, project: Project, open_edit: OpenEdit, occasion: Statement) -> None:
        self._store, self._project, self._open_edit, self._occasion = store, project, open_edit, occasion

    def changes(self, items: Sequence[Item]) -> list[Change]:
        """Raises BadLine."""
        items = self._identified(items)
        found = [change for item in items if (change := self._edited(item) if item.tag else self._added(item))]
        tags, stated = {item.tag for item in items}, {change.thought.hex() for change in found}
        removed = [s for tag, s in self._open_edit.shown.items() if tag not in tags and s.thought not in stated]
        found += [change for shown in removed if not shown.gone and (change := self._removed(shown))]
        return [self._with_wordings(change, stated) if change.action == "forget" else change for change in found]

    def _with_wordings(self, change: Change, stated: set[str]) -> Change:
        earlier = earlier_wordings(self._store, self._project.ids, self._thought(change.thought))
        earlier = [one for one in earlier if one.id.hex() not in stated]
        written = [draft for one in earlier for draft in self._forgetting(one)[0]]
        return replace(change, earlier=[one.text for one in earlier], drafts=change.drafts + written)

    def _forgetting(self, thought: Thought) -> tuple[list[Draft], list[Entry]]:
        tombstone = Tombstone(thought.id, secrets.token_bytes(8), self._occasion.at)
        entries = self._store.concerning(self._project.ids, thought.id)
        return drafts.forgetting(tombstone, entries, self._store.own, self._store.circles)

    def _identified(self, items: Sequence[Item]) -> list[Item]:
        """An item that only lost its tag is still that item, and a text that is added twice is added once."""
        lines: dict[str, int] = {}
        for item in (item for item in items if item.tag):
            if item.tag not in self._open_edit.shown:
                raise BadLine(item.line, f"no item had the id {item.tag}; restore the id, or remove it for a new item")
            if lines.setdefault(item.tag, item.line) != item.line:
                raise BadLine(item.line, f"line {lines[item.tag]} has the id {item.tag} too; remove it from one")
        unclaimed = {shown.text: tag for tag, shown in self._open_edit.shown.items() if tag not in lines}
        seen, found = {fingerprint(item.text) for item in items if item.tag}, []
        for item in items:
            if item.tag or (mark := fingerprint(item.text)) not in seen:
                found.append(item if item.tag else replace(item, tag=unclaimed.get(mark, "")))
                seen.add(fingerprint(item.text))
        return found

    def _thought(self, thought: bytes) -> Thought:
        return self._store.thought(self._project.ids, thought)

    def _after(self, *thoughts: bytes) -> tuple[bytes, ...]:
        return drafts.known_tombstones(e for one in thoughts for e in self._store.concerning(self._project.ids, one))

    def _statement(self, item: Item, text: str = "") -> Statement:
        text = text or _checked(item.text, item.line)
        files, symbols = mentions(text)
        said = replace(self._occasion, id=_new_id(), kind=item.kind, files=tuple(files), symbols=tuple(symbols))
        return replace(cleaned(said), text=text)

    def _stating(self, statement: Statement, spaces: set[Space]) -> list[Draft]:
        """As with `remember`, saying a thought again overrides a forget or an archive."""
        thought = self._thought(thought_id(statement.text))
        archives = [mark for mark in thought.marks if mark.body.mark == "archive"]
        stated = [Draft(space, statement, self._after(thought.id)) for space in sorted(spaces)]
        return stated + [draft for mark in archives for draft in drafts.retracting(mark, statement.at)]

    def _giving(self, item: Item, said: Statement, reason: tuple[str, str], spaces: set[Space]) -> list[Draft]:
        if len(item.reasons) > MAX_REASONS:
            raise BadLine(item.line, f"this item has more than {MAX_REASONS} reasons; remove some")
        given = reason_for(said, reason[0], _checked(reason[1], item.line))
        after = self._after(given.source, given.target)
        return [Draft(space, given, after) for space in sorted(spaces) if given.source != given.target]

    def _added(self, item: Item) -> Change:
        said = self._statement(item)
        spaces = {Space(self._project.id, default_audience(self._project, said.text))}
        written = self._stating(said, spaces) + [d for r in item.reasons for d in self._giving(item, said, r, spaces)]
        return Change("remember", thought_id(said.text), said.text, said.kind, drafts=written)

    def _edited(self, item: Item) -> Change | None:
        shown = self._open_edit.shown[item.tag]
        reworded, moved = fingerprint(item.text) != shown.text, item.kind != shown.kind
        if not reworded and not moved and {fingerprint(*reason) for reason in item.reasons} == set(shown.reasons):
            return None
        old = self._thought(bytes.fromhex(shown.thought))
        seen = [said for said in old.statements if said.body.id.hex() in shown.statements]
        if not seen:
            return Change("skip", old.id, "", item.kind, f"it was forgotten meanwhile (line {item.line})")
        if not reworded and not old.current:
            return Change("skip", old.id, old.text, item.kind, "it was replaced meanwhile")
        # If someone else has replaced it meanwhile, ending the same statements makes the two a conflict.
        seen = [said for said in seen if said in old.standing] or seen
        spaces = {self._for_text(space) for space in drafts.spaces(seen)}
        said = self._statement(item, "" if reworded else old.text)
        widest = [s for s in seen if s.audiences - {LOCAL, ME}] or [s for s in seen if ME in s.audiences] or seen
        details = {name: value for s in widest for name, value in s.body.details.items() if name in _CARRIED}
        if reworded:
            details |= corrects(old) if thought_id(said.text) != old.id else {}
            details |= held_back(old, self._project.audience) if {space.audience for space in spaces} == {ME} else {}
        named = {file for s in widest for file in s.body.files} - set(mentions(old.text)[0])
        said = replace(
            said,
            branch=old.lead.body.branch,
            details=details,
            files=tuple(dict.fromkeys([*said.files, *sorted(named)])),
        )
        new = thought_id(said.text)
        written = list(self._explaining(item, shown, old, said, spaces))
        if new != old.id:
            ends = Replacement(_new_id(), old.id, (), new, said.at)
            written += self._stating(said, spaces) + drafts.ending(ends, seen, {space.audience for space in spaces})
            pin = Mark(_new_id(), new, "pin", said.at)
            written += [Draft(space, pin) for space in sorted(spaces) if old.marked("pin")]
            return Change("replace", new, said.text, said.kind, old.text, written)
        if moved:  # the latest statement gives the kind, and a teammate's clock may be ahead
            written += self._stating(replace(said, at=max(said.at, old.lead.body.at + 0.001)), spaces)
            return Change("move", new, said.text, said.kind, shown.kind, written)
        return Change("explain", new, said.text, said.kind, drafts=written) if written else None

    def _explaining(
        self, item: Item, shown: Shown, old: Thought, said: Statement, spaces: set[Space]
    ) -> Iterator[Draft]:
        """A reason may have had a narrower audience than its thought. It keeps it, reworded or not."""
        held, wanted = own_reasons(old), {fingerprint(*reason): reason for reason in item.reasons}
        dropped = [held[mark] for mark in shown.reasons if mark in held and mark not in wanted]
        same_thought = thought_id(said.text) == old.id
        for mark, reason in wanted.items():
            if (mark in held and same_thought) or (mark in shown.reasons and mark not in held):
                continue
            reach = spaces
            for earlier in [held[mark]] if mark in held else dropped:
                reach = drafts.meeting(reach, earlier.audiences)
            yield from self._giving(item, said, reason, reach)
        for earlier in dropped if same_thought else ():
            yield from drafts.retracting(earlier, said.at)

    def _for_text(self, space: Space) -> Space:
        """New words go no further than the project's other writes."""
        return self._writable(Space(space.project, narrowest(space.audience, self._project.audience)))

    def _writable(self, space: Space) -> Space:
        """What came from a team that this node has left can no longer be written there."""
        is_member = self._store.circles[space.audience].is_active(self._store.own)
        return space if is_member else Space(space.project, narrowest(space.audience, ME))

    def _removed(self, shown: Shown) -> Change | None:
        old, now = self._thought(bytes.fromhex(shown.thought)), self._occasion.at
        if not old.statements:
            return None
        if any(said.body.id.hex() not in shown.statements for said in old.statements):
            return Change("skip", old.id, old.text, shown.kind, "it was said again meanwhile, so it stays")
        written, beyond = self._forgetting(old)
        if not any(entry in beyond for said in old.statements for entry in said.entries):
            return Change("forget", old.id, old.text, shown.kind, drafts=written)
        marks = drafts.marking(Mark(_new_id(), old.id, "archive", now), old)
        written = [replace(draft, space=self._writable(draft.space)) for draft in marks]
        return Change("archive", old.id, old.text, shown.kind, drafts=written)


def _checked(text: str, line: int) -> str:
    if len(text.encode(errors="replace")) > MAX_INPUT_BYTES:
        raise BadLine(line, f"this item is longer than {MAX_INPUT_BYTES} bytes; split it")
    if not (text := clean(text)):
        raise BadLine(line, "this item has no text; write one, or delete the line")
    return text


def _new_id() -> bytes:
    return secrets.token_bytes(16)
