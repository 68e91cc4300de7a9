"""RocksDB, which is the truth, and the caches that are built from it."""
