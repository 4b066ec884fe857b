"""Give a client's history back what the client has dropped or could not hold: reasoning, signatures and call ids.

What the client wrote always stands. Each of its assistant messages takes one of three paths:

    unchanged               it becomes the reply as the provider gave it
    text or calls edited    it stays as it is, and gets the reply's reasoning and the provider's ids back
    reasoning edited        it stays as it is, since no signature fits it any more

Afterwards the request holds no envelope, and no item id that only this server knows.
"""

from hashlib import blake2b
from typing import NamedTuple

from msgspec.structs import replace

from thinkcli.core import jsontext, wires
from thinkcli.core.limits import MAX_FILE
from thinkcli.core.model.messages import (
    Message,
    Opaque,
    Origin,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    WireOnly,
    only,
)
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.request import Request
from thinkcli.core.request import attribution, size
from thinkcli.serve import edits, envelope, ids
from thinkcli.serve.envelope import Envelope
from thinkcli.serve.guard import RefusalError
from thinkcli.serve.ids import OwnId
from thinkcli.serve.recent import RecentHistories
from thinkcli.serve.reply_store import ReplyStore

_RESPONSES = wires.RESPONSES.name


class Restored(NamedTuple):
    """One message after it is restored, and the restorer's state at that point."""

    message: Message
    history: "blake2b"
    size: int
    tokens: int
    provider_ids: dict[str, str]
    """The provider's ids for this message's calls, by the client's."""


class Restorer:
    """Restores the history of one request.

    `session` is the client's own name for the conversation. With `checks_prefix`, a signature only goes back under the
    system prompt and tools that it was made under. A client of the provider's own wire sees to that itself.
    """

    def __init__(self, store: ReplyStore, session: str, checks_prefix: bool) -> None:
        self._store = store
        self._session = session
        self._checks_prefix = checks_prefix
        self._history = blake2b(session.encode(errors="replace"), digest_size=20)
        self.size = 0
        self.tokens = 0
        """An estimate of the tokens in the messages so far."""
        self._provider_ids: dict[str, str] = {}
        self._added_ids: dict[str, str] = {}  # by the message that is being restored
        self._answered: set[str] = set()
        self._room_for_envelopes = MAX_FILE
        self.notices: list[Notice] = []

    def restore(self, request: Request, recent: RecentHistories[Restored]) -> Request:
        """Restore the messages that `recent` does not have from an earlier request."""
        key = (self._session, self._checks_prefix)
        given = attribution.without_lines(request.messages)
        steps = recent.results_for(key, given)
        new = given[len(steps) :]
        self._resume_after(steps)
        self._answered = {result.call_id for message in new for result in only(ToolResult, message.parts)}
        steps += map(self._restore_message, new)
        recent.keep(key, given, steps, self.size)

        messages = []
        for written, step in zip(request.messages, steps, strict=True):
            if written.role not in ("assistant", "tool"):
                messages.append(written)
            elif step.message.parts:
                messages.append(step.message)
        return replace(request, messages=tuple(messages))

    def add_to_digest(self, message: Message) -> bytes:
        """Add the next message to the hash of the history, by which a later request can look a reply up."""
        content: list[object] = [message.role, message.text.strip()]
        for part in message.parts:
            if isinstance(part, ToolCall):
                content.append(part.id)
            elif isinstance(part, ToolResult):
                content.append(part.text)
            elif message.role != "assistant":
                content.append(getattr(part, "url", None) or getattr(part, "data", None))
        self._history.update(jsontext.encode([item for item in content if item]))
        return self._history.digest()

    def _resume_after(self, steps: list[Restored]) -> None:
        if steps:
            self._history = steps[-1].history.copy()
            self.size = steps[-1].size
            self.tokens = steps[-1].tokens
        for step in steps:
            self._provider_ids.update(step.provider_ids)

    def _restore_message(self, message: Message) -> Restored:
        digest = self.add_to_digest(message)
        restored = message
        if message.role == "assistant":
            restored = self._restore_reply(message, digest)
        elif message.role == "tool":
            restored = self._with_provider_ids(message)
        added_ids = self._added_ids
        self._added_ids = {}
        self._provider_ids |= added_ids
        self.size += len(jsontext.encode(restored))
        self.tokens += size.tokens_in_message(restored)
        return Restored(restored, self._history.copy(), self.size, self.tokens, added_ids)

    def _restore_reply(self, message: Message, digest: bytes) -> Message:
        """Choose one of the three paths in the module's header for an assistant message."""
        envelopes = self._open_envelopes(message)
        original = self._find_original(message, envelopes, digest)
        written = self._as_written(message)
        sealed_blocks = _reasoning_blocks_in(envelopes)
        matches_envelopes = bool(sealed_blocks) and edits.same_reasoning(written, sealed_blocks)

        joins_several_replies = len({opened.reply_id for opened in envelopes}) > 1
        if original and not joins_several_replies:
            matches_original = edits.same_reasoning(written, only(Reasoning, original.parts))
            if matches_envelopes or matches_original:
                return self._merge(written, original)
        if matches_envelopes:
            return self._with_reasoning(written, sealed_blocks, envelopes[0].origin)
        return written

    # Finding the reply

    def _open_envelopes(self, message: Message) -> list[Envelope]:
        envelopes = []
        for part in only(Reasoning, message.parts):
            for text in envelope.sealed_in(part):
                opened, unpacked = envelope.unseal(text, self._room_for_envelopes)
                self._room_for_envelopes -= unpacked
                if opened:
                    envelopes.append(opened)
                else:
                    problem = "A signature that thinkcli gave cannot be read, so only the reasoning's text is used."
                    self._report_missing(problem, message)
        return envelopes

    def _find_original(self, message: Message, envelopes: list[Envelope], digest: bytes) -> Message | None:
        """Find the reply as the provider gave it: in an envelope, or in the store by its id or its digest."""
        for opened in envelopes:
            if opened.whole:
                return Message("assistant", opened.parts, opened.origin)
        reply_id = envelopes[0].reply_id if envelopes else _reply_id_in(message)
        if reply_id:
            return self._store.by_id(reply_id)
        if message.origin:  # it is a stored turn that the request goes on from
            return message
        return None if message.calls else self._store.by_digest(digest)

    def _as_written(self, message: Message) -> Message:
        """The client's message without our envelopes and item ids, and with the items that it only refers to."""
        parts: list[Part] = []
        resolved: set[tuple[str, str]] = set()
        call_ids = {call.id for call in message.calls}
        for part in message.parts:
            reference = _own_reference(part)
            if reference is None:
                parts.append(_without_our_data(part))
                continue
            # The first reference to a reply's text, or to its calls, brings in all of them.
            if (reference.reply_id, reference.prefix) in resolved:
                continue
            resolved.add((reference.reply_id, reference.prefix))
            for item in self._items_referred_to(reference, message):
                if not isinstance(item, ToolCall):
                    parts.append(item)
                elif item.id not in call_ids:
                    call_ids.add(item.id)
                    parts.append(item)
        return replace(message, parts=tuple(parts))

    def _items_referred_to(self, reference: OwnId, message: Message) -> list[Part]:
        """The stored reply's text, or its calls. Its reasoning is put back later.

        An item's id does not tell which call it is, so the calls are those that the request has results for.
        """
        reply = self._store.by_id(reference.reply_id)
        if reply is None and reference.is_reasoning:
            self._report_missing("A reasoning item that is only referred to is no longer stored.", message)
        elif reply is None:
            raise RefusalError(404, f"Item with id '{reference}' not found.", "item_not_found")
        elif reference.is_message:
            return [*only(Text, reply.parts)]
        elif not reference.is_reasoning:
            calls = ids.with_client_ids(reply, reference.reply_id).calls
            return [call for call in calls if call.id in self._answered] or [*calls]
        return []

    def _report_missing(self, problem: str, message: Message) -> None:
        if not self.notices:
            self.notices.append(Notice("reasoning-missing", problem, path=message.path))

    # Putting it back

    def _merge(self, written: Message, original: Message) -> Message:
        """Put back all of the original reply that the client's edits leave valid."""
        matches = _matching_calls(written.calls, original.calls)
        self._added_ids = {client_id: call.id for client_id, call in matches.items()}
        if edits.same_content(written, original):
            return self._as_reply(written, _with_cache_marker(original.parts, written), original.origin)

        # Citations are about one exact text, so an edited message keeps only those that the client sent.
        identities = [part.opaque for part in only(Text, original.parts) if part.opaque]
        text_identity = next((opaque for opaque in identities if "citations" not in opaque.data), None)
        parts: list[Part] = []
        for part in written.parts:
            if isinstance(part, ToolCall) and part.id in matches:
                part = replace(part, id=matches[part.id].id, opaque=matches[part.id].opaque or part.opaque)
            elif isinstance(part, Text) and text_identity:
                part = replace(part, opaque=text_identity)
                text_identity = None
            parts.append(part)
        edited = replace(written, parts=tuple(parts))
        return self._with_reasoning(edited, only(Reasoning, original.parts), original.origin)

    def _with_reasoning(self, written: Message, blocks: list[Reasoning], origin: Origin | None) -> Message:
        others = [part for part in written.parts if not isinstance(part, Reasoning)]
        return self._as_reply(written, (*blocks, *others), origin)

    def _as_reply(self, written: Message, parts: tuple[Part, ...], origin: Origin | None) -> Message:
        if origin and not self._checks_prefix:
            origin = replace(origin, prefix="")
        return replace(written, parts=parts, origin=origin)

    def _with_provider_ids(self, message: Message) -> Message:
        results = only(ToolResult, message.parts)
        parts = [replace(result, call_id=self._provider_ids.get(result.call_id, result.call_id)) for result in results]
        return replace(message, parts=tuple(parts))


def _reasoning_blocks_in(envelopes: list[Envelope]) -> list[Reasoning]:
    """The reasoning of the envelopes that hold one block each. One that holds a whole reply repeats those."""
    blocks = []
    for opened in envelopes:
        if not opened.whole:
            blocks += only(Reasoning, opened.parts)
    return blocks


def _matching_calls(written: list[ToolCall], original: list[ToolCall]) -> dict[str, ToolCall]:
    """The original of each call, by the client's id for it. A client that rewrites ids keeps the order."""
    matches = {}
    for place, call in enumerate(written):
        own_id = ids.read_id(call.id)
        position = own_id.position if own_id else place
        if position < len(original) and original[position].name == call.name:
            matches[call.id] = original[position]
    return matches


def _with_cache_marker(parts: tuple[Part, ...], written: Message) -> tuple[Part, ...]:
    cache = next((part.cache for part in reversed(written.parts) if part.cache), None)
    if cache is None or not parts or isinstance(parts[-1], Reasoning):
        return parts
    return (*parts[:-1], replace(parts[-1], cache=cache))


def _own_reference(part: Part) -> OwnId | None:
    if isinstance(part, WireOnly) and part.name == "item_reference":
        return ids.read_id(part.data.get("id"))
    return None


def _reply_id_in(message: Message) -> str | None:
    for part in message.parts:
        own_id = _own_reference(part) or ids.read_id(part.data_for(_RESPONSES).get("id"))
        if isinstance(part, ToolCall):
            own_id = ids.read_id(part.id) or own_id
        if own_id:
            return own_id.reply_id
    return None


def _without_our_data(part: Part) -> Part:
    """Remove our envelopes and item ids, which no provider knows."""
    data = part.data_for(_RESPONSES)
    own_id = ids.read_id(data.get("id"))
    if isinstance(part, Reasoning) and (own_id or envelope.sealed_in(part)):
        return Reasoning(part.text, "reasoning_content")
    if not own_id:
        return part
    rest = {key: value for key, value in data.items() if key != "id"}
    return replace(part, opaque=Opaque(_RESPONSES, rest) if rest else None)
