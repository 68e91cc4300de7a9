"""An operation is declared once, and the clients follow from that."""

import inspect
import runpy
import shlex
from pathlib import Path
from typing import get_origin
from unittest.mock import Mock

import pytest

from ck_node.api import CkError, Client
from ck_node.cli.parsing import load_commands, parser_for
from ck_node.cli.table import COMMANDS
from ck_node.operations import table
from ck_node.results import Hit, Remembered


def test_what_is_generated_from_the_operations_is_fresh():
    for path, write in runpy.run_path(str(Path(__file__).parents[2] / "node/generate.py"))["GENERATED"].items():
        assert path.read_text() == write(), "run `python node/generate.py`"


def test_the_client_has_every_operation_with_its_arguments():
    for operation in table.load().values():
        _, *ours = inspect.signature(getattr(Client, operation.run.__name__)).parameters.values()
        assert ours == list(operation.signature.parameters.values())


def test_a_command_that_only_renders_hands_its_operation_arguments_that_it_takes():
    load_commands()
    showing = [command for command in COMMANDS.values() if command.run.__qualname__.startswith("showing")]
    for command in showing:
        words = shlex.split(command.example.partition(f"ck-node {command.name}")[2].partition(")")[0])
        command.run(terminal := Mock(), parser_for(command).parse_args(words))
        (name,), arguments = terminal.call.call_args
        table.load()[name].signature.bind(**arguments)
    assert COMMANDS["recall"] in showing


def test_each_operation_gets_parts_of_the_types_that_it_names(member):
    ana = member("ana")
    asked = [part for operation in table.load().values() for part in operation.parts.items()]
    asked += [part for helper in table.Helper.__subclasses__() for part in helper.__annotations__.items()]
    for name, kind in asked:
        assert isinstance(table.supplied(table.Call(ana.node, ana.clone), name, kind), get_origin(kind) or kind), name


def test_the_client_remembers_recalls_exports_and_raises(node):
    memory = Client(node.project, node.state)
    stored = memory.remember("Exports go through a queue", "fact", files=("export.py",))
    assert stored.keys() >= Remembered.__required_keys__
    (hit,) = memory.recall("exports")["hits"]
    assert hit.keys() >= Hit.__required_keys__ and hit["id"] == stored["id"] == memory.export()[0]["id"]
    assert (hit["kind"], hit["files"]) == ("fact", ["export.py"])
    assert memory.status()["thoughts"]["hot"] == 1
    with pytest.raises(TypeError, match="query"):
        memory.recall("exports", query="imports")
    with pytest.raises(CkError, match="only a person"):
        Client(node.project, node.state, agent="script").forget(stored["id"])
