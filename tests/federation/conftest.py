import os
import socket

import pytest

from federation.cluster import Member


@pytest.fixture
def member(tmp_path, monkeypatch):
    """Makes nodes in this process, and stops them afterwards. A device's person is its name's first three letters."""
    for name in [name for name in os.environ if name.startswith("CK_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    made = []

    def make(name, **settings):
        made.append(Member(tmp_path / name, name, name[:3], **settings))
        return made[-1]

    yield make
    for one in made:
        one.stop()


@pytest.fixture
def dead_address():
    """A port that the test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
