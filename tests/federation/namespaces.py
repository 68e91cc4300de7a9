"""Hosts on a bridge, each in a network namespace. The bridge has one too, so the real network is never touched."""

import secrets
import shutil
import subprocess
from contextlib import contextmanager

import pytest


def run(*words, stdin=None):
    subprocess.run(words, input=stdin, text=True, check=True, capture_output=True)


class Bridge:
    def __init__(self):
        self.name, self.addresses = f"ck-{secrets.token_hex(3)}", {}
        self._loss = ""

    def _namespace(self, host):
        return f"{self.name}-{host}"

    def create(self):
        run("ip", "-n", self.name, "link", "add", "bridge0", "up", "type", "bridge", "mcast_snooping", "0")

    def add(self, host, address):
        """Returns the options that put a Machine on this host, with the default port and with zeroconf."""
        space, port = self._namespace(host), f"port{len(self.addresses)}"
        run("ip", "netns", "add", space)
        self.addresses[host] = address
        run("ip", "-n", self.name, "link", "add", port, "type", "veth", "peer", "name", "eth0", "netns", space)
        run("ip", "-n", self.name, "link", "set", port, "master", "bridge0", "up")
        for device in ("lo", "eth0"):
            run("ip", "-n", space, "link", "set", device, "up")
        self.move(host, address)
        return {"prefix": ["ip", "netns", "exec", space], "listen": "", "discovery": "on", "download": "off"}

    def move(self, host, address):
        network = [f"{address}/64", "nodad"] if ":" in address else [f"{address}/24"]
        run("ip", "-n", self._namespace(host), "address", "flush", "dev", "eth0", "scope", "global")
        run("ip", "-n", self._namespace(host), "address", "add", "dev", "eth0", *network)
        self.addresses[host] = address

    def add_docker(self, host):
        """An IPv4 address that leads to no other machine."""
        run("ip", "-n", self._namespace(host), "link", "add", "docker0", "up", "type", "bridge")
        run("ip", "-n", self._namespace(host), "address", "add", "172.17.0.1/16", "dev", "docker0")

    def _filter(self, host, rules):
        rules = self._loss + rules
        run("ip", "netns", "exec", self._namespace(host), "nft", "-f", "-", stdin=f"flush ruleset\n{rules}\n")

    def lose(self, percent):
        """From now on, each host drops that share of the packets that reach it."""
        dropped = f"iifname eth0 numgen random mod 100 < {percent} drop"
        self._loss = f"table inet loss {{ chain in {{ type filter hook input priority 0; {dropped}; }}; }}\n"
        self.heal()

    def split(self, some, others):
        """Packets between the two sides vanish, so nothing tells either side that its connections are dead."""
        for side, far in ((some, others), (others, some)):
            dropped = f"ip saddr {{ {', '.join(self.addresses[host] for host in far)} }} drop"
            for host in side:
                self._filter(
                    host, f"table inet cut {{ chain in {{ type filter hook input priority 0; {dropped}; }}; }}"
                )

    def heal(self):
        for host in self.addresses:
            self._filter(host, "")

    def remove(self):
        for space in (*map(self._namespace, self.addresses), self.name):
            run("ip", "netns", "delete", space)


@contextmanager
def bridged():
    """Skips the test where namespaces cannot be made."""
    if not (shutil.which("ip") and shutil.which("nft")):
        pytest.skip("network namespaces need ip (iproute2) and nft (nftables)")
    bridge = Bridge()
    try:
        run("ip", "netns", "add", bridge.name)
    except subprocess.CalledProcessError as error:
        pytest.skip(f"network namespaces need root: {error.stderr.strip()}")
    try:
        bridge.create()
        yield bridge
    finally:
        bridge.remove()
