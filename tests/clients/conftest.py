import pytest

from clients.harness import Island, namespace_refusal, require


@pytest.fixture
def island(tmp_path):
    require()
    if refusal := namespace_refusal():
        pytest.skip(refusal)
    island = Island(tmp_path)
    yield island
    island.close()
