"""Wire formats. Each is a package, with a `format` that says what it can do, and a module for each of four verbs.

    read_request    body to `Request`        write_request   `Request` to body
    read_response   events into a reply      write_response  a reply's events to a body

Wires never import each other, and know no provider's name.
"""

import re

from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Wire
from thinkcli.core.wires.acp.format import AcpFormat
from thinkcli.core.wires.anthropic.format import AnthropicFormat
from thinkcli.core.wires.chat.format import ChatFormat
from thinkcli.core.wires.common.formats import ProviderFormat, ResponseFormat, ServedFormat
from thinkcli.core.wires.gemini.format import GeminiFormat
from thinkcli.core.wires.ollama.format import OllamaFormat
from thinkcli.core.wires.recognising import of_request as of_request
from thinkcli.core.wires.responses.format import ResponsesFormat

CHAT = ChatFormat()
RESPONSES = ResponsesFormat()
ANTHROPIC = AnthropicFormat()
GEMINI = GeminiFormat()
ACP = AcpFormat()

SERVED: tuple[ServedFormat, ...] = (CHAT, RESPONSES, ANTHROPIC)
_FOR_PROVIDERS: dict[Wire, ProviderFormat] = {wire.name: wire for wire in (*SERVED, GEMINI)}
_ALL: tuple[ResponseFormat, ...] = (*_FOR_PROVIDERS.values(), OllamaFormat(), ACP)


def named(name: Wire) -> ProviderFormat:
    return _FOR_PROVIDERS[name]


def of_reply(name: str | None) -> ResponseFormat | None:
    """The wire that a reply or a message names."""
    return next((wire for wire in _ALL if wire.name == name), None)


def of_response(event: Json) -> ResponseFormat | None:
    """The wire that an event, or a whole response, belongs to."""
    return next((wire for wire in _ALL if wire.recognises(event)), None)


def of_url(url: str) -> ResponseFormat | None:
    """The wire of a model call to this URL."""
    path = url.partition("?")[0].rstrip("/").lower()
    return next((wire for wire in _ALL if wire.path_pattern and re.search(wire.path_pattern, path)), None)
