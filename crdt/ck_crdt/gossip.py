"""Whom to talk to: a push spreads news fast, and anti-entropy mends whatever a push missed (Demers et al., 1987).

Randomness is an argument, `uniform`, which returns a number in [0, 1), as `random.random` does.
"""

from collections.abc import Callable, Iterable, Mapping

FAN_OUT_PEERS = 4  # a push alone misses about 2% of a large team, whom their next check reaches


def push_targets(
    peers: Iterable[bytes], source: bytes | None, uniform: Callable[[], float], fan_out: int = FAN_OUT_PEERS
) -> list[bytes]:
    """At most `fan_out` of `peers`, never `source`, to send entries that were new to this node.

    `peers` are the reachable ones that share the entries' audience. `source` is None for this node's own writes.
    """
    left = sorted(set(peers) - {source})
    return [left.pop(int(uniform() * len(left))) for _ in range(min(fan_out, len(left)))]


def next_partner(
    peers: Iterable[bytes], last_tried: Mapping[bytes, float], uniform: Callable[[], float]
) -> bytes | None:
    """The peer to reconcile with next: one never tried, else the one tried longest ago. None if there is no peer.

    So each of n peers has its turn within n checks. `last_tried` must count failed attempts too, or a peer that
    always fails would take every turn.
    """
    waits = {peer: last_tried.get(peer, float("-inf")) for peer in peers}
    if not waits:
        return None
    earliest = min(waits.values())
    due = sorted(peer for peer, tried in waits.items() if tried == earliest)
    return due[int(uniform() * len(due))]
