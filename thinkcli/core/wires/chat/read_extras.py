"""Pass on the fields of a Chat Completions chunk that the reader does not consume."""

from typing import Any

from thinkcli.core.jsontext import Json, as_list, as_object, without_none
from thinkcli.core.model.events import Logprobs
from thinkcli.core.wires.chat.names import BLOCKS, DETAILS, TEXT_FIELDS
from thinkcli.core.wires.common import places
from thinkcli.core.wires.common.decoder import Decoder

_PADDING = ("obfuscation", "padding", "p")  # random text that hides the length of a delta
_CHUNK = frozenset(("id", "object", "created", "model", "choices", "usage", "error", *_PADDING))
_CHOICE = frozenset(("index", "delta", "message", "text", "finish_reason", "error", *_PADDING))
_MESSAGE = frozenset(
    (
        *("role", "content", "refusal", "annotations", "images", "audio", "tool_calls", "function_call"),
        *("executed_tools", "error", "encrypted_content", DETAILS, BLOCKS, *TEXT_FIELDS, *_PADDING),
    )
)


class ChunkExtras:
    """Finds the extra fields of each chunk. Most chunks have none, or repeat those of the last."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._repeated: Json = {}  # plain values, such as `system_fingerprint`, that the encoder writes in every chunk

    def pass_on(self, chunk: Json) -> None:
        for name in chunk.keys() - _CHUNK:
            value = chunk[name]
            if isinstance(value, dict | list):
                self._decoder.pass_on(places.RESPONSE, {name: value})
            elif value is not None and value != self._repeated.get(name):
                self._repeated[name] = value
                self._decoder.pass_on(places.EVERY_CHUNK, {name: value})
        if chunk.get("usage"):
            self._decoder.pass_on(places.USAGE, as_object(chunk["usage"]))
        choices = chunk.get("choices")
        if choices and type(choices) is list:
            self._pass_on_choice(choices[0])

    def _pass_on_choice(self, choice: Any) -> None:
        if type(choice) is not dict or choice.get("index") not in (0, None, "0"):
            return
        message = choice.get("delta") or choice.get("message")
        if type(message) is dict and not message.keys() <= _MESSAGE:
            self._decoder.pass_on(places.MESSAGE, without_none(message), _MESSAGE)
        for name in choice.keys() - _CHOICE:
            value = choice[name]
            if value is None:
                continue
            self._decoder.pass_on(places.CHOICE, {name: value})
            if name == "logprobs":
                tokens = [as_object(token) for token in as_list(as_object(value).get("content"))]
                self._decoder.add_detail(Logprobs(self._decoder.wire, tokens))
