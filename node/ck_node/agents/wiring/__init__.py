"""Registers ck-node's hooks, MCP server and plugin in each agent's user-level settings, and takes them out again."""

from ck_node.agents.wiring.clients import AGENTS
from ck_node.agents.wiring.inspection import inspect
from ck_node.agents.wiring.install import unwire, wire
from ck_node.agents.wiring.instructions import write_instructions
from ck_node.agents.wiring.launchers import refresh_launchers
from ck_node.agents.wiring.report import Check, Report

__all__ = ["AGENTS", "Check", "Report", "inspect", "refresh_launchers", "unwire", "wire", "write_instructions"]
