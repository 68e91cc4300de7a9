import inspect

import pytest

from ck_node.api import CkError, Client, Hit, Remembered
from ck_node.operations import table

# Steps of one command or of the page, which `Client.call` still reaches.
INTERNAL = {"answered", "which_conversation", "identity_to_approve", "shell_proofs"}
INTERNAL |= {"edit_open", "edit_apply", "edit_close", "growth", "neighbours", "timeline", "token_use"}


def test_the_client_has_every_operation_with_its_arguments():
    table.load()
    for name, (function, _) in table._OPERATIONS.items():
        if name not in INTERNAL:
            ours, theirs = (
                [(p.name, p.default) for p in inspect.signature(one).parameters.values()][1:]
                for one in (getattr(Client, function.__name__), function)
            )
            assert ours == theirs, name


def test_the_client_remembers_recalls_exports_and_raises(node):
    memory = Client(node.project, node.state)
    stored = memory.remember("Exports go through a queue", files=("export.py",))
    assert stored.keys() >= Remembered.__required_keys__
    (hit,) = memory.recall("exports")["hits"]
    assert hit.keys() >= Hit.__required_keys__ and hit["id"] == stored["id"] == memory.export()[0]["id"]
    assert memory.status()["thoughts"]["hot"] == 1
    with pytest.raises(CkError, match="only a person"):
        Client(node.project, node.state, agent="script").forget(stored["id"])
