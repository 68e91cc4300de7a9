"""Sorts a transcript's events by who may hear them. An exchange is a prompt with all that follows it.

What the user says midway, such as an answer to a form, is part of it. A reply may repeat its prompt,
so it never goes further than the prompt may, wherever and whenever it was written.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from ck_crdt.entries import narrowest
from ck_extraction.context import context
from ck_extraction.dialogue import Action, Event, Header, Turn
from ck_node.memory.audiences import Audiences
from ck_node.memory.consent import Consent, Request
from ck_node.projects import Project


class Heard(NamedTuple):
    turn: Turn
    project: Project | None  # with the audience that the turn may reach; None if it is not to be captured


@dataclass
class Reading:
    """How far one pass through a transcript has come. It holds dialogue, and so is kept in memory only."""

    project: Project
    request: Request
    parent: "Reading | None" = None  # a subagent's prompts are its parent's words
    recent: list[Heard] = field(default_factory=list)
    prompt: Heard | None = None  # that opened the exchange under way
    passed_over: bool = False  # it left out a turn that a person could still ask for
    unwanted: bool = False  # the user asked that the exchange under way not be remembered


class Run(NamedTuple):
    """Consecutive events with one audience, and the earlier turns that this audience may see too."""

    project: Project
    events: list[Event]
    context: list[Turn]
    prompt: str  # of the exchange that was under way when it began


class Exchanges:
    def __init__(self, consent: Consent, audiences: Audiences) -> None:
        self._consent, self._audiences = consent, audiences

    def runs(self, reading: Reading, header: Header, events: Sequence[Event]) -> Iterator[Run]:
        """What may be captured of redacted events. `reading` moves on as they are taken."""
        permitted = list(zip(events, self._permits(reading, header, events), strict=True))
        for project, group in groupby(permitted, lambda pair: pair[1]):
            run = [event for event, _ in group]
            if project:
                earlier = [heard.turn for heard in reading.recent if _within(project, heard.project)]
                yield Run(project, run, earlier, reading.prompt.turn.text if reading.prompt else "")
            heard = [Heard(event, project) for event in run if isinstance(event, Turn)]
            every = [*reading.recent, *(one for one in heard if one.turn.text)]
            kept = set(map(id, context([one.turn for one in every])))
            reading.recent = [one for one in every if id(one.turn) in kept]
            reading.prompt = next((one for one in reversed(heard) if one.turn.role == "user"), reading.prompt)

    def _permits(self, reading: Reading, header: Header, events: Sequence[Event]) -> Iterator[Project | None]:
        prompts = [event for event in events if isinstance(event, Turn) and event.role == "user"]
        wishes = iter(self._audiences.wishes(prompts))
        opening = [reading.prompt.project] if reading.prompt else []
        above = [reading.parent.prompt.project] if reading.parent and reading.parent.prompt else []
        folder = (reading.recent[-1].turn.cwd if reading.recent else "") or header.cwd
        for event in events:
            folder = (event.cwd if isinstance(event, Turn | Action) else "") or folder
            when = (event.earliest if isinstance(event, Turn) else 0) or event.at, event.at
            project = self._consent.permit(reading.project, reading.request, header.conversation, folder, *when)
            reading.passed_over |= project is None and isinstance(event, Turn)
            if isinstance(event, Turn) and event.role == "user":
                if wish := next(wishes):
                    self._audiences.note_wish(header.conversation, event)
                reading.unwanted = wish == "forget" or (event.midway and reading.unwanted)
                own = None if wish == "forget" else project and (project.kept_private() if wish else project)
                opening = [*opening, own] if event.midway else [own]
            for limit in (*opening, *above):
                project = _held_to(limit, project)
            yield project


def _held_to(prompt: Project | None, reply: Project | None) -> Project | None:
    if not prompt or not reply:
        return None
    if prompt.id not in reply.ids:  # the agent moved to another project, whose team was not being spoken to
        return prompt.kept_private()
    return replace(reply, audience=narrowest(prompt.audience, reply.audience), private=prompt.private or reply.private)


def _within(project: Project, earlier: Project | None) -> bool:
    """Whether all who get a project's captures may hear what was said under the `earlier` permit."""
    return _held_to(earlier, project) == project
