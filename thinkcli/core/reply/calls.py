"""The tool calls of one reply."""

from collections.abc import Callable, Hashable
from typing import Any

from msgspec.structs import replace

from thinkcli.core.model.events import Calling
from thinkcli.core.model.messages import ToolCall, ToolResult
from thinkcli.core.reply.parts import CallDraft, Parts


class Calls:
    def __init__(self, parts: Parts, end_text: Callable[[], None]) -> None:
        self._parts = parts
        self._end_text = end_text
        self.by_key: dict[Hashable, CallDraft] = {}
        self.unannounced: list[CallDraft] = []

    def get(self, key: Hashable, *, delegated: bool = False) -> CallDraft:
        """The call that the wire knows as `key`, begun if it is new."""
        if key not in self.by_key:
            self._end_text()
            self._parts.append(call := CallDraft(delegated, self._parts.here))
            self.by_key[key] = call
        return self.by_key[key]

    def name(self, call: CallDraft, call_id: Any, name: Any) -> None:
        if call_id and not call.id:
            call.id = str(call_id)
        if name and not call.name:
            call.name = str(name)
            self._parts.size += len(call.name)
            self.unannounced.append(call)
            self._parts.events.append(Calling(call.name))

    def arguments(self, call: CallDraft, text: Any) -> None:
        call.text.write(self._parts.increment(text, call.deltas, "tool arguments"))

    def result(self, result: ToolResult) -> None:
        self._parts.size += len(result.text)
        self._parts.append(result)
        self._parts.events.append(result)

    def announce(self) -> None:
        """Something else has begun: send the calls that are whole. The others may still grow, and wait for the end."""
        calls, self.unannounced = self.unannounced, []
        for call in calls:
            whole = call.freeze()
            if call.delegated or (call.id and whole.raw_arguments and whole.arguments is not None):
                call.announced = True
                self._parts.events.append(whole)

    def close(self) -> None:
        self.unannounced = []
        for number, call in enumerate(self.by_key.values(), 1):
            call.text.write(call.deltas.release())
            if not call.id:
                call.id = f"call_{number}"
                self._parts.notice("tool-id-missing", "A tool call has no id, so it was given one.", call.place)
            whole = call.freeze()
            if whole.arguments is None:
                whole = self._mend(call, whole)
            if not call.announced:
                self._parts.events.append(whole)

    def _mend(self, call: CallDraft, whole: ToolCall) -> ToolCall:
        """Gateways put a placeholder `{}` around streamed arguments, or send them once more at the end."""
        text = whole.raw_arguments.strip()
        half = text[: len(text) // 2]
        for once in (text.removeprefix("{}"), text.removesuffix("{}"), half if half * 2 == text else text):
            if isinstance((mended := replace(whole, raw_arguments=once)).arguments, dict):
                call.replace_text(once)
                problem = f"The arguments of {call.name} came twice, or beside an empty object; they are kept once."
                self._parts.notice("tool-arguments-repeated", problem, call.place)
                return mended
        self._parts.notice("tool-arguments-broken", f"The arguments of {call.name} are not valid JSON.", call.place)
        return whole
