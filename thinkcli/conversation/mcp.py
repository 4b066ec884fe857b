"""Offer the tools of MCP servers, through the official SDK."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, TextIO, cast

from anyio.from_thread import BlockingPortal

from thinkcli.client import keys
from thinkcli.conversation import processes as children
from thinkcli.conversation.tools import Toolbox
from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.store.settings import McpServer

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import Tool


def connect(servers: Iterable[McpServer], toolbox: Toolbox, timeout: float, stack: ExitStack) -> None:
    """Start each server and add its tools. They all stop when `stack` closes."""
    portal = children.start_loop(stack, "mcp", "mcp>=2.4,<3")
    from mcp import Client, StdioServerParameters, stdio_client

    for server in servers:
        command, *arguments = keys.split_command(server.command)
        log = children.open_log(stack)
        # The SDK passes on only PATH, HOME and the like, so provider keys stay here.
        transport = stdio_client(
            StdioServerParameters(command=command, args=arguments, env=server.env), cast(TextIO, log)
        )
        try:
            running = portal.wrap_async_context_manager(Client(transport, read_timeout_seconds=timeout))
            client = running.__enter__()
            stack.callback(running.__exit__, None, None, None)  # our own exceptions are none of its business
            tools = list(_tools(portal, client))
        except Exception as error:
            reason = f"{_reason(error)}.{children.last_words(log)}"
            raise UsageError(f"The MCP server `{server.command}` did not start: {reason}") from None
        for tool in tools:
            name = re.sub("[^a-zA-Z0-9_-]", "_", tool.name)[:64]  # all that hosts accept
            toolbox.add(name, tool.description or "", tool.input_schema, partial(_call, portal, client, tool.name))
            if tool.name in server.allow or tool.name in toolbox.allowed:
                toolbox.allowed.add(name)


def _tools(portal: BlockingPortal, client: "Client") -> Iterator["Tool"]:
    cursor = None
    while True:
        page = portal.call(partial(client.list_tools, cursor=cursor))
        yield from page.tools
        if not (cursor := page.next_cursor):
            return


def _call(portal: BlockingPortal, client: "Client", name: str, arguments: Json) -> tuple[str, bool]:
    running = portal.start_task_soon(client.call_tool, name, arguments)
    try:
        result = running.result()
    except Exception as error:
        return _reason(error), True
    finally:
        running.cancel()
    texts = [getattr(getattr(block, "resource", block), "text", f"[{block.type} left out]") for block in result.content]
    structured = "" if result.structured_content is None else jsontext.dumps(result.structured_content)
    return "\n".join(texts) or structured, bool(result.is_error)


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).rstrip(".") or type(error).__name__
