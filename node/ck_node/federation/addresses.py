"""Addresses as text, `host:port`, and those at which this machine can be reached."""

import ipaddress
import re
from collections.abc import Iterable
from typing import NamedTuple

from ck_node.federation.limits import MAX_ADDRESSES
from ck_node.machine.errors import CkError

DEFAULT_PORT = 7477
EVERYWHERE = ("::", "0.0.0.0")
_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]{2,45})\]|([A-Za-z0-9_.-]{1,253}))(?::([0-9]{1,5}))?")
_VIRTUAL = ("docker", "br-", "veth", "virbr", "cni", "podman")  # adapters that seldom lead to another machine


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse(text: str, default_port: int = DEFAULT_PORT) -> Address | None:
    if not (found := _ADDRESS.fullmatch(text)):
        return None
    address = Address(found[1] or found[2], int(found[3] or default_port))
    return address if address.port < 65536 else None


def from_setting(name: str, text: str, default_port: int = DEFAULT_PORT) -> Address:
    if address := parse(f"[::]{text}" if text.startswith(":") else text, default_port):
        return address
    raise CkError(f"the setting {name} holds {text[:60]!r}, which is no address; write host:port or [IPv6]:port")


def dialable(texts: Iterable[str]) -> list[str]:
    """Those of someone else's addresses that are worth keeping."""
    found = (address for text in texts if (address := parse(text)))
    return list(dict.fromkeys(str(a) for a in found if a.port and a.host not in EVERYWHERE))[:MAX_ADDRESSES]


def local_hosts(listening: str) -> list[str]:
    """The hosts that a socket bound to `listening` answers on, the likeliest to be reached first."""
    if listening not in EVERYWHERE:
        return [listening]
    import ifaddr

    found = []
    for adapter in ifaddr.get_adapters():
        for given in adapter.ips:
            ip = ipaddress.ip_address(given.ip if isinstance(given.ip, str) else given.ip[0])
            if not ip.is_loopback and (ip.version == 4 or (listening == "::" and not ip.is_link_local)):
                found.append((adapter.name.startswith(_VIRTUAL), ip.version, str(ip)))
    return [host for _, _, host in sorted(found)][:MAX_ADDRESSES] or ["127.0.0.1"]
