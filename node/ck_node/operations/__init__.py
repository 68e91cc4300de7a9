"""The one table of operations. The CLI, MCP, the viewer and the Python client are thin clients of it.

Each module of this package adds its own. Names, arguments and result fields are only ever added to.
"""
