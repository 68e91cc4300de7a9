import os

import pytest

from machines import Machine


@pytest.fixture
def machine(tmp_path):
    """Makes machines, opted in unless `init=False`, and stops their daemons afterwards."""
    made = []

    def make(name="a", init=True, **options):
        made.append(Machine(tmp_path / name, name, **options))
        if init:
            made[-1].call("init")
        return made[-1]

    yield make
    for one in made:
        one.stop()


@pytest.fixture
def member(tmp_path, monkeypatch):
    """Makes nodes in this process, and stops them afterwards. A device's person is its name's first three letters."""
    from federation.cluster import Member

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


@pytest.fixture(scope="module")
def _module_machine(tmp_path_factory):
    one = Machine(tmp_path_factory.mktemp("module") / "a")
    yield one
    one.stop()


@pytest.fixture
def node(_module_machine, tmp_path):
    """A project of the test's own on the module's one daemon: quicker than `machine`, where that is enough."""
    one = _module_machine
    one.project = tmp_path / "shop"
    one.project.mkdir()
    one.git("init", "-q", "-b", "main")
    one.git("remote", "add", "origin", f"https://example.com/{tmp_path.name}/shop.git")
    one.call("init")
    return one


@pytest.fixture(scope="session", autouse=True)
def _encoder_problem():
    """The encoder is fetched once, first, so that every daemon has it from its start."""
    from ck_models.encoder import Encoder
    from ck_models.runtime import ModelError

    try:
        Encoder.load()
    except ModelError as error:
        return str(error)


@pytest.fixture(scope="session")
def encoder_cached(_encoder_problem):
    """For tests of meaning."""
    if _encoder_problem:
        pytest.skip(_encoder_problem)


@pytest.fixture(scope="session")
def encoder(encoder_cached):
    from ck_models.encoder import Encoder

    return Encoder.load()
