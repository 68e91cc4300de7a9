"""The MCP server."""

import sys
from argparse import Namespace

from ck_node.cli.table import argument, command, flag
from ck_node.cli.terminal import Terminal
from ck_node.machine.rows import Json

DEFAULT_PORT = 7478


@command(
    "mcp",
    "The node",
    "ck-node mcp --http",
    flag("--http", "serve streamable HTTP on loopback, to clients that have the token"),
    argument("--port", type=int, default=DEFAULT_PORT, metavar="N", help=f"for --http ({DEFAULT_PORT}; 0 picks one)"),
)
def mcp(terminal: Terminal, options: Namespace) -> None:
    """Serve this project's memory as MCP tools, on stdin and stdout."""
    folder, home = terminal.connection.cwd, terminal.connection.home
    if not options.http:
        from ck_node.mcp.relay import Relay

        return Relay(folder).run()
    from ck_node.mcp import http
    from ck_node.mcp.server import build

    server = build(folder, home)

    def render(served: Json) -> None:
        terminal.say(f"Serving {served['url']} until you press Ctrl-C. Clients send this header:")
        terminal.say(f"Authorization: Bearer {served['token']}", indent=2)

    with http.listen(options.port) as listener:
        secret = http.token(home)
        terminal.answer({"url": f"http://{http.HOST}:{listener.getsockname()[1]}/mcp", "token": secret}, render)
        sys.stdout.flush()
        http.serve(server, listener, secret)
