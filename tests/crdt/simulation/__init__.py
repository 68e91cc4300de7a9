"""A seeded simulation of nodes that run the real `ck_crdt` over a bad network, with disks in memory.

`python -m tests.crdt.simulation 1000` runs a thousand seeds, and `--trace SEED` tells the story of one.
`disk` and `node` stand in for the daemon, `world` is the network, `events` is what happens, `checks` what must hold.
"""
