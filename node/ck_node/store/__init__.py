"""RocksDB, which is the truth, and the caches that are built from it. Other rooms import only what is named here,
`codec` and `identity`.
"""

from ck_node.store.caches import scope
from ck_node.store.catalog import KIND_CODES, Flag, Mask, file_bit, name_hash
from ck_node.store.database import FORMAT, Batch, StoreDamaged, Table, check_format
from ck_node.store.entry_set import SETTINGS
from ck_node.store.keys import project_key
from ck_node.store.records import EVIDENCE, SOURCE, Record, Stored, describe
from ck_node.store.salvage import count_rows
from ck_node.store.store import Store
from ck_node.store.write import Write

__all__ = [
    "EVIDENCE",
    "FORMAT",
    "KIND_CODES",
    "SETTINGS",
    "SOURCE",
    "Batch",
    "Flag",
    "Mask",
    "Record",
    "Store",
    "StoreDamaged",
    "Stored",
    "Table",
    "Write",
    "check_format",
    "count_rows",
    "describe",
    "file_bit",
    "name_hash",
    "project_key",
    "scope",
]
