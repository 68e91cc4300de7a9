"""What a person says that a rule guards against, in place of what was read from its words.

It is a detail of a statement, so it reaches whoever has the rule, and is forgotten with it. Each line is a sort and a
value. Releases that do not know the detail, or a sort, pass over it.
"""

from collections.abc import Callable, Mapping, Sequence

from ck_crdt.view import Thought
from ck_node.guards.prohibitions import Prohibition
from ck_node.guards.targets import Code, Name, Place, Target, Words

DETAIL = "guards"
NOTHING, AS_WORDED = "nothing", "as worded"
MAX_LINES, MAX_VALUE_CHARACTERS = 20, 200

_SORTS: dict[str, Callable[[str], Target]] = {
    "command": lambda value: Words(tuple(value.split())),
    "package": lambda value: Name(value.lower()),
    "path": Place,
    "code": Code,
}


def written(values: Mapping[str, Sequence[str]]) -> str:
    return "\n".join(f"{sort} {' '.join(value.split())}" for sort in _SORTS for value in values[sort])


def of(thought: Thought) -> str:
    """The latest that stands; empty if the rule is taken as worded."""
    given = [
        said.body.details[DETAIL] for said in thought.standing if DETAIL in said.body.details and said.body.by_user
    ]
    return "" if given[-1:] in ([], [AS_WORDED]) else given[-1]


def read(correction: str) -> list[Prohibition]:
    lines = (line.strip().partition(" ") for line in correction.split("\n")[:MAX_LINES])
    values = ((sort, value.strip()[:MAX_VALUE_CHARACTERS]) for sort, _, value in lines)
    return [Prohibition(_SORTS[sort](value)) for sort, value in values if sort in _SORTS and value]
