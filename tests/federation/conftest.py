import socket

import pytest


@pytest.fixture
def dead_address():
    """A port that the test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
