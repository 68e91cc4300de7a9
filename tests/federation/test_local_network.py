"""macOS's Local Network privacy, acted out: it makes a connection fail with EHOSTUNREACH."""

import asyncio
import errno
from types import SimpleNamespace

import pytest

from ck_node.federation import problems, tls
from ck_node.machine.errors import CkError


async def no_route(*_, **__):
    raise OSError(errno.EHOSTUNREACH, "No route to host")


def test_on_macos_peers_doctor_and_join_name_local_network_privacy(member, monkeypatch):
    laptop, desk = member("ana-laptop"), member("ana-desk")
    laptop.admits(desk)
    token = laptop.call("invite")["token"]
    monkeypatch.setattr(asyncio, "open_connection", no_route)
    laptop.stop()

    def told(words):
        return desk.sees(laptop, lambda peer: peer["problem"] and words in peer["problem"]["cause"])["problem"]

    for module in (tls, problems):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="linux"))
    assert "Local Network" not in str([told("unreachable"), problems.not_found()])

    tls.sys.platform = problems.sys.platform = "darwin"
    assert "Privacy & Security > Local Network" in told("Local Network privacy")["advice"]
    (check,) = [check for check in desk.call("doctor")["checks"] if check["name"] == "peer ana-laptop"]
    assert "Local Network privacy" in check["detail"] and "System Settings" in check["remedy"]
    assert "Local Network privacy" in problems.not_found().cause
    with pytest.raises(CkError, match=r"Local Network privacy.*System Settings"):
        member("ana-phone").call("join", token=token)
