"""Write a Chat Completions response."""

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_object, without_none
from thinkcli.core.model.messages import Image, Reasoning, ToolCall, WireOnly
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.usage import Usage
from thinkcli.core.wires.chat.names import OPAQUE_FIELDS, WIRE
from thinkcli.core.wires.chat.write_request import write_call
from thinkcli.core.wires.common.encoder import Encoder

_FINISHES = {"filtered": "content_filter"}


class ChatEncoder(Encoder):
    wire = WIRE

    def start(self) -> None:
        self._message: Json = {}  # all but the text
        self._reasoning_pieces: list[str] = []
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
        carried = {name: value for name, value in part.data_for(WIRE).items() if name in OPAQUE_FIELDS}
        if carried:
            self._write_fields(carried)

    def write_call(self, call: ToolCall) -> None:
        if self.request.path_of("tools") == "functions":
            self._write_fields({"function_call": write_call(call)["function"]})
            return
        calls = self._message.setdefault("tool_calls", [])
        written = write_call(call) | call.data_for(WIRE)
        self._write_delta({"tool_calls": [{"index": len(calls), **written}]})
        calls.append(written)

    def write_cut_call(self, call: ToolCall) -> None:
        """This wire cannot mark a call as open, and some clients run any call whose arguments parse."""
        if call.arguments is None:
            self.write_call(call)

    def write_image(self, image: Image) -> None:
        index = len(self._message.get("images", []))
        self._write_fields({"images": [{"index": index, "type": "image_url", "image_url": {"url": image.url}}]})

    def write_own_part(self, part: WireOnly) -> None:
        if "content" not in part.data:  # a delta's content has to be text
            self._write_fields(part.data)

    def write_finish(self, reply: Reply) -> None:
        links = [{"url": it.url, "title": it.title or it.url} for it in reply.citations if it.url]
        if links:
            span = {"start_index": 0, "end_index": 0}
            self._write_fields(
                {"annotations": [{"type": "url_citation", "url_citation": link | span} for link in links]}
            )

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

    def whole(self, reply: Reply) -> Json:
        message: Json = {"role": "assistant", "content": reply.answer}
        if self._message.keys() & {"tool_calls", "function_call"} and not reply.answer:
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
        self._write_delta(fields)
        for name, value in fields.items():
            self._message[name] = self._message.get(name, []) + value if isinstance(value, list) else value


def _write_usage(usage: Usage) -> Json:
    prompt = usage.input_tokens or 0
    output = usage.output_tokens or 0
    written: Json = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
    if usage.cached_tokens is not None:
        written["prompt_tokens_details"] = {"cached_tokens": usage.cached_tokens}
    if usage.reasoning_tokens is not None:
        written["completion_tokens_details"] = {"reasoning_tokens": usage.reasoning_tokens}
    return written | without_none({"cost": usage.cost})
