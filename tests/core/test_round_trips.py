"""Reading what was written gives the same request and the same reply, on each wire."""

import json

import pytest
from anthropic.types import Message as AnthropicMessage
from anthropic.types import RawMessageStreamEvent
from msgspec.structs import replace
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

import thinkcli
from tests.core.test_properties import cut, seeded
from thinkcli import (
    Document,
    Image,
    Message,
    Opaque,
    OutputFormat,
    Reasoning,
    Reply,
    Request,
    Rules,
    Sampling,
    Text,
    Tool,
    ToolCall,
    ToolChoice,
    ToolResult,
    Usage,
)
from thinkcli.core import wires
from thinkcli.core.model.events import events_of
from thinkcli.core.model.rules import HistoryRules
from thinkcli.core.request.read import read_request

WORDS = ["a", "word", " ", "\n", '"', "\\", "推理", "😀", "\u2028", "data: ", "{", "[DONE]"]
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}}
RULES = Rules(history=HistoryRules(send=("reasoning_content",)))
SIGNED = {
    "openai-chat": lambda text: None,
    "anthropic": lambda text: Opaque("anthropic", {"type": "thinking", "signature": text}),
    "openai-responses": lambda text: Opaque("openai-responses", {"type": "reasoning", "encrypted_content": text}),
    "gemini": lambda text: Opaque("gemini", {"thoughtSignature": text}),
}
BLOCK_TEXT = {
    "anthropic": lambda text: {"thinking": text},
    "openai-responses": lambda text: {"summary": [{"type": "summary_text", "text": text}]},
}
SDK_TYPES = {
    "openai-chat": (ChatCompletionChunk, ChatCompletion),
    "anthropic": (RawMessageStreamEvent, AnthropicMessage),
    "openai-responses": (ResponseStreamEvent, Response),
}


def text(rng):
    return "x" + "".join(rng.choices(WORDS, k=rng.randint(0, 6))) + "y"


def maybe(rng, *values):
    return rng.choice([None, *values])


def reply_parts(rng, wire, turn):
    calls = [ToolCall(f"c{turn}_{at}", "f", json.dumps({"a": text(rng)})) for at in range(rng.randint(0, 2))]
    thought, opaque = text(rng), SIGNED[wire](f"sig{turn}")
    if opaque:  # a signed block is kept whole, as it came
        opaque.data.update(BLOCK_TEXT.get(wire, lambda _: {})(thought))
    thoughts = [Reasoning(thought, opaque=opaque)] * rng.randint(0, 1)
    return (*thoughts, *[Text(text(rng))] * rng.randint(not calls, 1), *calls)


def random_request(rng, wire):
    files = [Image("data:image/png;base64,AAAA"), Document("data:application/pdf;base64,AAAA")]
    messages = [Message("system", (Text(text(rng)),))] * rng.randint(0, 1)
    for turn in range(rng.randint(1, 3)):
        messages.append(Message("user", (*rng.sample(files, rng.randint(0, 2)), Text(text(rng)))))
        messages.append(Message("assistant", reply_parts(rng, wire, turn)))
        calls = messages[-1].calls
        for call in calls:
            images = files[: rng.randint(0, 1)] if wire in ("anthropic", "openai-responses") else []
            failed = wire == "anthropic" and rng.random() < 0.5
            messages.append(Message("tool", (ToolResult(call.id, "f", (Text(text(rng)), *images), failed),)))
        messages += [Message("assistant", (Text(text(rng)),))] * bool(calls)
    values = {"temperature": 0.5, "top_p": 0.9, "top_k": 7, "seed": 3, "stop": ["END"], "presence_penalty": 0.1}
    sampling = {name: maybe(rng, value) for name, value in values.items() if name in wires.named(wire).sampling}
    return Request(
        messages=tuple(messages),
        tools=(Tool("f", maybe(rng, text(rng)), SCHEMA),),
        tool_choice=maybe(rng, *map(ToolChoice, ("auto", "none", "required")), ToolChoice("required", "f")),
        output=maybe(rng, OutputFormat(SCHEMA)),
        sampling=Sampling(max_tokens=99, **sampling),
    )


def meaning(part):
    """A part, without the spelling that a wire adds to it."""
    if isinstance(part, ToolCall):
        return part.id, part.name, part.arguments
    if isinstance(part, ToolResult):
        return part.call_id, part.failed, list(map(meaning, part.parts))
    if isinstance(part, Reasoning):
        data = part.opaque.data if part.opaque else {}
        return part.text, [value for value in data.values() if str(value).startswith("sig")]
    return type(part), part.text if isinstance(part, Text) else part.url


def request_meaning(request):
    return (
        [(message.role, meaning(part)) for message in request.messages for part in message.parts],
        [replace(tool, path="", strict=None) for tool in request.tools],
        (request.tool_choice, request.output and request.output.schema, request.sampling),
    )


@pytest.mark.parametrize("wire", SIGNED)
def test_requests(wire):
    for rng in seeded(200):
        request = random_request(rng, wire)
        body = json.loads(json.dumps(wires.named(wire).write_request(request, RULES)))
        assert request_meaning(read_request(body, likely=wire)) == request_meaning(request)


@pytest.mark.parametrize("wire", SDK_TYPES)
def test_replies_streamed_and_whole_and_the_sdks_parse_them(wire):
    event_type, whole_type = map(TypeAdapter, SDK_TYPES[wire])
    for rng in seeded(100):
        parts = reply_parts(rng, wire, 0)
        finish = "tool_calls" if isinstance(parts[-1], ToolCall) else rng.choice(["stop", "length", "filtered"])
        reply = Reply(parts, finish, usage=Usage(20, 9, cached_tokens=rng.randint(1, 20)))
        encoder = wires.named(wire).encoder()(Request(extra={"stream_options": {"include_usage": True}}), "r1", "m", 1)
        stream = b"".join(encoder.encode([event]) for event in events_of(reply))
        body = encoder.whole_body(reply)

        for read in (thinkcli.split(cut(rng, stream)), thinkcli.split(body)):
            assert (list(map(meaning, read.parts)), read.finish) == (list(map(meaning, parts)), finish)
            assert (replace(read.usage, reasoning_tokens=None), read.model, read.repaired) == (reply.usage, "m", False)
        whole_type.validate_python(body)
        for line in stream.split(b"\n"):
            if line.startswith(b"data: {"):
                event_type.validate_json(line[6:])
