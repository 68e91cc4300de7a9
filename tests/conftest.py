import os
from contextlib import suppress
from functools import cache

import pytest
from filelock import FileLock

from machines import Machine
from patience import sitecustomize

os.environ["PYTHONPATH"] = os.path.dirname(sitecustomize.__file__)
with suppress(ImportError):  # Windows Python under Wine runs no property test, and lacks it
    from hypothesis import HealthCheck, settings

    settings.register_profile("steady", suppress_health_check=[HealthCheck.too_slow])  # it goes by the wall clock
    settings.load_profile("steady")


def pytest_collection_modifyitems(items):
    for item in () if os.environ.get("CK_TEST_FULL") else items:
        if item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.skip(reason="slow: set CK_TEST_FULL=1"))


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


@pytest.fixture
def alone(tmp_path_factory):
    """Keeps a test that starts a crowd of processes apart from another, and from a hook's real deadline."""
    with FileLock(tmp_path_factory.getbasetemp().parent / "crowd.lock"):
        yield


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


@pytest.fixture(scope="session", autouse=True)
def _shipped_weights_load_once():
    """Loading them was most of a node's cost in this process. Only what keeps no state is shared."""
    from ck_models import reranker, salience, supersession
    from ck_models.runtime import WEIGHTS

    def once(load):
        kept = cache(load)
        return lambda path, *rest: (kept if path.is_relative_to(WEIGHTS) else load)(path, *rest)

    with pytest.MonkeyPatch.context() as patch:
        for module in (reranker, salience, supersession):
            patch.setattr(module, "open_session", once(module.open_session))
        yield


@pytest.fixture(scope="session")
def encoder_cached(_encoder_problem):
    """For tests of meaning."""
    if _encoder_problem:
        pytest.skip(_encoder_problem)


@pytest.fixture(scope="session")
def encoder(encoder_cached):
    from ck_models.encoder import Encoder

    return Encoder.load()


@pytest.fixture
def judging(monkeypatch):
    """Gives one verdict on each of the named pairs of texts, in either order. All others are unrelated."""
    from ck_extraction.supersession import Verdict

    def decide(one, relation, *pairs):
        def compare(asked):
            return [Verdict(relation if set(pair) in map(set, pairs) else "unrelated", 1.0) for pair in asked]

        monkeypatch.setattr(one.node.models.judge, "compare", compare)

    return decide
