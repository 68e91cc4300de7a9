"""Backups. Restoring and repairing need the daemon stopped, so they are commands and no operations."""

from ck_node.operations.table import Call, operation
from ck_node.rows import Json
from ck_node.upkeep import backup as backups


@operation
def backup(call: Call, file: str) -> Json:
    call.require_person("make a backup")
    path = call.path(file)
    rows = backups.create(call.node.store, path)
    return {"file": str(path), "bytes": path.stat().st_size, "rows": rows}
