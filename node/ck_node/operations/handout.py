"""The team's standing rules, traps and decisions as a section of AGENTS.md. That file is public."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np

from ck_crdt.entries import GLOBAL, LOCAL, ME
from ck_crdt.thoughts import Reason, Statement
from ck_crdt.view import Signed, Thought
from ck_extraction.importers import BadImport
from ck_extraction.importers.formats import load
from ck_node import results
from ck_node.agents import lines
from ck_node.claims.truth import Truth
from ck_node.delivery.digests import weighed
from ck_node.machine.errors import CkError
from ck_node.memory import scopes
from ck_node.memory.audiences import Audiences
from ck_node.memory.presenting import is_live
from ck_node.memory.publishing import Publisher
from ck_node.operations.table import Call, Helper, operation
from ck_node.store import Store
from ck_retrieval.offers.repeats import Gist, gist, is_said
from ck_retrieval.packing import Line, Section, pack, size

MIN_AGENT_CONFIDENCE = 0.5  # what capture doubted in an agent's words is left out
TITLES = {
    "hard_constraint": "Rules",
    "danger_zone": "Take care",
    "soft_constraint": "Conventions",
    "decision": "Decisions",
    "dead_end": "Tried and dropped",
    "fact": "Worth knowing",
}
OPENING = ("<!-- ck-node export: begin -->", "## Project memory")
CLOSING = "<!-- ck-node export: end -->"
MIN_BYTES, MAX_BYTES = 200, 100_000
MAX_READ = 3000  # of the weightiest thoughts
USUAL_LINE_BYTES = 40  # of a short one: enough are considered to fill the budget with such
MAX_LINE_BYTES = 800
MAX_PLACES = 3

_Part = TypeVar("_Part", Statement, Reason)
_REASONS = ("because", "instead_of")
_IMPORT = re.compile(r"(`[^`]*`)|(?<!\S)(@[\w~./][^\s`]*)")  # Claude Code and Gemini CLI would read that file in


@dataclass
class Handout(Helper):
    call: Call
    store: Store
    audiences: Audiences
    publisher: Publisher
    truth: Truth

    def lines(self) -> Iterator[tuple[str, Line]]:
        """With their kinds, the weightiest first."""
        numbers, weights = weighed(self.store, self.call.project, TITLES)
        order = np.argsort(-weights, kind="stable")[:MAX_READ]
        weight_of, said = dict(zip(numbers[order].tolist(), weights[order].tolist(), strict=True)), list[Gist]()
        written = self._already_written()
        for stored in self.store.records.each(list(weight_of)):
            if stored.record.text in written:
                continue
            whole = self.call.presenter.thought(stored.record.id)
            if not self._is_settled(whole) or not (public := self._public(whole)).current:
                continue
            lead = public.lead.body
            is_sure = lead.by_user or lead.confidence >= MIN_AGENT_CONFIDENCE
            if lead.kind not in TITLES or not is_sure or not self.truth.may_tell(self.call.project, stored.record):
                continue
            text, one = _line(public), gist(lead.text)
            if (
                size(text) <= MAX_LINE_BYTES
                and not (lead.captured and is_said(one, said))
                and self._is_discreet(public)
            ):
                said.append(one)
                is_rule = lead.kind == "hard_constraint" and (lead.by_user or not lead.captured)
                yield lead.kind, Line(text, weight_of[stored.number], is_rule)

    def _already_written(self) -> set[str]:
        """By people, in the file that the section goes into. It has often been imported."""
        with suppress(BadImport):
            root = self.call.project.root
            return {note.text for note in load(root / "AGENTS.md", "dmy").notes} if root else set()
        return set()

    def _is_settled(self, thought: Thought) -> bool:
        on_branch = self.truth.footing(self.call.project, thought.id).branch
        return is_live(thought) and not on_branch and not self.call.presenter.rivals(thought)

    def _public(self, thought: Thought) -> Thought:
        """What the project's team holds of it. Without a team, what `share --existing` would consider."""
        project, team = self.call.project, self.call.project.audience
        if team in (ME, LOCAL):
            own = self.store.thought(project.ids, thought.id)  # without what is global
            statements = self.publisher.unshared(project, own)
            reasons = [Signed(reason, []) for reason in self.publisher.reasons(project, own, "")]
        else:
            statements, reasons = _held_by(team, thought.statements), _held_by(team, thought.reasons)
        return Thought(thought.id, statements, reasons, thought.replaced_by)

    def _is_discreet(self, public: Thought) -> bool:
        """Nobody has yet judged what no team holds."""
        if self.call.project.audience not in (ME, LOCAL):
            return True
        lead = public.lead.body
        verdict = self.audiences.judge([lead.text, *(words for _, words in _extras(public))])
        return verdict == "project" or (verdict == "doubt" and lead.by_user and not lead.captured)


def _held_by(team: str, parts: list[Signed[_Part]]) -> list[Signed[_Part]]:
    """By the team's own copy, which may differ from mine."""
    found = []
    for part in parts:
        entries = [one for one in part.entries if one.space.audience == team and one.space.project != GLOBAL]
        if entries and isinstance(body := entries[0].body, type(part.body)):
            found.append(Signed(body, entries))
    return found


def _extras(thought: Thought) -> list[tuple[str, str]]:
    lead, given = thought.lead.body, (reason.body for reason in thought.reasons)
    found = [(one.relation, one.words) for one in given if one.source == thought.id and one.relation in _REASONS]
    found += [("instead", lead.details.get("instead", ""))]
    places = scopes.of(lead) or lead.files * (lead.kind == "danger_zone")
    found += [("in", ", ".join(place for place in places[:MAX_PLACES] if place not in lead.text))]
    return [(label.replace("_", " "), words) for label, words in dict.fromkeys(found) if words not in lead.text]


def _line(thought: Thought) -> str:
    """No text can start a line, open a comment or a tag that agents heed, or import a file."""
    text = lines.inert(" ".join([thought.text, *(f"({label}: {words})" for label, words in _extras(thought))]))
    return "- " + _IMPORT.sub(lambda found: found[1] or f"`{found[2]}`", text.replace("<!--", "‹!--"))


@operation
def export_agents(call: Call, handout: Handout, truth: Truth, /, budget: int = 4000) -> results.Handout:
    """The section is at most `budget` bytes."""
    if not MIN_BYTES <= budget <= MAX_BYTES:
        raise CkError(f"the budget must be from {MIN_BYTES} to {MAX_BYTES} bytes")
    truth.catch_up(call.project.require_on())
    kinds = defaultdict(list)
    for kind, line in islice(handout.lines(), budget // USUAL_LINE_BYTES):
        kinds[kind].append(line)
    if not kinds:
        raise CkError("nothing here is for a team's eyes yet; `ck-node review` lists what waits, and `show` all of it")
    room = budget - sum(map(size, (*OPENING, CLOSING))) - len("\n#") * len(TITLES)
    packed = pack([Section(title, kinds[kind]) for kind, title in TITLES.items()], room)
    body = [line if line.startswith("- ") else f"\n#{line}" for line in packed.lines]
    return {"text": "\n".join([*OPENING, *body, CLOSING, ""]), "left_out": packed.left_out}
