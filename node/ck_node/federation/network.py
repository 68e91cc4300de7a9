"""The thread on which all networking runs. It opens and closes the port, and notices when the network changes."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from ck_crdt.entries import Entry
from ck_node.federation import addresses, listener
from ck_node.federation.address_book import AddressBook
from ck_node.federation.addresses import Address
from ck_node.federation.dialler import Dialler
from ck_node.federation.links import Links
from ck_node.federation.pairing import Pairing
from ck_node.federation.sync import Intake
from ck_node.machine import settings
from ck_node.machine.errors import CkError
from ck_node.store import Store

if TYPE_CHECKING:
    from ck_node.federation.discovery import Discovery

log = logging.getLogger(__name__)
T = TypeVar("T")

TICK_SECONDS = 3  # between checks, each with one peer, and between looks at this machine's addresses
SAVE_SECONDS = 300
STOP_SECONDS = 2


class Network:
    """`wanted` says whether the port should be open. Only `call`, `notice` and `stop` are for other threads."""

    def __init__(self, store: Store, address_book: AddressBook, pairing: Pairing, wanted: Callable[[], bool]) -> None:
        self._store, self._address_book, self._pairing, self._wanted = store, address_book, pairing, wanted
        self.links = Links(Intake(store, address_book), self._wake)
        self.dialler = Dialler(self.links, self._discovered, self._wake)
        self.listening: Address | None = None
        self.problems: dict[str, str] = {}  # by the setting that they concern
        self._server: Any = None
        self._health: Any = None
        self._asked: Address | None = None
        self._discovery: Discovery | None = None
        self._announced: tuple[list[str], int] | None = None
        self._static: list[Address] = []
        self._woken, self._adjusting = asyncio.Event(), asyncio.Lock()
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda _, fault: log.error("a task failed", exc_info=fault.get("exception")))
        self._main = self._loop.create_task(self._run())
        threading.Thread(target=self._loop.run_forever, name="network", daemon=True).start()

    def call(self, work: Coroutine[None, None, T], seconds: float | None = None) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result(seconds)
        except CancelledError:
            raise CkError("the daemon is stopping; run the command again") from None

    def notice(self, added: list[Entry], source: bytes, circles_changed: bool) -> None:
        self._loop.call_soon_threadsafe(self._notice, added, source, circles_changed)

    def _notice(self, added: list[Entry], source: bytes, circles_changed: bool) -> None:
        self.links.spread(added, source)
        if circles_changed:
            self.links.circles_changed()
            self.dialler.hurry()
            self._woken.set()

    def stop(self) -> None:
        async def stop() -> None:
            self._main.cancel()
            await self._close()
            if self._health:
                await self._health.stop(0)

        with suppress(TimeoutError):
            self.call(stop(), STOP_SECONDS)
        self._address_book.save()

    def _discovered(self, node: bytes) -> list[str]:
        return self._discovery.addresses(node) if self._discovery else []

    def _wake(self, peer: bytes | None = None) -> None:
        if peer:
            self.dialler.hurry(peer)
        self._woken.set()

    async def _run(self) -> None:
        ticked, saved = 0.0, time.monotonic()
        while True:
            self._woken.clear()
            try:
                if (now := time.monotonic()) - ticked >= TICK_SECONDS:
                    ticked = now
                    await self.adjust()
                    self.links.check_one()
                if now - saved >= SAVE_SECONDS:
                    saved = now
                    self._address_book.save()
                if self._wanted():
                    self.dialler.dial(self._static)
            except Exception:
                log.exception("the network's tick failed")
            pause = min(ticked + TICK_SECONDS, self.dialler.next_due()) - time.monotonic()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), max(pause, 0.01))

    async def adjust(self) -> None:
        """Bring the ports and the announcements in line with the settings and with this machine's addresses."""
        async with self._adjusting:
            steps = {"health_listen": self._serve_health, "listen": self._listen, "peers": self._read_static}
            for name, step in (steps | {"advertise": self._advertise, "discovery": self._discover}).items():
                try:
                    await step(settings.load(self._store.home))
                    self.problems.pop(name, None)
                except CkError as error:
                    if self.problems.get(name) != str(error):
                        log.warning("%s", error)
                    self.problems[name] = str(error)

    async def _serve_health(self, given: settings.Settings) -> None:
        if given.health_listen and not self._health:
            self._health = await listener.listen_for_probes(
                addresses.from_setting("health_listen", given.health_listen)
            )

    async def _read_static(self, given: settings.Settings) -> None:
        self._static = [addresses.from_setting("peers", text) for text in given.peers]

    async def _listen(self, given: settings.Settings) -> None:
        asked = addresses.from_setting("listen", given.listen)
        if self._server and (asked != self._asked or not self._wanted()):
            await self._close()
        if self._server or not self._wanted():
            return
        if asked.port == 0 and self._address_book.port:
            with suppress(CkError):  # the port that was picked before is taken now, so another is picked
                kept = asked._replace(port=self._address_book.port)
                self._server, self.listening = await listener.listen(kept, self.links, self._pairing)
        if not self._server:
            self._server, self.listening = await listener.listen(asked, self.links, self._pairing)
        self._asked = asked
        if asked.port == 0 and self.listening:
            self._address_book.port = self.listening.port
            self._address_book.save()

    async def _advertise(self, given: settings.Settings) -> None:
        if not (own := self.listening):
            return self.links.announce([])
        found = [addresses.from_setting("advertise", text, own.port) for text in given.advertise]
        found = found or [Address(host, own.port) for host in addresses.local_hosts(own.host)]
        if (texts := addresses.dialable(map(str, found))) != self.links.own_addresses:
            self.links.announce(texts)
            self.dialler.hurry()
            self.links.doubt()

    async def _discover(self, given: settings.Settings) -> None:
        if not self.listening or not given.discovery:
            return await self._stop_discovery()
        hosts = addresses.local_hosts(self.listening.host)
        if self._announced == (hosts, self.listening.port):
            return
        from ck_node.federation.discovery import Discovery, hint

        def found(seen: str) -> None:
            for peer in {node for circle in self._store.circles.values() for node in circle.members}:
                if hint(peer) == seen:
                    self._wake(peer)

        await self._stop_discovery()  # zeroconf does not follow a change of interfaces
        try:
            self._discovery = Discovery(self._store.own, hosts, self.listening.port, found)
        except (OSError, RuntimeError) as error:
            raise CkError(f"zeroconf cannot start ({error}); name peers in the `peers` setting instead") from None
        self._announced = hosts, self.listening.port

    async def _stop_discovery(self) -> None:
        discovery, self._discovery, self._announced = self._discovery, None, None
        if discovery:
            await discovery.close()

    async def _close(self) -> None:
        self.dialler.stop()
        server, self._server, self.listening = self._server, None, None
        if server:
            await server.stop(0)
        await self._stop_discovery()
