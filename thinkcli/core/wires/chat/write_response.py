"""Write a Chat Completions response."""

from copy import deepcopy

from thinkcli.core import jsontext, paths
from thinkcli.core.jsontext import Json, as_object, without_none
from thinkcli.core.model.events import Cited, Logprobs
from thinkcli.core.model.messages import Image, Reasoning, ToolCall, WireOnly
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import Request, functions_in
from thinkcli.core.model.usage import Usage
from thinkcli.core.wires.chat.names import OPAQUE_FIELDS, WIRE
from thinkcli.core.wires.chat.write_request import write_call
from thinkcli.core.wires.common import citations, custom_tools, places
from thinkcli.core.wires.common.encoder import Encoder
from thinkcli.core.wires.common.errors import ClientError
from thinkcli.core.wires.common.logprobs import complete_token

_FINISHES = {"filtered": "content_filter"}


class ChatEncoder(Encoder):
    """Writes a reply as Chat Completions chunks, or as one completion."""

    wire = WIRE

    def __init__(self, request: Request, reply_id: str, model: str, created: int, input_tokens: int = 0) -> None:
        super().__init__(request, reply_id, model, created, input_tokens)
        self._message: Json = {}  # the fields of the whole message, apart from its answer and reasoning
        self._reasoning_pieces: list[str] = []
        self._refusal_pieces: list[str] = []
        self._custom_tools = {tool.name for tool in functions_in(request.tools_in_force) if tool.free_text}

        # A provider's own fields: those for the next chunk, and all so far for the whole body.
        self._next_chunk: dict[str, Json] = {}
        self._whole: dict[str, Json] = {places.RESPONSE: {}, places.CHOICE: {}, places.MESSAGE: {}}
        self._every_chunk: Json = {}
        self._usage_fields: Json = {}
        self._delta_prefix = self._encode_delta_prefix()

    def add_extra(self, place: str, fields: Json) -> None:
        if place == places.EVERY_CHUNK:
            self._every_chunk |= fields
            self._delta_prefix = self._encode_delta_prefix()
        elif place == places.USAGE:
            self._usage_fields = paths.merge(self._usage_fields, fields)
        elif place == places.RESPONSE:
            self._whole[place] |= fields
            self._add_to_next_chunk(place, fields)
        elif place in self._whole:
            if not self.request.stream:
                _accumulate(self._whole[place], fields)
            self._add_to_next_chunk(place, fields)
        else:
            super().add_extra(place, fields)

    def add_logprobs(self, logprobs: Logprobs) -> None:
        if logprobs.wire != WIRE:  # this wire's own come as extra fields
            tokens = [complete_token(token) for token in logprobs.tokens]
            self.add_extra(places.CHOICE, {"logprobs": {"content": tokens, "refusal": None}})

    def write_start(self) -> None:
        self.written.insert(0, self._encode_delta({"role": "assistant", "content": ""}))

    def write_keep_alive(self) -> None:
        self.written.append(self._encode_delta({}))

    def write_text(self, text: str) -> None:
        if self.refusing:
            self._refusal_pieces.append(text)
        self._write_delta({"refusal" if self.refusing else "content": text})

    def write_reasoning(self, text: str) -> None:
        self._reasoning_pieces.append(text)
        self._write_delta({"reasoning_content": text})

    def write_reasoning_separator(self, text: str) -> None:
        self.write_reasoning(text)

    def end_reasoning(self, part: Reasoning) -> None:
        opaque_fields = {name: value for name, value in part.data_for(WIRE).items() if name in OPAQUE_FIELDS}
        if opaque_fields:
            self._write_fields(opaque_fields)

    def begin_tool_call(self, call: ToolCall) -> None:
        self._write_call(call, "")

    def write_arguments(self, text: str) -> None:
        self._write_delta({"tool_calls": [{"index": 0, "function": {"arguments": text}}]})

    def write_tool_call(self, call: ToolCall) -> None:
        if self.streamed_arguments is None:
            self._write_call(call, call.raw_arguments or "{}")
        else:
            self.write_arguments(call.raw_arguments[self.streamed_arguments :])

    def _write_call(self, call: ToolCall, arguments: str) -> None:
        if self.request.path_of("tools") == "functions":  # the client uses the older form
            self._write_fields({"function_call": write_call(call)["function"]})
            return
        calls = self._message.setdefault("tool_calls", [])
        written = self.take_extra(places.call(len(calls))) | write_call(call) | call.data_for(WIRE)
        written["function"] = self.take_extra(places.function(len(calls))) | written["function"]
        written["function"]["arguments"] = arguments
        if call.name in self._custom_tools or written["type"] == "custom":
            del written["function"]
            written |= {"type": "custom", "custom": {"name": call.name, "input": custom_tools.input_of(call)}}
        self._write_delta({"tool_calls": [{"index": len(calls), **written}]})
        calls.append(written)

    def write_cut_call(self, call: ToolCall) -> None:
        """Write the call only if its arguments do not parse, since some clients run any call whose arguments do."""
        if call.arguments is None and self.streamed_arguments is None:
            self.write_tool_call(call)

    def write_image(self, image: Image) -> None:
        index = len(self._message.get("images", []))
        self._write_fields({"images": [{"index": index, "type": "image_url", "image_url": {"url": image.url}}]})

    def write_own_part(self, part: WireOnly) -> None:
        if "content" not in part.data:  # a delta's content has to be text
            self._write_fields(part.data)

    def write_finish(self, reply: Reply) -> None:
        all_cited = self.take_citations()
        if all_cited:
            answer = reply.answer
            self._write_fields({"annotations": [_write_annotation(cited, answer) for cited in all_cited]})

        last = self._chunk({}, self._finish_reason(reply))
        usage = {"usage": self._usage(reply)}
        # A client that did not ask for usage may not expect a chunk with no choices.
        if as_object(self.request.extra.get("stream_options")).get("include_usage"):
            self.write_event(last)
            self.write_event(last | {"choices": []} | usage)
        else:
            self.write_event(last | usage)
        self.written.append(b"data: [DONE]\n\n")

    def write_error(self, error: ClientError) -> None:
        self.write_event(self.error_body(error))

    def whole_body(self, reply: Reply) -> Json:
        refusal = "".join(self._refusal_pieces)
        message: Json = {"role": "assistant", "content": reply.answer.removesuffix(refusal)}
        has_calls = "tool_calls" in self._message or "function_call" in self._message
        if (has_calls or refusal) and not message["content"]:
            message["content"] = None
        if refusal:
            message["refusal"] = refusal
        if self._reasoning_pieces:
            message["reasoning_content"] = "".join(self._reasoning_pieces)
        message = self._whole[places.MESSAGE] | message | self._message
        choice = self._whole[places.CHOICE] | {
            "index": 0,
            "message": message,
            "finish_reason": self._finish_reason(reply),
        }
        body = self._whole[places.RESPONSE] | self._top_level_fields("chat.completion")
        return body | {"choices": [choice], "usage": self._usage(reply)}

    def _finish_reason(self, reply: Reply) -> str:
        if reply.finish == "tool_calls" and "function_call" in self._message:
            return "function_call"
        finish = self.finish_of(reply)
        return _FINISHES.get(finish, finish)

    def _usage(self, reply: Reply) -> Json:
        return without_none({"cost": reply.usage.cost}) | paths.merge(self._usage_fields, _write_usage(reply.usage))

    def _top_level_fields(self, kind: str) -> Json:
        own = {"id": f"chatcmpl-{self.reply_id}", "object": kind, "created": self.created, "model": self.model}
        return own | self._every_chunk

    def _encode_delta_prefix(self) -> bytes:
        """Encode once the bytes that every plain delta starts with."""
        head = jsontext.encode(self._top_level_fields("chat.completion.chunk"))[:-1]
        return b'data: %s,"choices":[{"index":0,"finish_reason":null,"delta":' % head

    def _encode_delta(self, delta: Json) -> bytes:
        return b"%s%s}]}\n\n" % (self._delta_prefix, jsontext.encode(delta))

    def _write_delta(self, delta: Json) -> None:
        if self._next_chunk:
            self.write_event(self._chunk(delta, None))
        else:
            self.written.append(self._encode_delta(delta))

    def _chunk(self, delta: Json, finish_reason: str | None) -> Json:
        """Make a chunk, with the provider's own fields that have come since the last."""
        extra = self._next_chunk
        self._next_chunk = {}
        choice = {"index": 0, "delta": extra.get(places.MESSAGE, {}) | delta, "finish_reason": finish_reason}
        chunk = extra.get(places.RESPONSE, {}) | self._top_level_fields("chat.completion.chunk")
        return chunk | {"choices": [extra.get(places.CHOICE, {}) | choice]}

    def _add_to_next_chunk(self, place: str, fields: Json) -> None:
        """Queue fields for the next chunk. Text may be held back, so earlier ones may have to go without theirs."""
        if not fields.keys().isdisjoint(self._next_chunk.get(place, ())):
            self._write_delta({})
        self._next_chunk[place] = self._next_chunk.get(place, {}) | fields

    def _write_fields(self, fields: Json) -> None:
        """Write fields as a delta, and add them to the whole message."""
        self._write_delta(fields)
        _accumulate(self._message, fields)


def _accumulate(total: Json, fields: Json) -> None:
    """Add one chunk's fields to those of a whole body. A list extends the earlier one, and a value replaces it."""
    for name, value in fields.items():
        earlier = total.get(name)
        if isinstance(value, dict) and isinstance(earlier, dict):
            _accumulate(earlier, value)
        elif isinstance(value, list) and isinstance(earlier, list):
            earlier += value
        elif value is not None or earlier is None:
            total[name] = deepcopy(value)


def _write_annotation(cited: Cited, answer: str) -> Json:
    span = citations.locate(cited, answer)
    if cited.wire != WIRE:
        return {"type": "url_citation", "url_citation": citations.url_citation(cited.citation, span)}
    if "url_citation" in cited.fields:
        return paths.merge(cited.fields, {"url_citation": span})
    return cited.fields | span


def _write_usage(usage: Usage) -> Json:
    prompt = usage.input_tokens or 0
    output = usage.output_tokens or 0
    written: Json = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
    cache = without_none({"cached_tokens": usage.cached_tokens, "cache_write_tokens": usage.cache_write_tokens})
    if cache:
        written["prompt_tokens_details"] = cache
    if usage.reasoning_tokens is not None:
        written["completion_tokens_details"] = {"reasoning_tokens": usage.reasoning_tokens}
    return written
