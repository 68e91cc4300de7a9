"""OpenCode's messages, which change in place while the model writes them.

The cursor keeps, for each session, the last message that was read and the time of the last change that was seen.
A fork gives its copies of the messages new ids and keeps their times, so events are named by those.
"""

import json
import time
from bisect import bisect_left
from collections.abc import Iterator

from ck_extraction.dialogue import Chunk, Compaction, Event, Header, Turn, Usage
from ck_extraction.readers import speech, tools
from ck_extraction.readers.batch import Batch
from ck_extraction.readers.log import derived_id
from ck_extraction.readers.opencode_stores import Message, Session, Store
from ck_extraction.readers.records import Record, as_count, as_record, as_text, as_time, decoded

ABANDONED_SECONDS = 3600  # an unfinished message that has not changed for this long is read as it is


def read_sessions(store: Store, sessions: list[Session], cursor: str) -> Iterator[Chunk]:
    marks = as_record(decoded(cursor).get("sessions"))
    for session in sessions:
        yield from _chunks(store, session, marks)


def _chunks(store: Store, session: Session, marks: Record) -> Iterator[Chunk]:
    header = Header("opencode", session.id, session.cwd, session.parent, "subagent" if session.parent else "")
    before = as_record(marks.get(session.id))
    last, changed = (as_count(before.get("created")), as_text(before.get("id"))), as_count(before.get("changed"))
    messages = store.messages(session)
    batch = Batch()
    for index, message in enumerate(messages):
        if (message.created, message.id) <= last and message.updated <= changed:
            continue
        record, parts = store.content(session, message)
        if not _settled(message, record, parts) and not _overtaken(store, session, messages[index + 1 :]):
            break
        events = _events(session, message, _name(messages, index), record, parts)
        if batch.ends_before(events):
            yield batch.take(header, json.dumps({"sessions": marks}))
        for event in events:
            batch.add(event, f"message {message.id}")
        if not record or not all(parts):
            batch.skip(f"message {message.id}", "not a JSON object")
        mark = as_record(marks.get(session.id))
        created, key = max(last, (message.created, message.id))
        newest = max(as_count(mark.get("changed")), message.updated)
        marks[session.id] = {"created": created, "id": key, "changed": newest}
    if marks.get(session.id, before) is not before:
        yield batch.take(header, json.dumps({"sessions": marks}))


def _settled(message: Message, record: Record, parts: list[Record]) -> bool:
    if record.get("role") == "user" and parts and all(parts):
        return True
    if as_record(record.get("time")).get("completed") or record.get("error"):
        return True
    return time.time() - as_time(max(message.created, message.updated)) > ABANDONED_SECONDS


def _overtaken(store: Store, session: Session, later: list[Message]) -> bool:
    """A later prompt proves nothing, since the user can type while the model writes."""
    return any(store.content(session, message)[0].get("role") == "assistant" for message in later)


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
        text = "" if session.parent else speech.joined([_unquoted(text) for text in texts], "user")
        return [Turn(name, "user", text, at)] if text else []
    if record.get("role") != "assistant":
        return []
    usage = _usage(name, at, record)
    context = usage.input + usage.cache_read + usage.cache_write
    events: list[Event] = [usage] if context or usage.output else []
    if record.get("summary") is True:
        return [*events, Compaction(name, at)]
    if text := speech.joined(texts, "assistant"):
        events.append(Turn(name, "assistant", text, at, context_tokens=context))
    for index, part in enumerate(parts):
        if part.get("type") == "tool":
            state = as_record(part.get("state"))
            call = as_text(part.get("callID")) or derived_id(name, index)
            failed = state.get("status") == "error" or bool(as_record(state.get("metadata")).get("exit"))
            tool, arguments = as_text(part.get("tool")), as_record(state.get("input"))
            events.append(tools.action(call, tool, arguments, at, session.cwd, failed))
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
