"""Write a Responses response. Clients read different events of it, so each item gets the whole sequence."""

from thinkcli.core import jsontext, paths
from thinkcli.core.jsontext import Json, as_text, without
from thinkcli.core.model.events import Cited, Logprobs
from thinkcli.core.model.messages import INLINE, Reasoning, Text, ToolCall, WireOnly
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request, functions_in
from thinkcli.core.model.usage import Usage
from thinkcli.core.wires.common import citations, places
from thinkcli.core.wires.common.encoder import Encoder
from thinkcli.core.wires.common.errors import NO_QUOTA, ClientError
from thinkcli.core.wires.common.logprobs import complete_token
from thinkcli.core.wires.responses.echo import echo_settings, with_providers_settings
from thinkcli.core.wires.responses.names import CALL_FIELDS, ERROR_CODES, WIRE, write_call

_MESSAGES = ("message", "refusal")
_INCOMPLETE = {"length": "max_output_tokens", "filtered": "content_filter"}
# For each type of call whose input streams: the prefix of its id, the input's field, and the name of its events.
_CALL_INPUTS = {
    "function_call": ("fc", "arguments", "function_call_arguments"),
    "custom_tool_call": ("ctc", "input", "custom_tool_call_input"),
}


class ResponsesEncoder(Encoder):
    """Writes a reply as Responses events, or as one response. At most one item is open at a time."""

    wire = WIRE

    def __init__(self, request: Request, reply_id: str, model: str, created: int, input_tokens: int = 0) -> None:
        super().__init__(request, reply_id, model, created, input_tokens)
        self._items: list[Json] = []
        self._open_type = ""  # the type of the last item until it is closed, or "refusal" for a message that is one
        self._pieces: list[str] = []  # the text of the open item
        self._delta_event: Json = {}  # the fields that every delta of the open item has
        self._delta_prefix = b""
        self._sequence = 0
        self._settings = echo_settings(request)
        self._usage_fields: Json = {}
        functions = functions_in(request.tools_in_force)
        self._call_fields = {tool.name: tool.data_for(WIRE).get(CALL_FIELDS, {}) for tool in functions}
        self._calls_written = 0
        self._hosted_items: list[int] = []  # the indexes of the hosted tools' items that are in progress
        self._logprobs: list[Json] = []  # of the open message
        self._logprobs_written = 0
        self._delta_has_extra = False
        self._message_has_ended = False  # it stays open until its status is known

    @classmethod
    def error_status(cls, error: ClientError) -> int:
        return 429 if error.code == NO_QUOTA else super().error_status(error)

    def add_extra(self, place: str, fields: Json) -> None:
        if place == places.WHOLE_EVENT:
            self._write_providers_event(fields)
        elif place == places.RESPONSE:
            self._settings = with_providers_settings(self._settings, fields, self.request)
        elif place == places.USAGE:
            self._usage_fields = fields
        else:
            self._delta_has_extra |= place.endswith(".delta")
            super().add_extra(place, fields)

    def add_logprobs(self, logprobs: Logprobs) -> None:
        self._logprobs += map(complete_token, logprobs.tokens)
        self._delta_has_extra = True

    def write_start(self) -> None:
        self._write_numbered("created", response=self._response_object("in_progress"))
        self._write_numbered("in_progress", response=self._response_object("in_progress"))

    def write_keep_alive(self) -> None:
        brief: Json = self._response_object("in_progress") | {"tools": [], "instructions": None}
        self._write_numbered("in_progress", response=brief)

    def write_text(self, text: str) -> None:
        if self._open_type != ("refusal" if self.refusing else "message") or self._message_has_ended:
            self._begin_message({})
        self._write_delta(text)

    def end_text(self, part: Text) -> None:
        own_fields = part.data_for(WIRE)
        if own_fields and self._open_type in _MESSAGES:
            self._items[-1] |= without(own_fields, ("id",))
            self._message_has_ended = True

    def write_commentary(self, text: str) -> None:
        self._begin_message({"phase": "commentary"})
        self._write_delta(text)
        self._end_message()

    def write_reasoning(self, text: str) -> None:
        if self._open_type != "reasoning":
            self._begin_item("rs", {"type": "reasoning", "summary": []})
            position = self._position(summary_index=0)
            self._write_numbered("reasoning_summary_part.added", **position, part={"type": "summary_text", "text": ""})
            self._prepare_deltas("reasoning_summary_text.delta", position)
        self._write_delta(text)

    def end_reasoning(self, part: Reasoning) -> None:
        encrypted = part.data_for(WIRE).get("encrypted_content")
        if part.source == INLINE:
            _drop_tokens_of_thought(self._logprobs, part.text)
        if self._open_type != "reasoning":
            if not encrypted:
                return
            self._begin_item("rs", {"type": "reasoning", "summary": []})
        if self._pieces:
            summary = self.take_extra(places.SUMMARY) | {"type": "summary_text", "text": "".join(self._pieces)}
            self._write_numbered("reasoning_summary_text.done", **self._position(summary_index=0), text=summary["text"])
            self._write_numbered("reasoning_summary_part.done", **self._position(summary_index=0), part=summary)
            self._items[-1]["summary"] = [summary]
        self._end_item(self.take_extra(places.REASONING) | ({"encrypted_content": encrypted} if encrypted else {}))

    def begin_tool_call(self, call: ToolCall) -> None:
        item = self._call_item(call)
        if item["type"] in _CALL_INPUTS:
            prefix, field, _ = _CALL_INPUTS[item["type"]]
            self._begin_item(prefix, item | {field: "", "status": "in_progress"})
        else:
            self._begin_item("tsc", item | {"status": "in_progress"})

    def write_arguments(self, text: str) -> None:
        _, _, events = _CALL_INPUTS[self._open_type]
        self._write_numbered(f"{events}.delta", **self._position(), delta=text)

    def write_tool_call(self, call: ToolCall) -> None:
        if self.streamed_arguments is None:
            self.begin_tool_call(call)
        item = self._call_item(call)
        if item["type"] in _CALL_INPUTS:
            _, field, events = _CALL_INPUTS[item["type"]]
            self.write_arguments(item[field][self.streamed_arguments :])
            self._write_numbered(f"{events}.done", **self._position(), name=item["name"], **{field: item[field]})
        self._end_item(self.take_extra(places.call(self._calls_written)) | item | {"status": "completed"})
        self._calls_written += 1

    def write_cut_call(self, call: ToolCall) -> None:
        kind = self._call_item(call)["type"]
        if kind not in _CALL_INPUTS:
            return
        if self.streamed_arguments is None:
            self.begin_tool_call(call)
            self.write_arguments(call.raw_arguments)
        _, field, _ = _CALL_INPUTS[kind]
        self._items[-1] |= {field: call.raw_arguments, "status": "incomplete"}
        self._open_type = ""

    def write_own_part(self, part: WireOnly) -> None:
        begun = [index for index in self._hosted_items if self._items[index]["type"] == part.data.get("type")]
        if not begun:
            begun = [self._begin_hosted_item(part.data)]
        # Some gateways change an item's id on the way.
        index = next((index for index in begun if self._items[index]["id"] == part.data.get("id")), begun[0])
        self._hosted_items.remove(index)
        self._items[index] |= without(part.data, ("id",))
        self._write_numbered("output_item.done", output_index=index, item=self._items[index])

    def write_finish(self, reply: Reply) -> None:
        self._end_message(reply)
        response = self.whole_body(reply)
        self._write_numbered(response["status"], response=response)

    def write_error(self, error: ClientError) -> None:
        code = error.code
        if code not in ERROR_CODES:
            code = "rate_limit_exceeded" if error.status == 429 else "server_error"
        response = self._response_object("failed") | {"error": {"code": code, "message": error.message}}
        self._write_numbered("failed", response=response)

    def whole_body(self, reply: Reply) -> Json:
        usage = paths.merge(self._usage_fields, _write_usage(reply.usage))
        response = self._response_object("completed") | {"output": self._items, "usage": usage}
        if "output_text" in response:  # some servers add this copy of the answer, which may have needed a repair
            response["output_text"] = reply.answer
        reason = self._incomplete_reason(reply)
        if reason:
            response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        else:
            response["completed_at"] = self.created + round(reply.timing.total or 0)
        return response

    def _incomplete_reason(self, reply: Reply) -> str | None:
        if self.finish_of(reply) not in _INCOMPLETE:
            return None
        if reply.wire == WIRE and reply.raw_finish != "completed":
            return reply.raw_finish
        return _INCOMPLETE[reply.finish]

    def _response_object(self, status: str) -> Json:
        return {
            **self._settings,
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
        }

    # Items

    def _begin_item(self, prefix: str, item: Json) -> None:
        """Close any open message and open an item. An item without an id gets one that starts with `prefix`."""
        self._end_message()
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
        own_fields = without(call.data_for(WIRE), ("id",))
        return write_call(call, own_fields | self._call_fields.get(call.name, {}))

    def _begin_hosted_item(self, item: Json) -> int:
        """Begin a hosted tool's item. Several can be in progress at once, so none counts as the open item."""
        if self._open_type == "reasoning":
            self.end_reasoning(Reasoning(""))
        self._begin_item("item", item)
        self._hosted_items.append(len(self._items) - 1)
        self._open_type = ""
        return self._hosted_items[-1]

    def _begin_message(self, fields: Json) -> None:
        item = {"type": "message", "role": "assistant", "status": "in_progress", "content": []} | fields
        self._begin_item("msg", item)
        self._message_has_ended = False
        position = self._position(content_index=0)
        if self.refusing:
            self._open_type = "refusal"
            self._write_numbered("content_part.added", **position, part={"type": "refusal", "refusal": ""})
            self._prepare_deltas("refusal.delta", position)
        else:
            part = {"type": "output_text", "text": "", "annotations": []}
            self._write_numbered("content_part.added", **position, part=part)
            self._prepare_deltas("output_text.delta", position | {"logprobs": []})

    def _end_message(self, finished: Reply | None = None) -> None:
        """Close the open item if it is a message. `finished` is the reply, if the message is its last item."""
        if self._open_type not in _MESSAGES:
            return
        text = "".join(self._pieces)
        position = self._position(content_index=0)
        if self._open_type == "refusal":
            part: Json = {"type": "refusal", "refusal": text}
            self._write_numbered("refusal.done", **position, refusal=text)
        else:
            part = self._end_output_text(text, self.take_citations())
        part = self.take_extra(places.TEXT) | part
        self._write_numbered("content_part.done", **position, part=part)
        status = "incomplete" if finished and self._incomplete_reason(finished) else "completed"
        self._end_item({"status": status} | self.take_extra(places.MESSAGE) | {"content": [part]})

    def _end_output_text(self, text: str, all_cited: list[Cited]) -> Json:
        """Write the events that end the open message's text, and return its content part."""
        position = self._position(content_index=0)
        annotations = [_write_annotation(cited, text) for cited in all_cited]
        for index, annotation in enumerate(annotations):
            self._write_numbered(
                "output_text.annotation.added", **position, annotation_index=index, annotation=annotation
            )
        logprobs = self._logprobs
        self._logprobs = []
        self._logprobs_written = 0
        self._write_numbered("output_text.done", **position, text=text, logprobs=logprobs)
        return {"type": "output_text", "text": text, "annotations": annotations, "logprobs": logprobs}

    # Events

    def _position(self, /, **more: int) -> Json:
        """Return the fields by which an event refers to the open item."""
        return {"item_id": self._items[-1]["id"], "output_index": len(self._items) - 1, **more}

    def _write_numbered(self, kind: str, /, **fields: object) -> None:
        """Write a `response.<kind>` event with the next sequence number."""
        self.write_event({"type": f"response.{kind}", "sequence_number": self._sequence, **fields}, named=True)
        self._sequence += 1

    def _write_providers_event(self, event: Json) -> None:
        """Write an event of the provider's, such as a hosted tool's progress, with the positions of this stream."""
        if event["type"] == "response.output_item.added":
            self._begin_hosted_item(event["item"])
            return
        fields = without(event, ("type", "sequence_number"))
        hosted = [index for index in self._hosted_items if self._items[index]["id"] == event.get("item_id")]
        if hosted:
            fields["output_index"] = hosted[0]
        elif "output_index" in event and self._open_type:
            fields |= self._position()
        elif "output_index" in event:
            return  # it is about an item that the client has not been given
        self._write_numbered(event["type"].removeprefix("response."), **fields)

    def _prepare_deltas(self, kind: str, fields: Json) -> None:
        """Encode once the bytes that every delta of the open item starts with, up to the closing brace."""
        name = f"response.{kind}"
        self._delta_event = {"type": name} | fields
        self._delta_prefix = b"event: %s\ndata: %s" % (name.encode(), jsontext.encode(self._delta_event)[:-1])

    def _write_delta(self, text: str) -> None:
        self._pieces.append(text)
        if self._delta_has_extra:
            self._write_delta_with_extra(text)
        else:
            rest = b',"sequence_number":%d,"delta":%s}\n\n' % (self._sequence, jsontext.encode(text))
            self.written.append(self._delta_prefix + rest)
        self._sequence += 1

    def _write_delta_with_extra(self, text: str) -> None:
        event = self._delta_event | {"sequence_number": self._sequence, "delta": text}
        if "logprobs" in event:
            event["logprobs"] = self._logprobs[self._logprobs_written :]
            self._logprobs_written = len(self._logprobs)
        self._delta_has_extra = self._logprobs_written < len(self._logprobs)
        self.write_event(event, named=True)


def _drop_tokens_of_thought(tokens: list[Json], thought: str) -> None:
    """Remove the leading tokens that spell a block of inline reasoning, up to the end of its closer."""
    written = ""
    for count, token in enumerate(tokens, 1):
        written += as_text(token.get("token"))
        if len(written) > len(thought) and written.endswith(">") and "</" in written[len(thought) :]:
            del tokens[:count]
            return


def _write_annotation(cited: Cited, text: str) -> Json:
    span = citations.locate(cited, text)
    if cited.wire == WIRE:
        return cited.fields | span
    return {"type": "url_citation"} | citations.url_citation(cited.citation, span)


def _write_usage(usage: Usage) -> Json:
    prompt = usage.input_tokens or 0
    output = usage.output_tokens or 0
    return {
        "input_tokens": prompt,
        "input_tokens_details": {
            "cached_tokens": usage.cached_tokens or 0,
            "cache_write_tokens": usage.cache_write_tokens or 0,
        },
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens or 0},
        "total_tokens": prompt + output,
    }
