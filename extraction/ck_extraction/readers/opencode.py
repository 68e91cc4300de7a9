"""OpenCode's messages, which change in place while the model writes them.

The cursor keeps, for each session, the last message that was read and the time of the last change that was seen.
A fork gives its copies of the messages new ids and keeps their times, so events are named by those.
"""

import json
import time
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ck_extraction.dialogue import Chunk, Compaction, Event, Header, Turn, Usage
from ck_extraction.readers import answers, speech, tools
from ck_extraction.readers.batch import Batch
from ck_extraction.readers.log import derived_id
from ck_extraction.readers.opencode_stores import (
    Files,
    Message,
    Session,
    Store,
    is_session,
    json_file,
    open_database,
    session_files,
)
from ck_extraction.readers.reader import Reader, Source
from ck_extraction.readers.records import (
    Record,
    TranscriptError,
    as_count,
    as_list,
    as_record,
    as_records,
    as_text,
    as_time,
    decoded,
    is_sqlite,
)
from ck_extraction.readers.trail import REMEMBERED_TURNS, Remembered

ABANDONED_SECONDS = 3600  # an unfinished message that has not changed for this long is read as it is
REFUSAL = "The user rejected permission to use this specific tool call with the following feedback: "


class OpenCodeReader(Reader):
    agent, title = "opencode", "OpenCode"
    has_one_store = True

    def owns(self, path: Path) -> bool:
        return bool(_files(path)) or (path.is_file() and is_sqlite(path))

    def read(self, path: Path, cursor: str, conversation: str) -> Iterator[Chunk]:
        with _opened(path) as store:
            sessions = [session for session in store.sessions() if conversation in ("", session.id)]
            if conversation and not sessions:
                raise TranscriptError(f"{path} holds no conversation {conversation!r}; see `opencode session list`")
            marks = as_record(decoded(cursor).get("sessions"))
            for session in sessions:
                yield from _chunks(store, session, marks)

    def folders(self, path: Path) -> dict[str, str]:
        with _opened(path) as store:
            return {session.id: session.cwd for session in store.sessions()}

    def discover(self, home: Path, environ: Mapping[str, str], since: float) -> Iterator[Source]:
        """The older files are left behind when they move into the database, which then comes first."""
        root = Path(environ.get("XDG_DATA_HOME") or home / ".local" / "share") / "opencode"
        found: dict[str, Source] = {}
        with suppress(OSError):
            for path in sorted(root.glob("opencode*.db")):
                with suppress(TranscriptError), open_database(path) as database:
                    for session in database.sessions():
                        first, last = database.span(session)
                        found[session.id] = self._source(session, as_time(last), str(first or ""))
            files = [path for path in session_files(root / "storage") if path.stem not in found]
            for session in Files([path for path in files if path.stat().st_mtime >= since]).sessions():
                found[session.id] = self._source(session, session.path.stat().st_mtime, "")
        return (source for source in found.values() if source.cwd and source.modified >= since)

    def _source(self, session: Session, modified: float, opening: str) -> Source:
        return Source(self.agent, session.path, session.id, session.cwd, modified, opening, session.id)


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        return session_files(path) or session_files(path / "storage")
    return [path] if path.suffix == ".json" and is_session(json_file(path)) else []


@contextmanager
def _opened(path: Path) -> Iterator[Store]:
    if files := _files(path):
        yield Files(files)
    else:
        with open_database(path) as database:
            yield database


def _chunks(store: Store, session: Session, marks: Record) -> Iterator[Chunk]:
    header = Header(OpenCodeReader.agent, session.id, session.cwd, session.parent, "subagent" if session.parent else "")
    mark = marks[session.id] = as_record(marks.get(session.id))
    last, changed = (as_count(mark.get("created")), as_text(mark.get("id"))), as_count(mark.get("changed"))
    messages = store.messages(session)
    names = [_name(messages, index) for index in range(len(messages))]
    if "turns" not in mark:  # an older cursor, or none
        read = [name for name, one in zip(names, messages, strict=True) if (one.created, one.id) <= last]
        mark["turns"] = read[-REMEMBERED_TURNS:]
    before, remembered, batch = dict(mark), Remembered(mark), Batch()
    end = next((index for index, message in enumerate(messages) if message.id == session.reverted), len(messages))
    standing, erased = set(names[:end]), set(map(_message_of, remembered.ids("erased")))
    gone = [turn for turn in remembered.ids() if messages and _message_of(turn) not in standing]
    for event in remembered.erase(gone, as_time(session.updated)):
        batch.add(event, "")
    for index, message in enumerate(messages[:end]):
        if (message.created, message.id) <= last and message.updated <= changed and names[index] not in erased:
            continue
        record, parts = store.content(session, message)
        if not _settled(message, record, parts) and not _overtaken(store, session, messages[index + 1 :]):
            break
        cwd = _folder(record) or _reply_folder(store, session, messages[index + 1 : index + 2]) or session.cwd
        events = _events(replace(session, cwd=cwd), message, names[index], record, parts)
        if approved := [part for part in parts if part.get("tool") == "plan_exit" and _is_completed(part)]:
            where = Turn(f"{names[index]}/plan", "user", "", _ended(approved[0], message), cwd=cwd)
            events += answers.approval(where, _plan(store, session, messages[: index + 1]))
        if batch.ends_before(events):
            yield batch.take(header, json.dumps({"sessions": marks}))
        for event in events:
            for one in remembered.heard(event) if isinstance(event, Turn) else [event]:
                batch.add(one, f"message {message.id}")
        if not record or not all(parts):
            batch.skip(f"message {message.id}", "not a JSON object")
        created, key = max(last, (message.created, message.id))
        mark.update(created=created, id=key, changed=max(as_count(mark.get("changed")), message.updated))
    if mark != before:
        yield batch.take(header, json.dumps({"sessions": marks}))


def _message_of(turn: str) -> str:
    return turn.partition("/")[0]


def _is_completed(part: Record) -> bool:
    return as_record(part.get("state")).get("status") == "completed"


def _ended(part: Record, message: Message) -> float:
    """A form can stay open for long."""
    return as_time(as_record(as_record(part.get("state")).get("time")).get("end")) or as_time(message.created)


def _plan(store: Store, session: Session, messages: list[Message]) -> str:
    """The plan is a file, put together again from the calls that wrote it."""
    plan = ""
    for message in messages:
        for part in filter(_is_completed, store.content(session, message)[1]):
            arguments = as_record(part["state"].get("input"))
            if answers.is_plan_file(as_text(arguments.get("filePath"))):
                plan = answers.revised(plan, arguments, "oldString", "newString")
    return plan


def _through_tool(where: Turn, tool: str, state: Record) -> list[Event]:
    error = as_text(state.get("error")).removeprefix("Error: ")
    if error.startswith(REFUSAL):
        return answers.remark(where, error.removeprefix(REFUSAL))
    questions = as_records(as_record(state.get("input")).get("questions")) if tool == "question" else []
    given = as_list(as_record(state.get("metadata")).get("answers"))
    return answers.answered(where, questions, [list(map(as_text, as_list(one))) for one in given])


def _settled(message: Message, record: Record, parts: list[Record]) -> bool:
    if record.get("role") == "user" and parts and all(parts):
        return True
    if as_record(record.get("time")).get("completed") or record.get("error"):
        return True
    return time.time() - as_time(max(message.created, message.updated)) > ABANDONED_SECONDS


def _overtaken(store: Store, session: Session, later: list[Message]) -> bool:
    """A later prompt proves nothing, since the user can type while the model writes."""
    return any(store.content(session, message)[0].get("role") == "assistant" for message in later)


def _folder(record: Record) -> str:
    return as_text(as_record(record.get("path")).get("cwd"))


def _reply_folder(store: Store, session: Session, following: list[Message]) -> str:
    """A prompt names no folder, and a session can be continued from another one."""
    return _folder(store.content(session, following[0])[0]) if following else ""


def _name(messages: list[Message], index: int) -> str:
    """By its time, and its place among the messages of that same millisecond."""
    created = messages[index].created
    first = bisect_left(messages, created, key=lambda message: message.created)
    return derived_id(created, index - first) if created else messages[index].id


def _events(session: Session, message: Message, name: str, record: Record, parts: list[Record]) -> list[Event]:
    at = as_time(message.created)
    texts = [
        as_text(part.get("text"))
        for part in parts
        if part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored")
    ]
    if record.get("role") == "user":
        # A slash command is stored as its template with the arguments filled in, here as a task for a subagent.
        texts += [as_text(part.get("prompt")) for part in parts if part.get("type") == "subtask"]
        blocks = [] if session.parent else [_unquoted(text) for text in texts]
        text, private = speech.joined(blocks, "user"), speech.is_private(blocks)
        return [Turn(name, "user", text, at, cwd=session.cwd, private=private)] if text or private else []
    if record.get("role") != "assistant":
        return []
    usage = _usage(name, at, record)
    context = usage.input + usage.cache_read + usage.cache_write
    events: list[Event] = [usage] if context or usage.output else []
    if record.get("summary") is True:
        return [*events, Compaction(name, at)]
    if text := speech.joined(texts, "assistant"):
        events.append(Turn(name, "assistant", text, at, context_tokens=context, cwd=session.cwd))
    for index, part in enumerate(parts):
        if part.get("type") == "tool":
            state = as_record(part.get("state"))
            call = as_text(part.get("callID")) or derived_id(name, index)
            failed = state.get("status") == "error" or bool(as_record(state.get("metadata")).get("exit"))
            tool, arguments = as_text(part.get("tool")), as_record(state.get("input"))
            events.append(tools.action(call, tool, arguments, at, session.cwd, failed))
            events += _through_tool(
                Turn(f"{name}/{index}", "user", "", _ended(part, message), cwd=session.cwd), tool, state
            )
    return events


def _usage(name: str, at: float, record: Record) -> Usage:
    tokens = as_record(record.get("tokens"))
    cache = as_record(tokens.get("cache"))
    output = as_count(tokens.get("output")) + as_count(tokens.get("reasoning"))
    read, written = as_count(cache.get("read")), as_count(cache.get("write"))
    response = derived_id(name, as_record(record.get("time")).get("completed"))  # subagents may start at one moment
    return Usage(response, at, as_text(record.get("modelID")), as_count(tokens.get("input")), output, read, written)


def _unquoted(prompt: str) -> str:
    """`opencode run` wraps its argument in quotes, and escapes those inside."""
    inner = prompt[1:-1]
    if inner and prompt[0] == '"' == prompt[-1] and '"' not in inner.replace('\\"', ""):
        return inner.replace('\\"', '"')
    return prompt
