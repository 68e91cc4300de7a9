"""Replication between nodes. docs/protocol.md describes it, and `service` is the way in.

gRPC and zeroconf are imported only through `network`, which is not loaded until this node invites or joins.
"""
