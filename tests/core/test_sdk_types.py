"""Requests for the native wires, held to the official SDKs' own types."""

from collections.abc import Iterator

import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import types as gemini
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

import thinkcli
from tests.helpers.cli import ROOT
from thinkcli.catalog import Catalog

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
IMAGES = [
    {"type": "image_url", "image_url": {"url": url}}
    for url in ("data:image/png;base64,AAAA", "https://example.invalid/a.png")
]
INTENTS = [{}, {"thinking": "on"}, {"thinking": "off"}, {"effort": "minimal"}, {"effort": "max"}, {"budget": 3000}]


def requests(provider):
    """A whole tool turn, with everything that a wire can carry, for each model and setting."""
    opening = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Hi"}, *IMAGES]},
    ]
    fields = {
        "tools": [
            {"type": "function", "function": {"name": "get_weather", "description": "Now.", "parameters": SCHEMA}}
        ],
        "tool_choice": {"type": "function", "function": {"name": "get_weather"}},
        "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": SCHEMA}},
        "max_tokens": 9000,
        "temperature": 0.5,
        "stop": "END",
    }
    replies = []
    for name in ("reasoning", "tool"):
        splitter = thinkcli.Splitter()
        splitter.feed((ROOT / "fixtures" / provider / f"{name}.sse").read_bytes())
        replies.append(splitter.reply)
    for model in Catalog().provider(provider).models:
        first = thinkcli.translate({"messages": opening} | fields, f"{provider}:{model}")
        answered, called = (thinkcli.assistant_message(reply, first) for reply in replies)
        result = {"role": "tool", "tool_call_id": replies[1].tool_calls[0].id, "content": "Snow"}
        messages = [*opening, answered, {"role": "user", "content": "And now?"}, called, result]
        for intent in INTENTS:
            yield thinkcli.translate({"messages": messages} | fields, f"{provider}:{model}", **intent).body


def realised(value):
    """The SDKs type lists as Iterable, which pydantic only validates as it is consumed."""
    if isinstance(value, dict):
        return {key: realised(child) for key, child in value.items()}
    return [realised(child) for child in value] if isinstance(value, list | Iterator) else value


@pytest.mark.parametrize(
    ("provider", "params"), [("anthropic", MessageCreateParamsStreaming), ("openai", ResponseCreateParamsStreaming)]
)
def test_typed_dicts(provider, params):
    adapter = TypeAdapter(params)
    for body in requests(provider):
        body.pop("temperature", None)  # older Claude models take it, but the SDK no longer lists it
        assert realised(adapter.validate_python(body)) == body  # an unknown key would be missing


@pytest.mark.filterwarnings("error::UserWarning")  # how the SDK reports an unknown enum value
def test_gemini():
    kinds = {"contents": list[gemini.Content], "systemInstruction": gemini.Content, "tools": list[gemini.Tool]}
    kinds |= {"toolConfig": gemini.ToolConfig, "generationConfig": gemini.GenerationConfig}
    adapters = {key: TypeAdapter(kind) for key, kind in kinds.items()}
    for body in requests("gemini"):
        assert body.keys() == kinds.keys()
        for key, value in body.items():
            adapters[key].validate_python(value)
