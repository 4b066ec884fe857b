"""Write a Responses response. Clients read different events of it, so each item gets the whole sequence."""

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Reasoning, Text, ToolCall, WireOnly, only
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request, functions_in
from thinkcli.core.model.usage import Usage
from thinkcli.core.wires.common.encoder import Encoder
from thinkcli.core.wires.responses.echo import echo_settings
from thinkcli.core.wires.responses.names import CALL_FIELDS, ERROR_CODES, WIRE, write_call

_INCOMPLETE = {"length": "max_output_tokens", "filtered": "content_filter"}
# For each type of call whose input streams: the prefix of its id, the input's field, and the name of its events.
_CALL_INPUTS = {
    "function_call": ("fc", "arguments", "function_call_arguments"),
    "custom_tool_call": ("ctc", "input", "custom_tool_call_input"),
}


class ResponsesEncoder(Encoder):
    """Writes a reply as Responses events, or as one response. At most one item is open at a time."""

    wire = WIRE

    def __init__(self, request: Request, reply_id: str, model: str, created: int) -> None:
        super().__init__(request, reply_id, model, created)
        self._items: list[Json] = []
        self._open_type = ""  # the type of the last item, until it is closed
        self._pieces: list[str] = []  # the text of the open item
        self._delta_prefix = b""
        self._sequence = 0
        self._settings = echo_settings(request)
        functions = functions_in(request.tools_in_force)
        self._call_fields = {tool.name: tool.data_for(WIRE).get(CALL_FIELDS, {}) for tool in functions}
        self._write_numbered("created", response=self._response_object("in_progress"))
        self._write_numbered("in_progress", response=self._response_object("in_progress"))

    def write_text(self, text: str) -> None:
        if self._open_type != "message":
            self._begin_message({})
        self._write_delta(text)

    def write_commentary(self, text: str) -> None:
        self._begin_message({"phase": "commentary"})
        self._write_delta(text)
        self._end_message([])

    def write_reasoning(self, text: str) -> None:
        if self._open_type != "reasoning":
            self._begin_item("rs", {"type": "reasoning", "summary": []})
            position = self._position(summary_index=0)
            self._write_numbered("reasoning_summary_part.added", **position, part={"type": "summary_text", "text": ""})
            self._prepare_deltas("reasoning_summary_text.delta", position)
        self._write_delta(text)

    def end_reasoning(self, part: Reasoning) -> None:
        encrypted = part.data_for(WIRE).get("encrypted_content")
        if self._open_type != "reasoning":
            if not encrypted:
                return
            self._begin_item("rs", {"type": "reasoning", "summary": []})
        if self._pieces:
            summary = {"type": "summary_text", "text": "".join(self._pieces)}
            self._write_numbered("reasoning_summary_text.done", **self._position(summary_index=0), text=summary["text"])
            self._write_numbered("reasoning_summary_part.done", **self._position(summary_index=0), part=summary)
            self._items[-1]["summary"] = [summary]
        self._end_item({"encrypted_content": encrypted} if encrypted else {})

    def write_tool_call(self, call: ToolCall) -> None:
        item = self._call_item(call)
        if item["type"] in _CALL_INPUTS:
            prefix, field, events = _CALL_INPUTS[item["type"]]
            self._begin_item(prefix, item | {field: "", "status": "in_progress"})
            self._write_numbered(f"{events}.delta", **self._position(), delta=item[field])
            self._write_numbered(f"{events}.done", **self._position(), name=item["name"], **{field: item[field]})
        else:
            self._begin_item("tsc", item | {"status": "in_progress"})
        self._end_item(item | {"status": "completed"})

    def write_cut_call(self, call: ToolCall) -> None:
        item = self._call_item(call)
        if item["type"] in _CALL_INPUTS:
            prefix, field, events = _CALL_INPUTS[item["type"]]
            self._begin_item(prefix, item | {field: "", "status": "in_progress"})
            self._write_numbered(f"{events}.delta", **self._position(), delta=call.raw_arguments)
            self._items[-1] |= {field: call.raw_arguments, "status": "incomplete"}
            self._open_type = ""

    def write_own_part(self, part: WireOnly) -> None:
        self._begin_item("item", part.data)
        self._end_item({})

    def write_finish(self, reply: Reply) -> None:
        span = {"type": "url_citation", "start_index": 0, "end_index": 0}
        cited = [citation for citation in reply.citations if citation.url]
        links = [span | {"url": citation.url, "title": citation.title or citation.url} for citation in cited]
        if self._open_type == "message" and _ends_in_final_answer(reply):
            self._items[-1]["phase"] = "final_answer"
        self._end_message(links, "incomplete" if reply.finish in _INCOMPLETE else "completed")
        response = self.whole_body(reply)
        self._write_numbered(response["status"], response=response)

    def write_error(self, message: str, code: str) -> None:
        if code not in ERROR_CODES:
            code = "server_error"
        error = {"code": code, "message": message}
        self._write_numbered("failed", response=self._response_object("failed") | {"error": error})

    def whole_body(self, reply: Reply) -> Json:
        response = self._response_object("completed") | {"output": self._items, "usage": _write_usage(reply.usage)}
        if reply.finish in _INCOMPLETE:
            response |= {"status": "incomplete", "incomplete_details": {"reason": _INCOMPLETE[reply.finish]}}
        else:
            response["completed_at"] = self.created + round(reply.timing.total or 0)
        return response

    def _response_object(self, status: str) -> Json:
        return {
            "id": f"resp_{self.reply_id}",
            "object": "response",
            "created_at": self.created,
            "completed_at": None,
            "model": self.model,
            "status": status,
            "error": None,
            "incomplete_details": None,
            "output": [],
            "usage": None,
            **self._settings,
        }

    # Items

    def _begin_item(self, prefix: str, item: Json) -> None:
        """Close any open message and open an item. An item without an id gets one that starts with `prefix`."""
        self._end_message([])
        self._items.append({"id": f"{prefix}_{self.reply_id}_{len(self._items)}"} | item)
        self._open_type = str(item.get("type"))
        self._write_numbered("output_item.added", output_index=len(self._items) - 1, item=self._items[-1])

    def _end_item(self, fields: Json) -> None:
        """Add the last fields to the open item, and close it."""
        self._items[-1] |= fields
        self._write_numbered("output_item.done", output_index=len(self._items) - 1, item=self._items[-1])
        self._open_type = ""
        self._pieces = []

    def _call_item(self, call: ToolCall) -> Json:
        """Return a call's item, with the type, name and namespace under which the client defined the tool."""
        own_fields = {name: value for name, value in call.data_for(WIRE).items() if name == "namespace"}
        return write_call(call, own_fields | self._call_fields.get(call.name, {}))

    def _begin_message(self, fields: Json) -> None:
        item = {"type": "message", "role": "assistant", "status": "in_progress", "content": []} | fields
        self._begin_item("msg", item)
        position = self._position(content_index=0)
        part = {"type": "output_text", "text": "", "annotations": []}
        self._write_numbered("content_part.added", **position, part=part)
        self._prepare_deltas("output_text.delta", position | {"logprobs": []})

    def _end_message(self, annotations: list[Json], status: str = "completed") -> None:
        """Close the open item if it is a message."""
        if self._open_type != "message":
            return
        part = {"type": "output_text", "text": "".join(self._pieces), "annotations": annotations}
        self._write_numbered("output_text.done", **self._position(content_index=0), text=part["text"], logprobs=[])
        self._write_numbered("content_part.done", **self._position(content_index=0), part=part)
        self._end_item({"status": status, "content": [part]})

    # Events

    def _position(self, **more: int) -> Json:
        """Return the fields by which an event refers to the open item."""
        return {"item_id": self._items[-1]["id"], "output_index": len(self._items) - 1, **more}

    def _write_numbered(self, kind: str, **fields: object) -> None:
        """Write a `response.<kind>` event with the next sequence number."""
        self.write_event({"type": f"response.{kind}", "sequence_number": self._sequence, **fields}, named=True)
        self._sequence += 1

    def _prepare_deltas(self, kind: str, fields: Json) -> None:
        """Encode once the bytes that every delta of the open item starts with, up to the closing brace."""
        name = f"response.{kind}"
        self._delta_prefix = b"event: %s\ndata: %s" % (name.encode(), jsontext.encode({"type": name} | fields)[:-1])

    def _write_delta(self, text: str) -> None:
        self._pieces.append(text)
        rest = b',"sequence_number":%d,"delta":%s}\n\n' % (self._sequence, jsontext.encode(text))
        self.written.append(self._delta_prefix + rest)
        self._sequence += 1


def _ends_in_final_answer(reply: Reply) -> bool:
    """Whether the provider marked the last text as the final answer. OpenAI wants that mark sent back."""
    texts = only(Text, reply.parts)
    return bool(texts) and texts[-1].data_for(WIRE).get("phase") == "final_answer"


def _write_usage(usage: Usage) -> Json:
    prompt = usage.input_tokens or 0
    output = usage.output_tokens or 0
    return {
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": usage.cached_tokens or 0, "cache_write_tokens": 0},
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens or 0},
        "total_tokens": prompt + output,
    }
