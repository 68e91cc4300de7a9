from random import Random

import pytest

from ck_crdt.gossip import FAN_OUT_PEERS, next_partner, push_targets

PEERS = [bytes([number]) for number in range(20)]


def test_a_push_goes_to_a_few_distinct_peers_and_in_time_to_all_but_the_source():
    uniform = Random(0).random
    pushes = [push_targets(PEERS, PEERS[0], uniform) for _ in range(100)]
    assert all(len(set(push)) == len(push) == FAN_OUT_PEERS for push in pushes)
    assert {peer for push in pushes for peer in push} == set(PEERS[1:])


@pytest.mark.parametrize("count", [0, 1, FAN_OUT_PEERS])
def test_a_few_peers_all_get_it(count):
    assert sorted(push_targets(PEERS[:count], None, Random(0).random)) == PEERS[:count]


def test_every_peer_has_its_turn_before_any_has_a_second():
    uniform, last_tried, turns = Random(0).random, {}, []
    for now in range(2 * len(PEERS)):
        turns.append(next_partner(PEERS, last_tried, uniform))
        last_tried[turns[-1]] = now
    assert sorted(turns[: len(PEERS)]) == sorted(turns[len(PEERS) :]) == PEERS
    assert next_partner([], last_tried, uniform) is None
