"""What a node needs to find its way back to its peers. It is kept beside the store, so that it outlives its loss."""

import json
import logging
import threading
from collections.abc import Iterable
from contextlib import suppress

from google.protobuf.message import DecodeError

from ck_crdt.circle import Circle
from ck_node.federation.limits import MAX_ADDRESSES
from ck_node.machine.home import Home, write_atomically
from ck_node.proto import peers_pb2
from ck_node.store import Store, codec

log = logging.getLogger(__name__)

FOUND_BY = ("static", "zeroconf", "invite", "gossip")  # an address that is found in several ways bears the first


class AddressBook:
    """Addresses are only hints, so a damaged file is as good as none."""

    def __init__(self, home: Home) -> None:
        self._path, self._lock = home.peers, threading.RLock()
        self.port = 0  # the one that was picked for port 0
        self.joined = ""  # names the last invite that `join_file` held and that worked
        self.parted: set[str] = set()  # teams that have heard that this node left
        self.last_sync: dict[bytes, float] = {}
        self._addresses: dict[bytes, dict[str, str]] = {}  # by node: how each was found, the most promising first
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            saved = json.loads(self._path.read_bytes())
            self.port, self.joined = int(saved["port"]), str(saved["joined"])
            self.parted = set(saved["parted"])
            self.last_sync = {bytes.fromhex(node): float(at) for node, at in saved["last_sync"].items()}
            self._addresses = {bytes.fromhex(node): dict(known) for node, known in saved["addresses"].items()}

    def addresses(self, node: bytes) -> dict[str, str]:
        return self._addresses.get(node, {})

    def note(self, node: bytes, addresses: Iterable[str], found_by: str, first: bool = True) -> bool:
        """Returns whether anything was new. Without `first`, as for hearsay, it displaces no address but hearsay."""
        with self._lock:
            known = self.addresses(node)
            new = {address: min(found_by, known.get(address, found_by), key=FOUND_BY.index) for address in addresses}
            ahead = {} if first else dict(list(known.items())[: MAX_ADDRESSES // 2])
            noted = dict(list((ahead | new | known | new).items())[:MAX_ADDRESSES])
            self._addresses[node] = noted
            if noted != known:
                self.save()
            return bool(noted.keys() - known.keys())

    def save(self) -> None:
        with self._lock:
            saved = {
                "port": self.port,
                "joined": self.joined,
                "parted": sorted(self.parted),
                "last_sync": {node.hex(): at for node, at in self.last_sync.copy().items()},
                "addresses": {node.hex(): known for node, known in self._addresses.items()},
            }
            try:
                write_atomically(self._path, json.dumps(saved).encode(), sync=False)
            except OSError as error:
                log.warning("the peers' addresses were not saved: %s", error.strerror)


def circles_by_peer(store: Store, address_book: AddressBook) -> dict[bytes, list[Circle]]:
    """The nodes to keep in touch with. A team that this node left counts until one of its members has heard of it."""
    found: dict[bytes, list[Circle]] = {}
    for circle in store.circles.values():
        if circle.is_active(store.own) or (store.own in circle.members and circle.audience not in address_book.parted):
            for peer, member in circle.members.items():
                if member.active and peer != store.own:
                    found.setdefault(peer, []).append(circle)
    return found


def save_circles(store: Store) -> None:
    signed = [entry.signed for audience in sorted(store.circles) for entry in store.replica.circle_entries(audience)]
    data, path = peers_pb2.Circles(signed=signed).SerializeToString(), store.home.circles
    if signed and not (path.exists() and path.read_bytes() == data):
        write_atomically(path, data)


def restore_circles(store: Store) -> None:
    """Merge the saved circles. It changes nothing, unless the store was lost or is an older one."""
    try:
        saved = peers_pb2.Circles.FromString(store.home.circles.read_bytes())
        entries = [codec.verify(signed) for signed in saved.signed]
    except FileNotFoundError:
        return
    except (DecodeError, codec.BadEntry):
        return log.warning("%s is damaged, and will be written anew", store.home.circles)
    if missing := [entry for entry in entries if not store.entry_set.holds(entry)]:
        store.merge(missing)
