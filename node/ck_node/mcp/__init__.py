"""The MCP server: a thin client of the daemon, which imports none of its heavy libraries."""
