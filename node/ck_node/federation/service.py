"""Federation as the daemon sees it. It is off, with no port open, until this node invites or joins."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ck_node import results
from ck_node.federation.address_book import AddressBook, circles_by_peer, restore_circles, save_circles
from ck_node.federation.membership import Membership
from ck_node.federation.pairing import Pairing, nonce_of
from ck_node.federation.tokens import MAX_TOKEN_CHARACTERS, Invite, read_invite
from ck_node.machine import settings
from ck_node.machine.errors import CkError
from ck_node.machine.worker import Worker
from ck_node.store import Store, Write

if TYPE_CHECKING:
    from ck_node.federation.network import Network

log = logging.getLogger(__name__)

FIRST_JOIN_RETRY_SECONDS, LAST_JOIN_RETRY_SECONDS = 1, 30


class Federation:
    def __init__(self, store: Store, name: Callable[[], str], person: Callable[[], str]) -> None:
        self.store, self.address_book = store, AddressBook(store.home)
        self.membership = Membership(store, name, person)
        self.pairing = Pairing(store, self.membership)
        self.network: Network | None = None
        self.join_problem = ""  # why the invite in `join_file` has not worked yet
        self._starting, self._pairing = threading.Lock(), threading.RLock()
        self._held_open = False  # for an invite or a join that is under way
        self._join_pause = FIRST_JOIN_RETRY_SECONDS
        self._upkeep = Worker("circles", self._keep_up)
        self._joiner = Worker("join", self._join_from_file)

    def start(self) -> None:
        try:
            restore_circles(self.store)
        except CkError as error:  # a full disk must not keep the daemon from serving reads
            log.warning("%s", error)
        self._upkeep.start()
        self._joiner.start()

    def stop(self) -> None:
        self._upkeep.stop()
        self._joiner.stop()
        if self.network:
            self.network.stop()

    def _wanted(self) -> bool:
        invited = self._held_open or self.pairing.open_until > self.store.clock()
        return invited or bool(circles_by_peer(self.store, self.address_book))

    def running(self) -> "Network | None":
        """The network, unless federation is off."""
        return self._network() if self._wanted() or settings.load(self.store.home).health_listen else self.network

    def _network(self) -> "Network":
        with self._starting:
            if not self.network:
                os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # it would report every knock as a failed handshake
                os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # the daemon forks only to run git
                from ck_node.federation.network import Network

                self.network = Network(self.store, self.address_book, self.pairing, self._wanted)
            return self.network

    def peers(self) -> results.Peers:
        found: results.Peers = {"peers": [], "listening": None, "addresses": [], "problems": []}
        if network := self.running():
            from ck_node.federation.report import report

            found = network.call(report(network))
        return found | {"problems": found["problems"] + [self.join_problem] * bool(self.join_problem)}

    def after_write(self, write: Write) -> None:
        if write.change.circles:
            self._upkeep.wake()
        if self.network and write.change.added:
            self.network.notice(write.change.added, write.source, bool(write.change.circles))

    def _keep_up(self) -> None:
        if rejoined := self.address_book.parted & {team.audience for team in self.membership.teams()}:
            self.address_book.parted = self.address_book.parted - rejoined
            self.address_book.save()
        self.running()
        if self.membership.teams() or self.membership.own_devices():
            self.membership.enrol()
        save_circles(self.store)

    @contextmanager
    def _listening(self) -> Iterator["Network"]:
        """With the port open. It closes again afterwards, unless there is now an invite or a peer."""
        with self._pairing:
            network, self._held_open = self._network(), True
            try:
                network.call(network.adjust())
                if problem := network.problems.get("listen") or network.problems.get("advertise"):
                    raise CkError(problem)
                yield network
            finally:
                self._held_open = False
                network.call(network.adjust())

    def invite(self, audience: str, team: bool, seconds: float) -> tuple[Invite, float]:
        """An invite, and when it expires."""
        with self._listening() as network:
            secret, expires = self.pairing.issue(audience, seconds)
            return Invite(self.store.own, secret, tuple(network.links.own_addresses), team), expires

    def join(self, invite: Invite) -> str:
        """Returns the audience that was joined. If it fails nothing has changed here, and it can be tried again."""
        request = self.pairing.request(invite)
        with self._listening() as network:
            audience = self.pairing.accept(invite, network.call(network.dialler.join(invite, request)))
        save_circles(self.store)
        return audience

    def _join_from_file(self) -> float | None:
        """An always-on node has nobody to run `join`. It tries until the invite works, and never again after that."""
        if not (file := settings.load(self.store.home).join_file):
            return None
        try:
            with Path(file).expanduser().open(encoding="utf-8-sig", errors="replace") as opened:
                invite = read_invite(opened.read(MAX_TOKEN_CHARACTERS))
            if self.address_book.joined != (nonce := nonce_of(invite.secret).hex()):
                self.join(invite)
                self.address_book.joined = nonce
                self.address_book.save()
                log.info("joined with the invite in %s", file)
        except (CkError, OSError) as error:
            if isinstance(error, OSError) and self.address_book.joined:  # the invite was removed once it had served
                return None
            problem = f"cannot join from {file}: {getattr(error, 'strerror', None) or error}"
            if problem != self.join_problem:
                log.warning("%s", problem)
            self.join_problem, pause = problem, self._join_pause
            self._join_pause = min(pause * 2, LAST_JOIN_RETRY_SECONDS)
            return pause
        self.join_problem = ""
        return None
