"""The one table of operations, which `table.py` keeps. The CLI, MCP, the page and Python are thin clients of it."""
