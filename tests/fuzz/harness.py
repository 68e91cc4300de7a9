"""What the fuzzers share: a start from valid samples, and mutations that keep JSON and protobuf readable.

Random bytes seldom get past a parser's first check, so most mutations change one value of a valid input.
"""

import json
import sys
from pathlib import Path
from random import Random

import atheris
from google.protobuf.message import DecodeError

sys.path.append(str(Path(__file__).parents[1]))  # the samples are the tests' own

RAW_SHARE = 0.1  # of mutations, which ignore the structure
REPEATED_SHARE = 0.03
MAX_INPUT_BYTES = 8192
NUMBERS = [0, 1, -1, 2**31, 2**32, 2**63, 10**30, 10**400, 0.5, 1e18, 1e308, float("inf"), float("nan")]
ODD = [*NUMBERS, None, True, "", " ", "\0", "\ud800", "..", [], {}, [[]], [None], [{}], {"": None}]


def fuzz(target, folder, samples, mutate=None):
    """Folders named on the command line keep what is found, for the next run."""
    (corpus := folder / "samples").mkdir()
    for number, sample in enumerate(samples):
        (corpus / str(number)).write_bytes(sample)

    def mutator(data, most, seed):
        random = Random(seed)
        changed = mutate(data, random) if mutate and random.random() > RAW_SHARE else None
        return changed if changed and len(changed) <= most else atheris.Mutate(data, most)

    flags = [f"-max_len={MAX_INPUT_BYTES}", "-len_control=0", "-timeout=30"]
    atheris.Setup([sys.argv[0], *flags, *sys.argv[1:], str(corpus)], target, custom_mutator=mutator)
    atheris.Fuzz()


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def rows_of(data):
    """None unless it is JSON Lines."""
    try:
        return [json.loads(line) for line in data.splitlines()]
    except (ValueError, RecursionError):
        return None


def _nudged(data):
    return atheris.Mutate(data, len(data) + 20)


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def json_mutations(samples):
    """Removes, alters or replaces one value, or grafts on one from the samples."""
    known = [(key, holder[key]) for sample in samples for holder, key in _places(rows_of(sample))]

    def mutate(data, random):
        if not (rows := rows_of(data)):
            return None
        holder, key = random.choice(list(_places(rows)))
        (name, other), move = random.choice(known), random.randrange(6)
        if move == 0:
            del holder[key]
        elif move == 1 and isinstance(holder, list):
            holder.insert(key, random.choice([value for at, value in known if isinstance(at, int)]))
        elif move == 1:
            holder[str(name)] = other
        elif move == 2:
            holder[key] = random.choice([value for at, value in known if at == key] or [other])
        elif move == 3 or not isinstance(holder[key], str):
            holder[key] = random.choice(ODD)
        else:
            holder[key] = _nudged(holder[key].encode(errors="replace")).decode(errors="surrogateescape")
        return lines(rows)

    return mutate


def text_mutations(pieces):
    """Puts a piece in place of a few bytes, now and then many times over: that finds deep nesting and slow patterns."""

    def mutate(data, random):
        at = random.randint(0, len(data))
        piece = random.choice(pieces).encode() * (random.randrange(3000) if random.random() < REPEATED_SHARE else 1)
        return data[:at] + piece + data[at + random.choice((0, 0, 1, 9)) :] if random.random() < 0.6 else None

    return mutate


def mutated_message(kind, data, random, known):
    """A protobuf message with one field changed. `known` are the strings and ids that mean something to the node."""
    try:
        message = kind.FromString(data)
    except DecodeError:
        message = kind()
    _change_field(message, random, known)
    return message.SerializeToString()


def _change_field(message, random, known):
    if not message.DESCRIPTOR.fields:
        return
    present = [field for field, _ in message.ListFields()]
    field = random.choice(present if present and random.random() < 0.5 else message.DESCRIPTOR.fields)
    held = getattr(message, field.name)
    if random.random() < 0.1:
        message.ClearField(field.name)
    elif field.message_type and field.message_type.GetOptions().map_entry:
        key, value = (_scalar(part, "", random, known) for part in field.message_type.fields)
        held[key] = value
    elif field.message_type:
        inner = (random.choice(held) if held and random.random() < 0.7 else held.add()) if field.is_repeated else held
        _change_field(inner, random, known)
    elif field.is_repeated:
        held.extend([_scalar(field, held[-1] if held else None, random, known)] * random.choice((1, 1, 1, 40)))
    else:
        setattr(message, field.name, _scalar(field, held, random, known))


def _scalar(field, old, random, known):
    if field.type in (field.TYPE_BYTES, field.TYPE_STRING):
        wanted = bytes if field.type == field.TYPE_BYTES else str
        if not old or random.random() < 0.6:
            return random.choice([value for value in known if isinstance(value, wanted)])
        return _nudged(old) if wanted is bytes else _nudged(old.encode()).decode(errors="replace")
    if field.type in (field.TYPE_DOUBLE, field.TYPE_FLOAT):
        return random.choice([1.8e9, *(number for number in NUMBERS if isinstance(number, float)), -1.0])
    if field.type == field.TYPE_BOOL:
        return not old
    return random.choice([0, 1, 2, 3, 2**31 - 1, *[2**64 - 1] * (field.type == field.TYPE_UINT64)])
