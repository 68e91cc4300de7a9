"""Wires and unwires agents. Every new text is worked out before the first is written, so a refusal changes nothing.

CK_HOME/wiring holds a backup of each file as it was without ck-node, and a record of what was written over it. A file
that nobody has touched since gets its backup back, byte for byte; from any other, only our entries are taken out.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ck_node.agents.wiring import codex_trust, files
from ck_node.agents.wiring.clients import AGENTS, Client, Target, clients
from ck_node.agents.wiring.instructions import remove_instructions
from ck_node.agents.wiring.launchers import refresh_launchers
from ck_node.agents.wiring.report import Report
from ck_node.errors import CkError
from ck_node.rows import from_row

_RECORD = "wiring/record.json"


@dataclass(frozen=True)
class _Written:
    agent: str
    what: str
    sha256: str  # of the text that we wrote
    backup: str | None  # None if there was no file
    folders: list[str]  # those that were made for it


def wire(agents: Sequence[str] | None, ck_home: Path, user_home: Path, environ: Mapping[str, str]) -> Report:
    """Wire the named agents, or with None those that are installed."""
    chosen = _choose(agents, clients(ck_home, user_home, environ), environ)
    report = Report(agents=[client.agent for client in chosen])
    record = _read_record(ck_home)
    ours: dict[Path, str | None] = {}
    theirs: dict[Path, str | None] = {}
    for client in chosen:
        for target in client.targets:
            before = files.read(target.path)
            with _refusing(target.path):
                after = target.entries.add(before)
                original = _without_us(target, before, record.get(target.path))
            if after == before:
                continue
            copy = ck_home.absolute() / "wiring" / f"{client.agent}-{_sha256(str(target.path))[:8]}-{target.path.name}"
            if files.tracked(target.path):
                proposal = copy.with_name(f"proposed-{copy.name}")
                ours[proposal] = after
                report.notes.append(
                    f"git tracks {target.path}, so it was left alone; for {client.title}'s {target.what}, "
                    f"copy {proposal} over it"
                )
                continue
            backup = None if original is None else str(copy)
            made = record[target.path].folders if target.path in record else files.missing_folders(target.path)
            record[target.path] = _Written(client.agent, target.what, _sha256(after), backup, list(map(str, made)))
            ours[copy], theirs[target.path] = original, after
            kept = f" (backup: {backup})" if backup else ""
            report.changes.append(f"{client.title}: added the {target.what} to {target.path}{kept}")
    if theirs:
        ours[ck_home / _RECORD] = _record_text(record)
    refresh_launchers(ck_home)
    files.write_all(ours | theirs)
    if not chosen:
        report.notes.append(f"no agent was found; install one, or name it: `ck-node init --agent {'|'.join(AGENTS)}`")
    if any(client.agent == "codex" and codex_trust.unapproved(client) for client in chosen):
        report.notes.append(f"Codex skips hooks until you approve them: {codex_trust.APPROVAL_STEP}")
    return report


def unwire(ck_home: Path, user_home: Path, environ: Mapping[str, str]) -> Report:
    """Take ck-node out of every agent's settings, and remove its instruction files.

    The launchers stay, because agents that are running still call them.
    """
    report = Report()
    record = _read_record(ck_home)
    texts: dict[Path, str | None] = {}
    for client in clients(ck_home, user_home, environ).values():
        for target in _ever_wired(client, record):
            before = files.read(target.path)
            if before is None or (target.path not in record and "/bin/ck-" not in before):
                continue
            with _refusing(client.hooks.path):
                is_codex_settings = client.agent == "codex" and target == client.server
                bare = codex_trust.without_approvals(client, before) if is_codex_settings else before
            with _refusing(target.path):
                after = _without_us(target, bare, record.get(target.path))
            if after == before:
                continue
            if files.tracked(target.path):
                report.notes.append(f"git tracks {target.path}, so it was left alone; remove ck-node's {target.what}")
                continue
            texts[target.path] = after
            report.changes.append(f"{client.title}: removed the {target.what} from {target.path}")
            if client.agent not in report.agents:
                report.agents.append(client.agent)
    files.write_all(texts | {ck_home / _RECORD: None})
    files.remove_empty([Path(folder) for written in record.values() for folder in written.folders])
    report.changes.extend(remove_instructions(ck_home))
    return report


def wired_agents(ck_home: Path) -> set[str]:
    return {written.agent for written in _read_record(ck_home).values()}


def _choose(agents: Sequence[str] | None, known: Mapping[str, Client], environ: Mapping[str, str]) -> list[Client]:
    if agents is None:
        return [client for client in known.values() if client.is_installed(environ)]
    for agent in agents:
        if agent not in known:
            raise CkError(f"there is no wiring for an agent named {agent!r}; choose from {', '.join(AGENTS)}")
    return [known[agent] for agent in dict.fromkeys(agents)]


def _ever_wired(client: Client, record: Mapping[Path, _Written]) -> list[Target]:
    """The client's files, and any that were wired while the environment named another folder."""
    targets = {target.path: target for target in client.targets}
    for path, written in record.items():
        for target in client.targets:
            if (written.agent, written.what) == (client.agent, target.what):
                targets[path] = replace(target, path=path)
    return list(targets.values())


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
