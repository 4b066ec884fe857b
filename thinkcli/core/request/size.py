"""Estimate the size of a request in tokens, with no tokenizer."""

import re
from collections.abc import Iterable

from thinkcli.core import jsontext
from thinkcli.core.model.messages import Document, Image, Message, Part, Text, ToolCall, ToolResult
from thinkcli.core.model.request import Request, functions_in
from thinkcli.core.model.usage import estimate_tokens

_TOKENS_A_FILE = 1600
_TOKENS_A_MESSAGE = 3
# Tokenizers give each of these at least one token: a word, three digits, or three Chinese or Japanese characters.
_AT_LEAST_A_TOKEN = r"[\u3040-\u9fff]{1,3}|[^\W\d_\u3040-\u9fff]+|\d{1,3}"
_SMALLEST_WINDOW = 256


def count_tokens(request: Request) -> int:
    """Estimate the tokens of a request's messages and tools."""
    return tokens_in_tools(request) + sum(map(tokens_in_message, request.messages))


def tokens_in_tools(request: Request) -> int:
    tools = request.tools_in_force
    return estimate_tokens(jsontext.encode(tools).decode()) if tools else 0


def tokens_in_message(message: Message) -> int:
    return _TOKENS_A_MESSAGE + tokens_in(message.parts)


def tokens_in(parts: Iterable[Part]) -> int:
    return sum(map(_tokens_in_part, parts))


def tokens_if_cut(request: Request, reported_tokens: int) -> int | None:
    """Tell whether the provider has cut the prompt, from the number of tokens that it reports.

    Returns the fewest tokens that the whole prompt can have if the report is clearly below that, and else None.
    """
    if reported_tokens < _SMALLEST_WINDOW:
        return None
    texts = [function.description or "" for function in functions_in(request.tools)]
    for message in request.messages:
        texts += [part.text for part in message.parts if isinstance(part, Text | ToolResult)]
        texts += [call.raw_arguments for call in message.calls]
    if sum(map(len, texts)) < 3 * reported_tokens:
        return None
    least = sum(len(re.findall(_AT_LEAST_A_TOKEN, text)) for text in texts)
    return least if reported_tokens < 0.9 * least else None


def _tokens_in_part(part: Part) -> int:
    if isinstance(part, Image | Document):
        return _TOKENS_A_FILE
    if isinstance(part, ToolResult):
        return tokens_in(part.parts)
    if isinstance(part, ToolCall):
        return estimate_tokens(part.name + part.raw_arguments)
    return estimate_tokens(part.text)
