"""Sort the fragments of streamed tool calls into calls, whatever a provider does with their indexes and ids."""

from typing import Any

from thinkcli.core.jsontext import Json, as_count, as_key, as_object, as_text, without_none
from thinkcli.core.model.messages import Opaque
from thinkcli.core.reply.drafts import CallDraft
from thinkcli.core.wires.chat.names import WIRE
from thinkcli.core.wires.common import custom_tools, places
from thinkcli.core.wires.common.decoder import Decoder, arguments_text

# A false start is a fragment that looks like a new call and is not. Each costs a parse of the arguments so far.
_MAX_FALSE_STARTS = 100
_MAX_NAME_LENGTH = 1000
_CONSUMED_CALL = ("index", "id", "type", "function", "custom", "extra_content")


class CallFragments:
    """Assigns each fragment of `tool_calls` to the call that it continues, or to a new call."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._calls = decoder.calls
        self._parts = decoder.assembler.parts
        self._custom_calls: set[CallDraft] = set()
        self._known: dict[Any, CallDraft] = {}  # by index and by id
        self._last: CallDraft | None = None
        self._false_starts = 0

    def add(self, fragment: Json, whole: bool) -> None:
        """Add a fragment, or with `whole` a complete call."""
        function = as_object(fragment.get("function"))
        custom = as_object(fragment.get("custom"))
        if custom:
            function = {"name": custom.get("name")}
        call_id = as_key(fragment.get("id"))
        index = as_count(fragment.get("index"))
        name = as_text(function.get("name"))
        arguments = arguments_text(function.get("arguments"))
        signature = fragment.get("extra_content")  # Gemini's, on its OpenAI-style endpoint

        call = None if whole else self._continued(index, call_id, name)
        is_empty = not (call_id or name or arguments or custom)
        if call is None and is_empty:
            return  # some providers fill the field with an empty call
        named_again = call is not None and name and call.name
        if call is None or (named_again and self._begins_another(call, call_id, arguments)):
            call = self._calls.get(object())  # a unique key makes a new call
        self._last = self._known[index] = call
        if call_id:
            self._known[call_id] = call

        has_other_name = name and call.name and name != call.name
        if has_other_name and not call.pieces and len(call.name) < _MAX_NAME_LENGTH:
            call.name += name  # the name itself is streamed in pieces, before any arguments
        if signature:
            self._parts.count_size(signature)
            call.opaque = Opaque(WIRE, {"extra_content": signature})
        if self._decoder.keeps_details:
            self._decoder.pass_on(places.call(call.position), without_none(fragment), _CONSUMED_CALL)
            self._decoder.pass_on(places.function(call.position), without_none(function), ("name", "arguments"))
        self._calls.name(call, call_id, name)
        self._calls.arguments(call, arguments)
        if custom:
            self._add_free_text(call, as_text(custom.get("input")))

    def close(self) -> None:
        for call in self._custom_calls:
            self._calls.arguments(call, custom_tools.ARGUMENTS_END)

    def _add_free_text(self, call: CallDraft, text: str) -> None:
        """Add a custom call's input, as the arguments of the function that stands in for its tool."""
        if call not in self._custom_calls:
            self._custom_calls.add(call)
            call.opaque = Opaque(WIRE, {"type": "custom"})
            self._calls.arguments(call, custom_tools.ARGUMENTS_START)
        self._calls.arguments(call, custom_tools.escaped(text))

    def _continued(self, index: int | None, call_id: Any, name: str) -> CallDraft | None:
        """Return the call that a fragment seems to continue, going by its index and then by its id."""
        if index is None:
            return self._known.get(call_id) or self._last
        call = self._known.get(index)
        if not call_id:
            return call
        if call is None:  # at a new index, only a fragment without a name can continue a call
            return None if name else self._known.get(call_id)
        if call_id != call.id:
            return self._known.get(call_id) or call
        return call

    def _begins_another(self, call: CallDraft, call_id: Any, arguments: str | None) -> bool:
        """Whether a named fragment is a new call, at providers that give every call one index or none."""
        if call_id and call.id:
            return str(call_id) != call.id

        # Without ids, a new call starts a JSON object after the last call's arguments are complete.
        if arguments and not arguments.startswith("{"):
            return False
        if not call.pieces or self._false_starts >= _MAX_FALSE_STARTS:
            return False
        if call.freeze().arguments is None:
            self._false_starts += 1
            return False
        return True
