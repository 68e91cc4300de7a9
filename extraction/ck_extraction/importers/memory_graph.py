"""The file of MCP's reference memory server: entities with their observations, and relations between entities."""

from collections.abc import Iterator
from pathlib import Path

from ck_extraction.importers.kinds import kind_of
from ck_extraction.importers.notes import BadImport, Note, fitted
from ck_extraction.readers.records import Record, as_text

ENTITY_KEYS = frozenset(("type", "name", "entitytype", "observations"))
RELATION_KEYS = frozenset(("type", "from", "to", "relationtype"))
# The server's suggested prompt has an agent keep what it learns about its user and the people around them.
PEOPLE = frozenset(("person", "people", "user", "human", "individual", "contact", "colleague", "preference"))


def graph_rows(row: Record) -> list[Record]:
    """The entities and relations in a row: itself, or those of a whole graph as `read_graph` gives it."""
    if "text" in row:
        return []
    if row.get("type") in ("entity", "relation"):
        return [row]
    if "type" not in row and (kind := "entity" * ("observations" in row) or "relation" * ("relationType" in row)):
        return [row | {"type": kind}]  # as the server's tools take them
    if row.keys() <= {"entities", "relations"} and all(isinstance(rows, list) for rows in row.values()):
        parts = (("entity", row.get("entities", [])), ("relation", row.get("relations", [])))
        return [(one if isinstance(one, dict) else {}) | {"type": kind} for kind, rows in parts for one in rows]
    return []


def graph_notes(path: Path, rows: list[tuple[int, Record]]) -> list[Note]:
    people = {as_text(row.get("name")) for _, row in rows if not PEOPLE.isdisjoint(_sort(row).lower().split())}
    return fitted([note for line, row in rows for note in _notes(path, line, row, people | {"default_user"})])


def _sort(row: Record) -> str:
    return as_text(row.get("entityType")).replace("_", " ").strip()


def _notes(path: Path, line: int, row: Record, people: set[str]) -> Iterator[Note]:
    def given(key: str) -> str:
        if not (value := as_text(row.get(key))).strip():
            raise BadImport(path, line, f"this {row['type']} has no `{key}`; correct or remove it")
        return value

    if row["type"] == "relation":
        source, target = given("from"), given("to")
        text = f"{source} {given('relationType').replace('_', ' ')} {target}"
        yield Note(text, "fact", ref=source, line=line, private=not people.isdisjoint((source, target)))
        return
    name, observations = given("name"), row.get("observations") or []
    if not isinstance(observations, list) or not all(isinstance(one, str) for one in observations):
        raise BadImport(path, line, "`observations` is not a list of strings; correct or remove it")
    subject = f"{name} ({_sort(row)})" if _sort(row) else name
    for said in [text for one in observations if (text := as_text(one).strip())] or [""]:
        text = f"{subject}: {said}" if said else subject
        yield Note(text, kind_of(said, [_sort(row)]), ref=name, line=line, private=name in people)
