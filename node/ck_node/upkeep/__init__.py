"""Keeping a node running and its memory safe: backups, repair, the service and metrics."""
