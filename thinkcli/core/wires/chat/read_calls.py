"""Sort the fragments of streamed tool calls into calls, whatever a provider does with their indexes and ids."""

from typing import Any

from thinkcli.core.jsontext import Json, as_count, as_key, as_object, as_text
from thinkcli.core.model.messages import Opaque
from thinkcli.core.reply.assembly import Assembler
from thinkcli.core.reply.parts import CallDraft
from thinkcli.core.wires.chat.names import WIRE
from thinkcli.core.wires.common.decoder import arguments_text

_MAX_FALSE_STARTS = 100  # each costs a parse of the arguments so far


class CallFragments:
    def __init__(self, assembler: Assembler) -> None:
        self._calls = assembler.calls
        self._parts = assembler.parts
        self._known: dict[Any, CallDraft] = {}  # by index and by id
        self._last: CallDraft | None = None
        self._false_starts = 0

    def add(self, fragment: Json, whole: bool) -> None:
        function = as_object(fragment.get("function"))
        call_id = as_key(fragment.get("id"))
        index = as_count(fragment.get("index"))
        name = as_text(function.get("name"))
        arguments = arguments_text(function.get("arguments"))
        signature = fragment.get("extra_content")  # Gemini's, on its OpenAI-style endpoint

        call = None if whole else self._continued(index, call_id, name)
        if call is None and not (call_id or name or arguments):
            return  # some providers fill the field with an empty call
        if call is None or (name and call.name and self._begins_another(call, call_id, arguments)):
            call = self._calls.get(object())
        self._last = self._known[index] = call
        if call_id:
            self._known[call_id] = call

        if name and call.name and name != call.name and not call.pieces and len(call.name) < 1000:
            call.name += name
        if signature:
            self._parts.count_size(signature)
            call.opaque = Opaque(WIRE, {"extra_content": signature})
        self._calls.name(call, call_id, name)
        self._calls.arguments(call, arguments)

    def _continued(self, index: int | None, call_id: Any, name: str) -> CallDraft | None:
        """The call that a fragment seems to go on with."""
        if index is None:
            return self._known.get(call_id) or self._last
        call = self._known.get(index)
        id_disagrees = call_id != call.id if call else not name
        if call_id and id_disagrees:
            return self._known.get(call_id) or call
        return call

    def _begins_another(self, call: CallDraft, call_id: Any, arguments: str | None) -> bool:
        """Whether a named fragment is a new call, at providers that give every call one index or none."""
        if call_id and call.id:
            return str(call_id) != call.id
        starts_object = (arguments or "{").startswith("{")
        if not (call.pieces and starts_object and self._false_starts < _MAX_FALSE_STARTS):
            return False
        if call.freeze().arguments is None:
            self._false_starts += 1
            return False
        return True
