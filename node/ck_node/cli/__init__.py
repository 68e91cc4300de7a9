"""The `ck-node` command: a thin client of the daemon. Nothing heavy is imported until a command needs it."""
