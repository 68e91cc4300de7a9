"""Registers ck-node's hooks, MCP server and plugin in each agent's user-level settings, and takes them out again."""

from ck_node.agents.wiring.inspection import inspect
from ck_node.agents.wiring.install import unwire, upgrade, wire
from ck_node.agents.wiring.instructions import write_instructions
from ck_node.agents.wiring.report import Report

__all__ = ["Report", "inspect", "unwire", "upgrade", "wire", "write_instructions"]
