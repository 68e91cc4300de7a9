"""Stretches the limits that would otherwise make a test's outcome depend on the machine's load.

`conftest.py` loads it, and puts this folder on the PYTHONPATH, so that every daemon and command of a test loads it too.
What happens past a limit is tested by setting that limit. How long things take is for `bench/`.
"""

import sys
from importlib.machinery import PathFinder

LONG_SECONDS = 60
LIMITS = {
    "ck_node.agents.hook": {"EXCHANGE_SECONDS": LONG_SECONDS, "MIN_FALLBACK_SECONDS": LONG_SECONDS},
    "ck_node.claims.checking": {"HOOK_SECONDS": LONG_SECONDS, "DECLARATIVE_SECONDS": LONG_SECONDS},
    "ck_node.claims.truth": {"START_SECONDS": LONG_SECONDS},
    "ck_node.conversations.handlers": {"CAPTURE_WAIT_SECONDS": LONG_SECONDS},
    "ck_node.guards.rulebook": {"READING_SECONDS": LONG_SECONDS},
    # Or it might capture a transcript between a test's writing it and asking for it.
    "ck_node.memory.transcripts": {"FIRST_SCAN_SECONDS": 86_400},
    "ck_node.operations.peers": {"SETTLE_SECONDS": LONG_SECONDS},
    "ck_node.projects.remotes": {"SSH_SECONDS": LONG_SECONDS},
}


class Stretcher:
    def find_spec(self, name, path, target=None):
        if name not in LIMITS or not (spec := PathFinder.find_spec(name, path)):
            return None
        load = spec.loader.exec_module

        def load_and_stretch(module):
            load(module)
            vars(module).update(LIMITS[name])

        spec.loader.exec_module = load_and_stretch
        return spec


sys.meta_path.insert(0, Stretcher())
