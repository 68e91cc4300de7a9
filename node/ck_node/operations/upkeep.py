"""Backups. Restoring and repairing need the daemon stopped, so they are commands and no operations."""

from ck_node import results
from ck_node.operations.table import Call, operation
from ck_node.store import Store
from ck_node.upkeep import backup as backups


@operation
def backup(call: Call, store: Store, /, file: str) -> results.Backup:
    call.require_person("make a backup")
    path = call.path(file)
    rows = backups.create(store, path)
    return {"file": str(path), "bytes": path.stat().st_size, "rows": rows}
