"""Wires and unwires agents. Every new text is worked out before the first is written, so a refusal changes nothing.

CK_HOME/wiring holds a backup of each file as it was without ck-node, and a record of what was written over it. A file
that nobody has touched since gets its backup back, byte for byte; from any other, only our entries are taken out.
"""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ck_node.agents.adapter import Adapter, Place, Target
from ck_node.agents.adapters import AGENTS, adapters
from ck_node.agents.configs import files, launchers
from ck_node.agents.configs.hooks import HookList
from ck_node.agents.wiring.instructions import remove_instructions
from ck_node.agents.wiring.report import Report
from ck_node.agents.wiring.tracking import tracked
from ck_node.machine.errors import CkError
from ck_node.machine.rows import from_row

_RECORD = "wiring/record.json"
_LAUNCHER = re.compile(r"[/\\]bin[/\\]+ck-")


@dataclass(frozen=True)
class _Written:
    agent: str
    what: str
    sha256: str  # of the text that we wrote
    backup: str | None  # None if there was no file
    folders: list[str]  # those that were made for it
    revision: int = 1  # of the hooks that it was given


class _Changes:
    """New texts for agents' files, with their backups and their record."""

    def __init__(self, place: Place) -> None:
        self._place, self.record, self.report = place, _read_record(place.ck_home), Report()
        self._ours: dict[Path, str | None] = {}
        self._theirs: dict[Path, str | None] = {}

    def put(self, adapter: Adapter, target: Target, before: str | None, after: str) -> None:
        path, written = target.path, self.record.get(target.path)
        with _refusing(path):
            original = _without_us(target, before, written)
        copy = self._place.ck_home / "wiring" / f"{adapter.name}-{_sha256(str(path))[:8]}-{path.name}"
        if tracked(path):
            proposal = copy.with_name(f"proposed-{copy.name}")
            self._ours[proposal] = after
            self.report.notes.append(
                f"git tracks {path}, so it was left alone; for {adapter.title}'s {target.what}, copy {proposal} over it"
            )
            return
        backup = None if original is None else str(copy)
        made = written.folders if written else list(map(str, files.missing_folders(path)))
        revision = _revision(adapter, self._place)
        self.record[path] = _Written(adapter.name, target.what, _sha256(after), backup, made, revision)
        self._ours[copy], self._theirs[path] = original, after
        kept = f" (backup: {backup})" if backup else ""
        self.report.changes.append(f"{adapter.title}: added the {target.what} to {path}{kept}")

    def write(self) -> None:
        record = {self._place.ck_home / _RECORD: _record_text(self.record)} if self._theirs else {}
        files.write_all(self._ours | record | self._theirs)


def wire(agents: Sequence[str] | None, ck_home: Path, user_home: Path, environ: Mapping[str, str]) -> Report:
    """Wire the named agents, or with None those that are installed."""
    place = Place(ck_home.absolute(), user_home, environ)
    chosen, changes = _choose(agents, place), _Changes(place)
    for adapter in chosen:
        for target in adapter.targets(place):
            before = files.read(target.path)
            with _refusing(target.path):
                after = target.entries.add(before)
            if after != before:
                changes.put(adapter, target, before, after)
    launchers.refresh_launchers(ck_home)
    changes.write()
    report = changes.report
    if not chosen:
        report.notes.append(f"no agent was found; install one, or name it: `ck-node init --agent {'|'.join(AGENTS)}`")
    for adapter in chosen:
        report.agents.append(adapter.name)
        report.notes.extend(
            f"{adapter.title} needs one more step: {c.remedy}" for c in adapter.checks(place) if not c.ok
        )
    return report


def upgrade(ck_home: Path, user_home: Path, environ: Mapping[str, str]) -> Report:
    """Bring what is wired up to this version: the launchers, and the hooks that came with it.

    No agent is wired anew, and no hook that the user took out is put back.
    """
    changes = _Changes(place := Place(ck_home.absolute(), user_home, environ))
    if (ck_home / launchers.HOOK).exists():
        launchers.refresh_launchers(ck_home)
    for path, written in list(changes.record.items()):
        adapter = adapters().get(written.agent)
        if not adapter or adapter.asks_to_approve_hooks:
            continue
        target, hooks = adapter.targets(place)[0], adapter.hooks(place).entries
        if written.what == target.what and isinstance(hooks, HookList) and written.revision < hooks.revision:
            before = files.read(path) or ""
            with _refusing(path):
                after = hooks.newer_than(written.revision).add(before) if hooks.ours(before) else before
            if after != before:
                changes.put(adapter, replace(target, path=path), before, after)
    changes.write()
    return changes.report


def unwire(ck_home: Path, user_home: Path, environ: Mapping[str, str]) -> Report:
    """Take ck-node out of every agent's settings, and remove its instruction files.

    The launchers stay, because agents that are running still call them.
    """
    place, report, record = Place(ck_home.absolute(), user_home, environ), Report(), _read_record(ck_home)
    texts: dict[Path, str | None] = {}
    for adapter in adapters().values():
        for target in _ever_wired(adapter, place, record):
            before = files.read(target.path)
            if before is None or (target.path not in record and not _LAUNCHER.search(before)):
                continue
            with _refusing(target.path):
                bare = adapter.without_traces(place, target.path, before)
                after = _without_us(target, bare, record.get(target.path))
            if after == before:
                continue
            if tracked(target.path):
                report.notes.append(f"git tracks {target.path}, so it was left alone; remove ck-node's {target.what}")
                continue
            texts[target.path] = after
            report.changes.append(f"{adapter.title}: removed the {target.what} from {target.path}")
            if adapter.name not in report.agents:
                report.agents.append(adapter.name)
    files.write_all(texts | {ck_home / _RECORD: None})
    files.remove_empty([Path(folder) for written in record.values() for folder in written.folders])
    report.changes.extend(remove_instructions(ck_home))
    return report


def wired_agents(ck_home: Path) -> set[str]:
    return {written.agent for written in _read_record(ck_home).values()}


def is_installed(adapter: Adapter, place: Place) -> bool:
    return adapter.folder(place).is_dir() or shutil.which(adapter.name, path=place.environ.get("PATH", "")) is not None


def _choose(agents: Sequence[str] | None, place: Place) -> list[Adapter]:
    if agents is None:
        return [adapter for adapter in adapters().values() if is_installed(adapter, place)]
    for agent in agents:
        if agent not in AGENTS:
            raise CkError(f"there is no wiring for an agent named {agent!r}; choose from {', '.join(AGENTS)}")
    return [adapters()[agent] for agent in dict.fromkeys(agents)]


def _ever_wired(adapter: Adapter, place: Place, record: Mapping[Path, _Written]) -> list[Target]:
    """The agent's files, and any that were wired while the environment named another folder."""
    targets = {target.path: target for target in adapter.targets(place)}
    for path, written in record.items():
        for target in adapter.targets(place):
            if (written.agent, written.what) == (adapter.name, target.what):
                targets[path] = replace(target, path=path)
    return list(targets.values())


def _revision(adapter: Adapter, place: Place) -> int:
    hooks = adapter.hooks(place).entries
    return hooks.revision if isinstance(hooks, HookList) else 1


def _without_us(target: Target, text: str | None, written: _Written | None) -> str | None:
    if text is None:
        return None
    if written and written.sha256 == _sha256(text):
        backup = files.read(Path(written.backup)) if written.backup else None
        if backup is not None or written.backup is None:
            return backup
    rest = target.entries.remove(text)
    only_ours = written and written.backup is None and "".join((rest or "").split()) in ("", "{}")
    return None if only_ours else rest


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise CkError(f"cannot edit {path}: {error}. Nothing was changed; fix the file and try again") from None


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _read_record(ck_home: Path) -> dict[Path, _Written]:
    """A damaged record is as good as none: our entries can also be recognised by their commands."""
    try:
        rows = json.loads(files.read(ck_home / _RECORD) or "{}")
        return {Path(path): from_row(_Written, row) for path, row in rows.items()}
    except (ValueError, TypeError, AttributeError):
        return {}


def _record_text(record: Mapping[Path, _Written]) -> str:
    return json.dumps({str(path): asdict(written) for path, written in record.items()}, indent=2)
