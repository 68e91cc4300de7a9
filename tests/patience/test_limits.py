import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from ck_node.guards import rulebook
from patience.sitecustomize import LIMITS, LONG_SECONDS


def test_each_stretched_limit_is_one_that_the_product_has():
    for module, limits in LIMITS.items():
        source = Path(find_spec(module).origin).read_text()
        assert all(f"\n{name} = " in source for name in limits), module


def test_they_are_stretched_here_and_in_what_a_test_starts(machine):
    command = [sys.executable, "-c", "from ck_node.agents import hook; print(hook.EXCHANGE_SECONDS)"]
    printed = subprocess.check_output(command, env=machine(init=False).env)
    assert float(printed) == rulebook.READING_SECONDS == LONG_SECONDS
