"""A conversation with an agent, over the Agent Client Protocol."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from thinkcli import __version__
from thinkcli.conversation.acp import effort
from thinkcli.conversation.acp.process import Process
from thinkcli.conversation.acp.turn import AgentTurn
from thinkcli.conversation.tools import User
from thinkcli.core import paths
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Image, Message, Text
from thinkcli.core.model.notices import Notice
from thinkcli.core.reply.assembly import SplitOptions
from thinkcli.core.request.read import Request

_PROTOCOL_VERSION = 1


class Agent:
    def __init__(self, command: str, timeout: float, allowed: set[str], stack: ExitStack) -> None:
        self._process = Process(command, timeout, stack)
        self._allowed = allowed
        self._session = ""
        self._option: Json = {}  # as the session began
        self._value: Any = None
        self._seen: Sequence[Message] = ()
        client = {"name": "thinkcli", "version": __version__}
        hello = self._process.call("initialize", {"protocolVersion": _PROTOCOL_VERSION, "clientInfo": client})
        if (version := hello.get("protocolVersion")) != _PROTOCOL_VERSION:
            raise UnreachableError(f"The agent speaks protocol version {version}; thinkcli speaks {_PROTOCOL_VERSION}.")
        self.name = str(paths.get(hello, "agentInfo.name") or "agent")
        self._takes_images = bool(paths.get(hello, "agentCapabilities.promptCapabilities.image"))

    def turn(self, request: Request, options: SplitOptions, user: User) -> AgentTurn:
        prompt = list(self._blocks(self._unseen(request.messages)))
        spelling = effort.spell(request.intent, self._option, self.name)
        if (value := spelling.fields.get("value", self._option.get("currentValue"))) != self._value:
            change = {"sessionId": self._session, "configId": self._option.get("id"), "value": value}
            self._process.call("session/set_config_option", change)
            self._value = value
        removed = [Notice("field-removed", f"An agent takes no {name}; it was removed.") for name in request.fields]
        self._seen = request.messages
        params = {"sessionId": self._session, "prompt": prompt}
        options = replace(options, thinking_off=spelling.stopped)
        return AgentTurn(self._process, self.name, params, options, spelling.notices + removed, user, self._allowed)

    def _unseen(self, messages: Sequence[Message]) -> Sequence[Message]:
        """A session remembers what it was sent, and its reply. Any other history needs a new one."""
        seen = len(self._seen)
        if seen and len(messages) > seen + 1 and messages[:seen] == self._seen and messages[seen].role == "assistant":
            return messages[seen + 1 :]
        session = self._process.call("session/new", {"cwd": str(Path.cwd()), "mcpServers": []})
        self._session, self._option = str(session.get("sessionId")), effort.find_option(session)
        self._value = self._option.get("currentValue")
        return messages

    def _blocks(self, messages: Sequence[Message]) -> Iterator[Json]:
        for message in messages:
            earlier = message is not messages[-1]
            for part in message.parts:
                if isinstance(part, Text):
                    yield {"type": "text", "text": f"[{message.role}]\n{part.text}\n\n" if earlier else part.text}
                elif isinstance(part, Image):
                    if not (self._takes_images and (inline := part.inline)):
                        raise UsageError(f"{self.name} takes no images.")
                    yield {"type": "image", "mimeType": inline[0], "data": inline[1]}
