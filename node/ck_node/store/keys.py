"""Keys for the rows that belong to a project. They are hashes, since no key may hold text."""

from ck_crdt.thoughts import derived_id


def project_key(project: str, name: str | None = None) -> str:
    """The key of one named row; with no name, the start of the keys of all the project's rows."""
    return derived_id(project).hex()[:12] + ("" if name is None else derived_id(name).hex())
