"""An MCP server on stdio, whose one tool tells how often it has run."""

from itertools import count

from mcp.server import MCPServer

server, runs = MCPServer("logs"), count(1)


@server.tool(structured_output=False)
def look(path: str) -> str:
    return f"run {next(runs)}\n" + "hay\n" * 20_000


server.run()
