"""The tool calls of one reply. Each is announced exactly once, after it is repaired and has its caller's name."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from thinkcli.core.model.events import ArgumentsDelta, CallBegun, Calling
from thinkcli.core.model.messages import ToolCall, ToolResult
from thinkcli.core.reply.drafts import CallDraft
from thinkcli.core.reply.options import OfferedTool, SplitOptions
from thinkcli.core.reply.parts import Parts

if TYPE_CHECKING:
    from thinkcli.core.reply.call_repair import Repaired


class Calls:
    """Builds tool calls from a wire's deltas.

    `before_call` runs before each new call begins. Its argument says whether an agent runs that call itself.
    """

    def __init__(self, parts: Parts, options: SplitOptions, before_call: Callable[[bool], None]) -> None:
        self._parts = parts
        self._offered = options.tools
        self._details = options.details
        self._before_call = before_call
        self.by_key: dict[Hashable, CallDraft] = {}
        self.unannounced: list[CallDraft] = []
        """The calls that have been named since the last `announce`."""

    def get(self, key: Hashable, *, delegated: bool = False) -> CallDraft:
        """Return the call that the wire knows as `key`, and begin it if it is new."""
        if key not in self.by_key:
            self._before_call(delegated)
            call = CallDraft(len(self.by_key), delegated, self._parts.here)
            self._parts.begin(call)
            self.by_key[key] = call
        return self.by_key[key]

    def name(self, call: CallDraft, call_id: Any, name: Any) -> None:
        """Record a call's id and name. The first value of each is kept."""
        if call_id and not call.id:
            call.id = str(call_id)
            self._parts.size += len(call.id)
        if name and not call.name:
            call.name = str(name)
            self._parts.size += len(call.name)
            self.unannounced.append(call)
            self._parts.events.append(Calling(self._callers_name(call.name)))

    def arguments(self, call: CallDraft, delta: Any) -> None:
        """Append a delta to a call's arguments."""
        self._extend(call, self._parts.increment(delta, call.deltas, "tool arguments"))

    def confirm_arguments(self, call: CallDraft, whole: str | None) -> None:
        """Take the complete arguments that a wire repeats after the deltas. They override deltas that differ."""
        if not call.pieces:
            self.arguments(call, whole)
            return
        self._extend(call, call.deltas.release())
        if whole is None or whole == call.text:
            return
        repeated = ToolCall(call.id, call.name, whole).arguments
        if repeated and repeated != call.freeze().arguments:
            problem = f"The deltas of the call to {call.name} differ from its final arguments, which are used."
            self._parts.notice("tool-arguments-mended", problem, call.place)
            call.text = whole

    def add_whole(self, call_id: Any, name: Any, arguments: str | None) -> CallDraft:
        """Add a call that came in one piece, making up an id if it has none."""
        call = self.get(object())
        self.name(call, call_id or f"call_{len(self._parts.drafts)}", name)
        self.arguments(call, arguments)
        return call

    def result(self, result: ToolResult) -> None:
        """Add the result of a call that an agent ran itself."""
        self._parts.add_whole(result)
        self._parts.events.append(result)

    def announce(self) -> None:
        """Send the calls that are complete, because another part has begun. The rest wait for `close`."""
        calls = self.unannounced
        self.unannounced = []
        if self._parts.first_damage:
            return
        for call in calls:
            if call.delegated or _is_complete(call):
                self._send(call)

    @property
    def last_is_broken(self) -> bool:
        """Whether the reply ends with a call whose arguments are missing or do not parse."""
        last = self._parts.drafts[-1] if self._parts.drafts else None
        if not isinstance(last, CallDraft) or last.delegated:
            return False
        self._extend(last, last.deltas.release())
        return not last.text.strip() or not _has_valid_arguments(last)

    def discard(self) -> None:
        """Take every call out of a reply that lost an event. The lost text may have been part of any of them."""
        for call in self.by_key.values():
            call.cut = True
            self._parts.end(call)
        self._parts.drafts = [draft for draft in self._parts.drafts if not isinstance(draft, CallDraft)]
        self.by_key.clear()
        self.unannounced = []

    def close(self, finished: bool) -> None:
        """Send the remaining calls. Unless the reply `finished` cleanly, the call being written is marked as cut."""
        self.unannounced = []
        for number, call in enumerate(self.by_key.values(), 1):
            self._extend(call, call.deltas.release())
            if not call.id:
                call.id = f"call_{number}"
                self._parts.notice("tool-id-missing", "A tool call has no id, so it was given one.", call.place)
            if not call.delegated and not _has_valid_arguments(call):
                self._repair_arguments(call)
            if not finished and not call.delegated:
                call.cut = call is self._parts.drafts[-1] or not _has_valid_arguments(call)
            if not call.ended:
                self._send(call)

    def _extend(self, call: CallDraft, text: str) -> None:
        if text:
            if call.position == 0 and not call.pieces and self._details:
                self._begin_streaming(call)
            call.pieces.append(text)
            if self._parts.part_events:
                self._parts.events.append(ArgumentsDelta(call.index, text))

    def _begin_streaming(self, call: CallDraft) -> None:
        """Let a relay stream a call, if its name needs no repair and no earlier text is still held."""
        if call.name in self._offered and not call.delegated and not self._parts.holds_answer:
            self._parts.send_commentary(as_answer=not self._parts.of_kind("text"))
            begun = replace(call.freeze(), name=self._callers_name(call.name))
            self._parts.events.append(CallBegun(call.index, begun))

    def _send(self, call: CallDraft) -> None:
        if not call.delegated:
            self._repair_name(call)
            if call.name in self._offered and not call.cut:
                self._match_schema(call, self._offered[call.name])
            call.name = self._callers_name(call.name)
        self._parts.events.append(call.freeze())
        self._parts.end(call)

    def _callers_name(self, name: str) -> str:
        """Map the name that the provider was given back to the name that the caller knows."""
        return self._offered[name].name if name in self._offered else name

    def _repair_name(self, call: CallDraft) -> None:
        if call.name in self._offered:
            return
        if call.name.isidentifier() and not self._offered:
            return
        from thinkcli.core.reply import call_repair

        name = call_repair.repair_name(call.name, self._offered)
        if not name:
            self._parts.notice("tool-name-damaged", "A tool call has no name.", call.place)
        elif name != call.name:
            self._parts.notice("tool-name-damaged", f"The call to {name} was named {call.name[:80]!r}.", call.place)
            call.name = name

    def _repair_arguments(self, call: CallDraft) -> None:
        from thinkcli.core.reply import call_repair

        repaired = call_repair.repair_arguments(call.text)
        if repaired is None:
            problem = f"The arguments of {call.name} are not a valid JSON object."
            self._parts.notice("tool-arguments-broken", problem, call.place)
        else:
            self._apply(call, repaired)

    def _match_schema(self, call: CallDraft, tool: OfferedTool) -> None:
        from thinkcli.core.reply import call_repair

        repaired = call_repair.match_schema(call.freeze().arguments, tool)
        if repaired is not None:
            self._apply(call, repaired)

    def _apply(self, call: CallDraft, repaired: "Repaired") -> None:
        call.text = repaired.text
        self._parts.notice(repaired.code, f"The arguments of {call.name} {repaired.problem}.", call.place)


def _is_complete(call: CallDraft) -> bool:
    return bool(call.id and call.pieces) and _has_valid_arguments(call)


def _has_valid_arguments(call: CallDraft) -> bool:
    return isinstance(call.freeze().arguments, dict)
