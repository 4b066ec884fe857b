"""A conversation with an agent, over the Agent Client Protocol."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from thinkcli import __version__
from thinkcli.conversation.acp import effort
from thinkcli.conversation.acp.process import Process
from thinkcli.conversation.acp.step import AgentStep
from thinkcli.conversation.tools import User
from thinkcli.core import paths
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.core.jsontext import Json, as_list, as_object
from thinkcli.core.model.messages import Document, Image, Message, Text
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.request import Request
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.request.translate import literal_markers

_PROTOCOL_VERSION = 1


class Agent:
    """An ACP agent in place of a provider. It is started and greeted when the object is made."""

    def __init__(self, command: str, timeout: float, allowed: set[str], stack: ExitStack) -> None:
        self.command = command
        self._process = Process(command, timeout, stack)
        self._allowed = allowed
        self._session = ""
        self._option: Json = {}  # for thinking, as the session began
        self._value: Any = None
        self._seen: Sequence[Message] = ()

        client = {"name": "thinkcli", "version": __version__}
        hello = self._process.call("initialize", {"protocolVersion": _PROTOCOL_VERSION, "clientInfo": client})
        version = hello.get("protocolVersion")
        if version != _PROTOCOL_VERSION:
            raise UnreachableError(f"The agent speaks protocol version {version}; thinkcli speaks {_PROTOCOL_VERSION}.")
        self.name = str(paths.get(hello, "agentInfo.name") or "agent")
        self._takes = as_object(paths.get(hello, "agentCapabilities.promptCapabilities"))
        self._process.sign_in = _how_to_sign_in(hello)

    def step(self, request: Request, options: SplitOptions, user: User) -> AgentStep:
        """Set the agent's thinking option, and prepare a prompt of the messages that it has not seen."""
        prompt = list(self._blocks(self._unseen(request.messages)))
        thinking = effort.fields_for(request.intent, self._option, self.name)
        value = thinking.fields.get("value", self._option.get("currentValue"))
        if value != self._value:
            change = {"sessionId": self._session, "configId": self._option.get("id"), "value": value}
            self._process.call("session/set_config_option", change)
            self._value = value

        self._seen = request.messages
        params = {"sessionId": self._session, "prompt": prompt}
        options = replace(options, thinking_off=thinking.stopped, literal_markers=literal_markers(request))
        notices = thinking.notices + _removed_settings(request)
        return AgentStep(self._process, self.name, params, options, notices, user, self._allowed)

    def _unseen(self, messages: Sequence[Message]) -> Sequence[Message]:
        """The messages that the agent's session lacks. A history that was edited needs a new session."""
        seen = len(self._seen)
        if seen and len(messages) > seen + 1 and messages[:seen] == self._seen and messages[seen].role == "assistant":
            return messages[seen + 1 :]
        session = self._process.call("session/new", {"cwd": str(Path.cwd()), "mcpServers": []})
        self._session = str(session.get("sessionId"))
        self._option = effort.find_option(session)
        self._value = self._option.get("currentValue")
        return messages

    def _blocks(self, messages: Sequence[Message]) -> Iterator[Json]:
        for message in messages:
            earlier = message is not messages[-1]
            for part in message.parts:
                if isinstance(part, Text):
                    yield {"type": "text", "text": f"[{message.role}]\n{part.text}\n\n" if earlier else part.text}
                elif isinstance(part, Image | Document):
                    yield self._file(part)

    def _file(self, part: Image | Document) -> Json:
        is_image = isinstance(part, Image)
        if not (part.inline and self._takes.get("image" if is_image else "embeddedContext")):
            raise UsageError(f"{self.name} takes no {'images' if is_image else 'PDFs'}.")
        media_type, data = part.inline
        if isinstance(part, Image):
            return {"type": "image", "mimeType": media_type, "data": data}
        return {"type": "resource", "resource": {"uri": f"file:{part.name}", "mimeType": media_type, "blob": data}}


def _removed_settings(request: Request) -> list[Notice]:
    others = {"tools": request.tools, "tool_choice": request.tool_choice, "response_format": request.output}
    names = [*request.sampling.given(), *request.extra, *(name for name, value in others.items() if value)]
    return [Notice("field-removed", f"An agent takes no {name}; it was removed.", path=name) for name in names]


def _how_to_sign_in(hello: Json) -> str:
    methods = [as_object(method) for method in as_list(hello.get("authMethods"))]
    ways = [": ".join(str(method[key]) for key in ("name", "description") if method.get(key)) for method in methods]
    return "".join(f"\nTo sign in: {way}" for way in ways)
