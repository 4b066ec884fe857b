"""Write a Chat Completions response."""

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_object, without_none
from thinkcli.core.model.messages import Image, Reasoning, ToolCall, WireOnly
from thinkcli.core.model.reply import Citation, Reply
from thinkcli.core.model.request import Request
from thinkcli.core.model.usage import Usage
from thinkcli.core.wires.chat.names import OPAQUE_FIELDS, WIRE
from thinkcli.core.wires.chat.write_request import write_call
from thinkcli.core.wires.common.encoder import Encoder

_FINISHES = {"filtered": "content_filter"}


class ChatEncoder(Encoder):
    """Writes a reply as Chat Completions chunks, or as one completion."""

    wire = WIRE

    def __init__(self, request: Request, reply_id: str, model: str, created: int) -> None:
        super().__init__(request, reply_id, model, created)
        self._message: Json = {}  # the fields of the whole message, apart from its answer and reasoning
        self._reasoning_pieces: list[str] = []
        # Every delta starts with the same bytes, so they are encoded once, without the closing brace.
        head = jsontext.encode(self._top_level_fields("chat.completion.chunk"))[:-1]
        self._delta_prefix = b'data: %s,"choices":[{"index":0,"finish_reason":null,"delta":' % head
        self._write_delta({"role": "assistant", "content": ""})

    def write_text(self, text: str) -> None:
        self._write_delta({"content": text})

    def write_reasoning(self, text: str) -> None:
        self._reasoning_pieces.append(text)
        self._write_delta({"reasoning_content": text})

    def write_reasoning_separator(self, text: str) -> None:
        self.write_reasoning(text)

    def end_reasoning(self, part: Reasoning) -> None:
        opaque_fields = {name: value for name, value in part.data_for(WIRE).items() if name in OPAQUE_FIELDS}
        if opaque_fields:
            self._write_fields(opaque_fields)

    def write_tool_call(self, call: ToolCall) -> None:
        if self.request.path_of("tools") == "functions":  # the client uses the older form
            self._write_fields({"function_call": write_call(call)["function"]})
            return
        calls = self._message.setdefault("tool_calls", [])
        written = write_call(call) | call.data_for(WIRE)
        self._write_delta({"tool_calls": [{"index": len(calls), **written}]})
        calls.append(written)

    def write_cut_call(self, call: ToolCall) -> None:
        """Write the call only if its arguments do not parse, since some clients run any call whose arguments do."""
        if call.arguments is None:
            self.write_tool_call(call)

    def write_image(self, image: Image) -> None:
        index = len(self._message.get("images", []))
        self._write_fields({"images": [{"index": index, "type": "image_url", "image_url": {"url": image.url}}]})

    def write_own_part(self, part: WireOnly) -> None:
        if "content" not in part.data:  # a delta's content has to be text
            self._write_fields(part.data)

    def write_finish(self, reply: Reply) -> None:
        annotations = [_write_citation(citation) for citation in reply.citations if citation.url]
        if annotations:
            self._write_fields({"annotations": annotations})

        chunk = self._top_level_fields("chat.completion.chunk")
        last = chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": self._finish_reason(reply)}]}
        usage = {"usage": _write_usage(reply.usage)}
        # A client that did not ask for usage may not expect a chunk with no choices.
        if as_object(self.request.extra.get("stream_options")).get("include_usage"):
            self.write_event(last)
            self.write_event(chunk | {"choices": []} | usage)
        else:
            self.write_event(last | usage)
        self.written.append(b"data: [DONE]\n\n")

    def write_error(self, message: str, code: str) -> None:
        self.write_event(self.error_body(message, 502, code))

    def whole_body(self, reply: Reply) -> Json:
        message: Json = {"role": "assistant", "content": reply.answer}
        has_calls = "tool_calls" in self._message or "function_call" in self._message
        if has_calls and not reply.answer:
            message["content"] = None
        if self._reasoning_pieces:
            message["reasoning_content"] = "".join(self._reasoning_pieces)
        choice = {"index": 0, "message": message | self._message, "finish_reason": self._finish_reason(reply)}
        return self._top_level_fields("chat.completion") | {"choices": [choice], "usage": _write_usage(reply.usage)}

    def _finish_reason(self, reply: Reply) -> str:
        if reply.finish == "tool_calls" and "function_call" in self._message:
            return "function_call"
        return _FINISHES.get(reply.finish, reply.finish)

    def _top_level_fields(self, kind: str) -> Json:
        return {"id": f"chatcmpl-{self.reply_id}", "object": kind, "created": self.created, "model": self.model}

    def _write_delta(self, delta: Json) -> None:
        self.written.append(b"%s%s}]}\n\n" % (self._delta_prefix, jsontext.encode(delta)))

    def _write_fields(self, fields: Json) -> None:
        """Write fields as a delta, and add them to the whole message. A list extends the earlier list."""
        self._write_delta(fields)
        for name, value in fields.items():
            if isinstance(value, list):
                self._message[name] = self._message.get(name, []) + value
            else:
                self._message[name] = value


def _write_citation(citation: Citation) -> Json:
    link = {"url": citation.url, "title": citation.title or citation.url, "start_index": 0, "end_index": 0}
    return {"type": "url_citation", "url_citation": link}


def _write_usage(usage: Usage) -> Json:
    prompt = usage.input_tokens or 0
    output = usage.output_tokens or 0
    written: Json = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
    if usage.cached_tokens is not None:
        written["prompt_tokens_details"] = {"cached_tokens": usage.cached_tokens}
    if usage.reasoning_tokens is not None:
        written["completion_tokens_details"] = {"reasoning_tokens": usage.reasoning_tokens}
    return written | without_none({"cost": usage.cost})
