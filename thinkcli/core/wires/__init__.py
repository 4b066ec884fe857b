"""The wire formats, and functions that look one up by name, URL or content.

Each wire is a package. Its `format` module says what it can do, and up to four modules do the work:

    read_request    a body to a `Request`              write_request   a `Request` to a body
    read_response   a response's events to a reply     write_response  a reply's events to a body

Wires never import each other, and never test a provider's name.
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
"""The wires that `serve` accepts from clients."""
_FOR_PROVIDERS: dict[Wire, ProviderFormat] = {wire.name: wire for wire in (*SERVED, GEMINI)}
_ALL: tuple[ResponseFormat, ...] = (*_FOR_PROVIDERS.values(), OllamaFormat(), ACP)


def named(name: Wire) -> ProviderFormat:
    """Return the wire with this name, from those that requests can be sent on."""
    return _FOR_PROVIDERS[name]


def find(name: str | None) -> ResponseFormat | None:
    """Return the wire that a reply or a message records as its own, or None if the name is unknown."""
    return next((wire for wire in _ALL if wire.name == name), None)


def of_response(event: Json) -> ResponseFormat | None:
    """Return the wire that an event or a whole response belongs to, or None if no wire recognises it."""
    return next((wire for wire in _ALL if wire.recognises(event)), None)


def of_url(url: str) -> ResponseFormat | None:
    """Return the wire that a URL's path belongs to, or None if the URL is not that of a model call."""
    path = url.partition("?")[0].rstrip("/").lower()
    for wire in _ALL:
        if wire.path_pattern and re.search(wire.path_pattern, path):
            return wire
    return None
