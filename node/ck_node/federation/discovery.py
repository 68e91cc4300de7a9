"""Zeroconf. It is only a hint of an address, and announces a hash of the node's key: no name, team or project."""

import asyncio
import hashlib
import ipaddress
import logging
import secrets
from collections.abc import Callable
from contextlib import suppress

from zeroconf import Error, IPVersion, ServiceStateChange, Zeroconf
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from ck_node.federation.addresses import Address, dialable

logging.getLogger("zeroconf").setLevel(logging.ERROR)  # it warns of each goodbye from an address that is gone

SERVICE = "_ck-node._tcp.local."
MAX_HINTS = 1024
MAX_RESOLVING = 64
RESOLVE_MILLISECONDS = 3000


def hint(node: bytes) -> str:
    return hashlib.sha256(b"ck-node discovery\0" + node).hexdigest()[:24]


class Discovery:
    """One instance serves one set of addresses. A restart bears a new name, so that every browser notices it."""

    def __init__(self, own: bytes, hosts: list[str], port: int, found: Callable[[str], None]) -> None:
        """Raises OSError or RuntimeError where there is no multicast. `found` gets each hint that is seen."""
        self._found = found
        self._seen: dict[str, dict[str, list[str]]] = {}  # by hint, then by name, so that a forgery hides nothing
        self._tasks: set[asyncio.Task[object]] = set()
        name = f"{hint(own)}-{secrets.token_hex(4)}"
        self._browsers: list[tuple[AsyncZeroconf, AsyncServiceBrowser]] = []
        for zeroconf in _for_each_family(hosts):
            info = AsyncServiceInfo(SERVICE, f"{name}.{SERVICE}", port, parsed_addresses=hosts, server=f"{name}.local.")
            self._browsers.append((zeroconf, AsyncServiceBrowser(zeroconf.zeroconf, SERVICE, handlers=[self._changed])))
            self._keep(asyncio.create_task(self._register(zeroconf, info)))

    def _keep(self, task: asyncio.Task[object]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _register(self, zeroconf: AsyncZeroconf, info: AsyncServiceInfo) -> None:
        with suppress(Error):
            await zeroconf.async_register_service(info, cooperating_responders=True)  # the name is unique

    def _changed(self, zeroconf: Zeroconf, service_type: str, name: str, state_change: ServiceStateChange) -> None:
        if state_change is ServiceStateChange.Removed:
            self._seen.get(name.partition("-")[0], {}).pop(name, None)
        elif len(self._tasks) < MAX_RESOLVING:
            self._keep(asyncio.create_task(self._resolve(zeroconf, name)))

    async def _resolve(self, zeroconf: Zeroconf, name: str) -> None:
        with suppress(Error):
            info = AsyncServiceInfo(SERVICE, name)
            if await info.async_request(zeroconf, RESOLVE_MILLISECONDS) and info.port:
                node = name.partition("-")[0]
                addresses = dialable(str(Address(host, info.port)) for host in info.parsed_addresses())
                self._seen[node] = dict([(name, addresses), *self._others(node, name)][:3])
                if len(self._seen) > MAX_HINTS:
                    del self._seen[next(iter(self._seen))]
                self._found(node)

    def _others(self, node: str, name: str) -> list[tuple[str, list[str]]]:
        return [(other, addresses) for other, addresses in self._seen.get(node, {}).items() if other != name]

    def addresses(self, node: bytes) -> list[str]:
        return dialable(address for addresses in self._seen.get(hint(node), {}).values() for address in addresses)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        for zeroconf, browser in self._browsers:
            await browser.async_cancel()
            await zeroconf.async_close()


def _for_each_family(hosts: list[str]) -> list[AsyncZeroconf]:
    """IPv4 and IPv6 get sockets of their own, so that a system that refuses one still has the other."""
    started, failures = [], []
    for number, version in ((4, IPVersion.V4Only), (6, IPVersion.V6Only)):
        if interfaces := [host for host in hosts if ipaddress.ip_address(host).version == number]:
            try:
                started.append(AsyncZeroconf(interfaces, ip_version=version))
            except (OSError, RuntimeError) as error:
                failures.append(error)
    if failures and not started:
        raise failures[0]
    return started
