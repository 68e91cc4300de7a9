import hashlib
import math
from bisect import bisect_left

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ck_crdt.reconcile import Probe, Ranges, Step, Tally, respond


def ids(numbers, prefix=b""):
    return {(prefix + hashlib.sha256(number.to_bytes(4)).digest())[:32] for number in numbers}


def ranges_of(held):
    names = sorted(entry_id.hex() for entry_id in held)

    def under(prefix):
        return map(bytes.fromhex, names[bisect_left(names, prefix) : bisect_left(names, prefix + "g")])

    return Ranges(under, Tally(len(held), sum(map(int.from_bytes, held)) % 2**256))


def reconcile(first, second):
    """What each side lacks, and the bytes and messages that it took to find out."""
    sides, lacks = (ranges_of(first), ranges_of(second)), ([], [])
    probes, side, size, messages = [sides[0].opening()], 1, 0, 0
    while probes:
        size += sum(len(probe.prefix) + len(probe.fingerprint) + 32 * len(probe.ids) for probe in probes)
        step = respond(sides[side], probes)
        lacks[side].extend(step.want)
        lacks[1 - side].extend(step.offer)
        probes, side, messages = step.probes, 1 - side, messages + 1
    return sorted(lacks[0]), sorted(lacks[1]), size, messages


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 1500), st.integers(0, 200), st.integers(0, 200), st.sampled_from([b"", b"", bytes(5)]))
def test_it_finds_exactly_the_difference_even_among_ids_with_a_long_common_prefix(common, left, right, prefix):
    both = ids(range(common), prefix)
    only_left, only_right = ids(range(10_000, 10_000 + left), prefix), ids(range(20_000, 20_000 + right), prefix)
    assert reconcile(both | only_left, both | only_right)[:2] == (sorted(only_right), sorted(only_left))


@pytest.mark.parametrize("count", [0, 10, 10_000])
def test_an_idle_check_is_one_fingerprint(count):
    assert reconcile(ids(range(count)), ids(range(count))) == ([], [], 16, 1)


@pytest.mark.parametrize("count", [1000, 100_000])
def test_the_cost_grows_with_the_differences_and_the_logarithm_of_the_size(count):
    held, levels = ids(range(count)), math.log(count, 16)
    for differences in 1, 10:
        missing, _, size, messages = reconcile(held - ids(range(differences)), held)
        assert len(missing) == differences
        assert size <= 600 * differences * levels
        assert messages <= levels + 2


def test_tallies_follow_updates():
    held = ids(range(300))
    ranges = ranges_of(held)
    ranges.tally("a")
    for entry_id in ids(range(100)):
        ranges.update(entry_id, -1)
    for entry_id in ids(range(300, 350)):
        ranges.update(entry_id, +1)
    fresh = ranges_of(ids(range(100, 350)))
    assert all(ranges.tally(prefix) == fresh.tally(prefix) for prefix in ["", *map("{:x}".format, range(4096))])


def test_bad_probes_are_ignored_and_repeated_ones_answered_once():
    ranges = ranges_of(ids(range(100)))
    assert respond(ranges, [Probe(prefix) for prefix in ("xyz", "a!b", "A", "0" * 64)]) == Step()
    assert len(respond(ranges, [Probe("")] * 50).offer) == 100
