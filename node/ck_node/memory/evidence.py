"""Evidence: the redacted dialogue that thoughts came from. It is no entry, so it cannot leave this machine."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ck_crdt.thoughts import Replacement, derived_id, thought_id
from ck_extraction.dialogue import Turn
from ck_extraction.extract import Passage
from ck_extraction.remarks import most_like_an_end
from ck_node.store import EVIDENCE, SOURCE, Flag, Record, Store, Stored, Write

MAX_SPANS = 64  # kept for one thought, and as many passages


def spans_of(turn: Turn, sentences: Iterable[int]) -> list[bytes]:
    """Names for sentences that hold no text, and are the same in a fork, a copy or a second reading."""
    said = hashlib.sha256(turn.text.encode()).digest()
    return [derived_id(said, str(sentence))[:8] for sentence in sentences]


def passage_spans(passage: Passage) -> list[bytes]:
    return spans_of(passage.turn, range(passage.first, passage.last + 1))


def keep(
    store: Store, project: str, passages: Sequence[tuple[Passage, Record]], vectors: Mapping[bytes, bytes]
) -> None:
    """Store passages. Each comes with a record that says who said it, where and when."""
    with store.writing(sync=False) as write:
        for passage, said in passages:
            passage_id = hashlib.sha256(derived_id(EVIDENCE, said.conversation, passage.text)).digest()
            number = store.entry_set.assign(project, passage_id, write.batch)
            if write.edit(number):
                continue
            record = write.create(project, number).record
            record.MergeFrom(said)
            record.id, record.text, record.kind, record.current = passage_id, passage.text, EVIDENCE, True
            record.salience = record.confidence = passage.salience
            record.heat, record.heat_at = 1.0, min(record.at, write.now)
            record.spans[:] = passage_spans(passage)
            if vector := vectors.get(thought_id(passage.text)):
                record.vector, record.encoder = vector, store.encoding.number


def connect(store: Store, project: str, conversation: str, sources: Mapping[bytes, Sequence[bytes]], last: int) -> None:
    """Note the sentences that each thought came from, and link it with those of the `last` passages that hold them."""
    if not sources or project not in store.entry_set.projects:
        return
    numbers = store.records.thread(store.entry_set.projects[project], conversation, evidence=True)[-last:]
    holders = {span: stored.number for stored in store.records.each(numbers) for span in stored.record.spans}
    with store.writing(sync=False) as write:
        for thought_hash, spans in sources.items():
            if not (thought := write.edit(store.entry_set.number(project, thought_hash))):
                continue
            thought.record.spans[:] = list(dict.fromkeys([*thought.record.spans, *spans]))[:MAX_SPANS]
            linked = {link.number for link in thought.record.links if link.relation == SOURCE}
            for number in dict.fromkeys(holders[span] for span in spans if span in holders):
                if number not in linked and len(linked) < MAX_SPANS and (passage := write.edit(number)):
                    thought.record.links.add(relation=SOURCE, number=number)
                    passage.record.links.add(relation=SOURCE, number=thought.number)


def of_ending(store: Store, projects: Sequence[str], act: Replacement, text: str) -> Stored | None:
    """Of the turn that ended the thought `text`, the passage that tells most of that. An act holds no words."""
    threads = (store.records.thread(one, act.conversation, True) for one in store.entry_set.project_numbers(projects))
    numbers = [number for thread in threads for number in thread] if act.judged and act.conversation else []
    passages = {one.record.text: one for one in store.records.each(numbers) if one.record.at == act.at}
    return passages.get(most_like_an_end(text, passages))


def drop(write: Write, number: int) -> Record | None:
    if not (stored := write.edit(number)) or stored.record.kind != EVIDENCE:
        return None
    write.delete(number)
    write.entry_set.release(write.entry_set.project_names[stored.record.project], stored.record.id, write.batch)
    return stored.record


def bound(store: Store, limit: int) -> int:
    """Drop the oldest passages past `limit`. Returns how many went."""
    catalog = store.catalog
    numbers = np.flatnonzero(catalog.mask(flags=Flag.PRESENT, kinds=[EVIDENCE]))
    if len(numbers) <= limit:
        return 0
    oldest = numbers[np.argsort(catalog.columns["at"][numbers], kind="stable")[: len(numbers) - limit]].tolist()
    for start in range(0, len(oldest), 500):
        with store.writing(sync=False) as write:
            write.needs_scrub = not limit  # evidence was turned off, and must leave the files too
            for number in oldest[start : start + 500]:
                drop(write, number)
    return len(oldest)
