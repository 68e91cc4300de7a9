"""ck-node's hooks in a JSON settings file."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from ck_node.agents.configs import jsontext, launchers

TIMEOUT_SECONDS = 3  # the client gives up after one by itself; Codex allows SessionEnd no more than this


class Hook(NamedTuple):
    event: str  # by the agent's own name for it
    matcher: str = ""  # names between bars; empty for all
    since: int = 1  # the revision of the wiring that brought it


class Found(NamedTuple):
    location: tuple[str | int, ...]
    matcher: str
    command: str


@dataclass(frozen=True)
class HookList:
    """Ours go last, and what is new gets an entry of its own: an agent may trust a hook by its position and content."""

    agent: str
    command: str
    hooks: Sequence[Hook]
    fields: Mapping[str, object]  # of each entry, beside its command
    key: str = "command"
    grouped: bool = True  # entries stand in groups that share a matcher, or else straight in the event's list
    header: Mapping[str, object] = field(default_factory=dict)  # what the file needs beside its hooks

    @property
    def revision(self) -> int:
        return max(hook.since for hook in self.hooks)

    def newer_than(self, revision: int) -> Self:
        return replace(self, hooks=[hook for hook in self.hooks if hook.since > revision])

    def add(self, text: str | None) -> str:
        text = jsontext.or_empty(text)
        jsontext.section(text, "hooks")
        for key in self.header.keys() - jsontext.loads(text).keys():
            text = jsontext.put(text, (key,), self.header[key])
        for event, matcher, _ in self.hooks:
            present = [one for one in self._found(text, event) if launchers.calls_hook(one.command, self.agent)]
            for one in present:
                if one.command != self.command:
                    text = jsontext.put(text, (*one.location, self.key), self.command)
            missing = [name for name in matcher.split("|") if not any(_matches(one.matcher, name) for one in present)]
            if missing:
                text = jsontext.put(text, ("hooks", event, len(_listed(text, event))), self._entry("|".join(missing)))
        return text

    def remove(self, text: str) -> str:
        for one in reversed(self.ours(text)):
            text = jsontext.prune(text, one.location, whole=3 * self.grouped)
        return text

    def ours(self, text: str) -> list[Found]:
        events = dict.fromkeys(hook.event for hook in self.hooks)
        return [one for event in events for one in self._found(text, event) if one.command == self.command]

    def _entry(self, matcher: str) -> dict[str, object]:
        entry, matching = {"type": "command", self.key: self.command, **self.fields}, {"matcher": matcher}
        return {**(matching if matcher else {}), **({"hooks": [entry]} if self.grouped else entry)}

    def _found(self, text: str, event: str) -> list[Found]:
        found = []
        for at, item in enumerate(_listed(text, event)):
            if not isinstance(item, dict):
                continue
            matcher = str(item.get("matcher") or "")
            if not self.grouped:
                found.append(Found(("hooks", event, at), matcher, str(item.get(self.key))))
            elif isinstance(item.get("hooks"), list):
                found += [
                    Found(("hooks", event, at, "hooks", inner), matcher, str(entry.get(self.key)))
                    for inner, entry in enumerate(item["hooks"])
                    if isinstance(entry, dict)
                ]
        return found


def _listed(text: str, event: str) -> list[Any]:
    listed = jsontext.section(text, "hooks").get(event, [])
    if not isinstance(listed, list):
        raise ValueError(f'its "hooks.{event}" is not a list')
    return listed


def _matches(matcher: str, name: str) -> bool:
    with suppress(re.error):
        return not name or matcher in ("", "*") or bool(re.fullmatch(matcher, name))
    return False
