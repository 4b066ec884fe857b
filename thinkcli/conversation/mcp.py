"""Offer the tools of MCP servers, through the official SDK."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO, cast

from thinkcli.client.commands import split_command
from thinkcli.conversation import processes
from thinkcli.conversation.tools import Connected, Outcome, Toolbox, failure
from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.limits import LimitError
from thinkcli.core.model.messages import Content, Image, Text, paragraphs
from thinkcli.core.model.request import Tool
from thinkcli.core.secrets import Redactor
from thinkcli.store.settings import McpServer

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal
    from mcp import Client, types

_MAX_TOOLS = 10_000


def connect(servers: Iterable[McpServer], toolbox: Toolbox, timeout: float, stack: ExitStack) -> None:
    """Start each server and add its tools. They all stop when `stack` closes."""
    portal = processes.start_loop(stack, "mcp", "mcp>=2.4,<3")
    from mcp import Client, StdioServerParameters, stdio_client

    allowed_everywhere = set(toolbox.allowed)
    for server in servers:
        redactor = Redactor()
        redactor.data(server.env, secret=True)
        shown = redactor.command(server.command)
        command, *arguments = split_command(server.command)
        log = processes.open_log(stack)
        # The SDK passes on only PATH, HOME and the like, so provider keys stay here.
        parameters = StdioServerParameters(command=command, args=arguments, env=server.env)
        try:
            client = Client(stdio_client(parameters, cast(TextIO, log)), read_timeout_seconds=timeout)
            running = portal.wrap_async_context_manager(client)
            running.__enter__()
            stack.callback(running.__exit__, None, None, None)  # the SDK would wrap our own exceptions
            tools = list(_tools(portal, client, timeout))
        except Exception as error:
            reason = redactor.text(f"{_reason(error)}.{processes.stderr_tail(log)}")
            raise UsageError(f"The MCP server `{shown}` did not start: {reason}") from None

        for tool in tools:
            definition = Tool(re.sub("[^a-zA-Z0-9_-]", "_", tool.name)[:64], tool.description or "", tool.input_schema)
            name = toolbox.add(Connected(definition, shown, partial(_call, portal, client, tool.name)))
            if tool.name in server.allow or tool.name in allowed_everywhere:
                toolbox.allowed.add(name)


def _tools(portal: "BlockingPortal", client: "Client", timeout: float) -> Iterator["types.Tool"]:
    """List a server's tools, page by page, within limits on their number and the time."""
    deadline = time.monotonic() + timeout
    cursors: set[str] = set()
    cursor = None
    count = 0
    while True:
        page = portal.call(partial(client.list_tools, cursor=cursor))
        yield from page.tools
        cursor = page.next_cursor
        count += len(page.tools)
        if not cursor:
            return
        if cursor in cursors:
            raise LimitError("its list of tools never ends, since it repeats a cursor")
        if time.monotonic() > deadline or count > _MAX_TOOLS:
            raise LimitError(f"its list of tools did not end within {_MAX_TOOLS:,} tools or {timeout:g} s (--timeout)")
        cursors.add(cursor)


def _call(portal: "BlockingPortal", client: "Client", name: str, arguments: Json) -> Outcome:
    running = portal.start_task_soon(client.call_tool, name, arguments)
    try:
        result = running.result()
    except Exception as error:
        return failure(_reason(error))
    finally:
        running.cancel()
    parts = [_content(block) for block in result.content]
    structured = result.structured_content
    if structured is not None and not _repeats(parts, structured):
        parts.append(Text(jsontext.dumps(structured)))
    return Outcome(tuple(parts), bool(result.is_error))


def _content(block: Any) -> Content:
    if block.type == "image":
        return Image(f"data:{block.mime_type};base64,{block.data}")
    if block.type == "resource_link":
        return Text(" ".join(str(it) for it in (f"{block.name}:", block.uri, block.description) if it))
    content = getattr(block, "resource", block)
    if hasattr(content, "text"):
        return Text(content.text)
    return Text(f"[{block.type} {getattr(content, 'uri', '')} cannot be passed on]")


def _repeats(parts: list[Content], structured: Any) -> bool:
    """Whether structured content only repeats the result's text. SDKs wrap a plain value in `result`."""
    texts = [part.text for part in parts if isinstance(part, Text)]
    forms: list[Any] = [paragraphs(parts), texts]
    with suppress(ValueError, LimitError):
        values = [jsontext.loads(text) for text in texts]
        forms += [values, *values[:1]]
    return any(structured in (form, {"result": form}) for form in forms)


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).rstrip(".") or type(error).__name__
