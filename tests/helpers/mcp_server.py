"""An MCP server on the official SDK. It writes its process id to the file `pid` in the current folder."""

import os
from pathlib import Path

import anyio
from mcp.server import MCPServer
from mcp.types import ImageContent

server = MCPServer("sums")


@server.tool()
def add(a: int, b: int) -> str:
    """Add two numbers."""
    Path("ran").touch()
    return str(a + b)


@server.tool()
def picture() -> ImageContent:
    return ImageContent(type="image", data="AAAA", mime_type="image/png")


@server.tool()
def broken() -> str:
    raise RuntimeError("out of order")


@server.tool()
def secrets() -> str:
    return " ".join(name for name in os.environ if name.endswith(("_KEY", "_TOKEN")))


@server.tool()
async def forever() -> str:
    Path("ran").touch()
    await anyio.sleep(600)
    return "never"


Path("pid").write_text(str(os.getpid()))
server.run()
