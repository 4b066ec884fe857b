"""Give a client's history back what the client has dropped or could not hold: reasoning, signatures and stored turns.

What the client says always stands. Only where its message still says what the reply said is the reply put back whole.
Afterwards the request holds no envelope, and no id that only this server knows.
"""

from collections.abc import Iterable
from hashlib import blake2b

from msgspec.structs import replace

from thinkcli.core import jsontext
from thinkcli.core.limits import MAX_FILE
from thinkcli.core.model.messages import (
    Message,
    Opaque,
    Part,
    Reasoning,
    ToolCall,
    ToolResult,
    WireOnly,
    only,
    reasoning_of,
)
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.request import Request
from thinkcli.serve import envelope, ids
from thinkcli.serve.envelope import Envelope
from thinkcli.serve.guard import RefusalError
from thinkcli.serve.memory import Memory

_RESPONSES = "openai-responses"


class Restorer:
    """Serves one request."""

    def __init__(self, memory: Memory, session: str, keeps_prefix: bool) -> None:
        """`session` is the client's own name for the conversation. With `keeps_prefix`, signatures are held to the
        prompt that they were made under; a client of the provider's own wire sees to that itself."""
        self._memory = memory
        self._keeps_prefix = keeps_prefix
        self._history = blake2b(session.encode(errors="replace"), digest_size=20)
        self._provider_ids: dict[str, str] = {}
        self._room = MAX_FILE  # for all envelopes together, once they are unpacked
        self.notices: list[Notice] = []
        self.previous: str | None = None

    def restore(self, request: Request) -> Request:
        request = self._with_previous_turns(request)
        messages = []
        for message in request.messages:
            digest = self._add_to_history(message)
            if message.role == "assistant":
                message = self._reply(message, digest)
            elif message.role == "tool" and self._provider_ids:
                message = replace(message, parts=tuple(map(self._result, only(ToolResult, message.parts))))
            if message.parts or message.role != "assistant":
                messages.append(message)
        return replace(request, messages=tuple(messages))

    def digest_of(self, reply: Message) -> bytes:
        """What a later request's history will come to at this reply."""
        return self._add_to_history(reply)

    def _add_to_history(self, message: Message) -> bytes:
        said: list[object] = [message.role, message.text.strip()]
        for part in message.parts:
            if isinstance(part, ToolCall | ToolResult):
                said.append(part.id if isinstance(part, ToolCall) else part.text)
            elif message.role != "assistant":
                said.append(getattr(part, "url", None) or getattr(part, "data", None))
        self._history.update(jsontext.encode([item for item in said if item]))
        return self._history.digest()

    def _with_previous_turns(self, request: Request) -> Request:
        named = request.extra.get("previous_response_id")
        own = ids.read_id(named)
        if not own:  # one of the provider's own goes on to the provider
            return request
        self.previous = reply_id = own[0]
        turns: list[tuple[Message, ...]] = []
        while reply_id:
            entry = self._memory.by_id(reply_id)
            if entry is None or entry.given is None:
                raise RefusalError(
                    400, f"Previous response with id '{named}' not found.", "previous_response_not_found"
                )
            turns.append((*entry.given, _as_the_client_has_it(entry.reply, reply_id)))
            reply_id = entry.previous or ""

        instructions = [message for message in request.messages if message.path == "instructions"]
        earlier = [message for turn in reversed(turns) for message in turn]
        messages = (*instructions, *earlier, *request.messages[len(instructions) :])
        extra = {key: value for key, value in request.extra.items() if key != "previous_response_id"}
        return replace(request, messages=messages, extra=extra)

    def _reply(self, message: Message, digest: bytes) -> Message:
        envelopes = [opened for part in only(Reasoning, message.parts) for opened in self._open(part, message)]
        references = [part for part in only(WireOnly, message.parts) if _is_own_reference(part)]
        original = self._original(message, envelopes, digest)
        own = [
            _without_our_data(part) for part in message.parts if not (isinstance(part, WireOnly) and part in references)
        ]

        if any(not str(part.data["id"]).startswith("rs_") for part in references):  # it refers to text or a call
            if original is None:
                raise RefusalError(404, f"Item with id '{references[-1].data['id']}' not found.", "item_not_found")
            self._provider_ids |= {
                ids.call_id(_reply_id_of(message) or "", position): call.id
                for position, call in enumerate(original.calls)
            }
            return self._stamped(original, message)
        if original and _says_the_same(own, original, edited_thoughts_count=not envelopes):
            self._provider_ids |= {given.id: call.id for given, call in zip(message.calls, original.calls, strict=True)}
            return self._stamped(original, message)

        blocks = [part for opened in envelopes if not opened.whole for part in opened.parts]
        origin = envelopes[0].origin if envelopes else None
        if original and not blocks and not reasoning_of(own):
            blocks = list(only(Reasoning, original.parts))
            origin = original.origin
        if blocks:
            own = [*blocks, *(part for part in own if not isinstance(part, Reasoning))]
            return self._stamped(Message("assistant", tuple(own), origin), message)
        if references:
            self._missing("A reasoning item that is only referred to is no longer stored.", message)
        return replace(message, parts=tuple(own))

    def _open(self, part: Reasoning, message: Message) -> Iterable[Envelope]:
        for text in envelope.sealed_in(part):
            opened, size = envelope.unseal(text, self._room)
            self._room -= size
            if opened:
                yield opened
            else:
                self._missing(
                    "A signature that thinkcli gave cannot be read, so only the reasoning's text is used.", message
                )

    def _original(self, message: Message, envelopes: list[Envelope], digest: bytes) -> Message | None:
        """The reply as the provider gave it."""
        for opened in envelopes:
            if opened.whole:
                return Message("assistant", opened.parts, opened.origin)
        reply_id = envelopes[0].reply_id if envelopes else _reply_id_of(message)
        if reply_id:
            entry = self._memory.by_id(reply_id)
        else:
            entry = None if message.calls or message.origin else self._memory.by_digest(digest)
        return entry.reply if entry else None

    def _stamped(self, original: Message, given: Message) -> Message:
        parts = list(original.parts)
        cache = next((part.cache for part in reversed(given.parts) if part.cache), None)
        if cache and parts and not isinstance(parts[-1], Reasoning):
            parts[-1] = replace(parts[-1], cache=cache)
        origin = original.origin
        if origin and not self._keeps_prefix:
            origin = replace(origin, prefix="")
        return Message("assistant", tuple(parts), origin, path=given.path, opaque=given.opaque)

    def _result(self, result: ToolResult) -> ToolResult:
        return replace(result, call_id=self._provider_ids.get(result.call_id, result.call_id))

    def _missing(self, message: str, about: Message) -> None:
        if not self.notices:
            self.notices.append(Notice("reasoning-missing", message, path=about.path))


def _as_the_client_has_it(reply: Message, reply_id: str) -> Message:
    positions = iter(range(len(reply.parts)))
    parts = [
        replace(part, id=ids.call_id(reply_id, next(positions))) if isinstance(part, ToolCall) else part
        for part in reply.parts
    ]
    return replace(reply, parts=tuple(parts))


def _is_own_reference(part: WireOnly) -> bool:
    return part.name == "item_reference" and bool(ids.read_id(part.data.get("id")))


def _reply_id_of(message: Message) -> str | None:
    for part in message.parts:
        data = part.data if isinstance(part, WireOnly) else part.data_for(_RESPONSES)
        found = ids.read_id(part.id if isinstance(part, ToolCall) else None) or ids.read_id(data.get("id"))
        if found:
            return found[0]
    return None


def _without_our_data(part: Part) -> Part:
    """No provider knows our envelopes and item ids."""
    data = part.data_for(_RESPONSES)
    own_id = ids.read_id(data.get("id"))
    if isinstance(part, Reasoning) and (own_id or envelope.sealed_in(part)):
        return Reasoning(part.text, "reasoning_content")
    if not own_id:
        return part
    rest = {key: value for key, value in data.items() if key != "id"}
    return replace(part, opaque=Opaque(_RESPONSES, rest) if rest else None)


def _says_the_same(given: list[Part], original: Message, edited_thoughts_count: bool) -> bool:
    message = Message("assistant", tuple(given))
    thoughts = reasoning_of(given)
    if edited_thoughts_count and thoughts and thoughts.split() != reasoning_of(original.parts).split():
        return False
    calls = [(call.name, call.arguments) for call in message.calls]
    return message.text.split() == original.text.split() and calls == [(it.name, it.arguments) for it in original.calls]
