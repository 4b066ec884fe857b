"""Send-back, held to follow-up requests that real hosts accepted, from the folder THINKCLI_TEST_SHARED."""

import json

import pytest

import thinkcli
from tests.helpers.cli import SHARED, needs_shared

FOLDER = SHARED / "recordings"
OPAQUE = ("signature", "thoughtSignature", "encrypted_content", "thinking", "reasoning_content", "reasoning")
pytestmark = needs_shared


def comparable(text):
    """One recorded client re-encodes signatures in URL-safe base64."""
    return text.strip().replace("+", "-").replace("/", "_")


def carried(value):
    """Every piece of reasoning and every signature in a request's history."""
    if isinstance(value, list):
        return set().union(*map(carried, value))
    if not isinstance(value, dict):
        return set()
    if "provider_data" in value:  # one client's private form of a MiniMax item
        return set()
    own = {(key, comparable(text)) for key, text in value.items() if key in OPAQUE and text and isinstance(text, str)}
    own |= (
        {(value["type"], comparable(value["text"]))}
        if value.get("type") in ("reasoning_text", "summary_text")
        else set()
    )
    return own | carried(list(value.values()))


@pytest.mark.parametrize(
    ("provider", "reply", "followup"),
    [
        ("anthropic", "stream-thinking-tool", "stream-followup-signed"),
        ("deepseek", "v4-flash-stream-tool", "v4-flash-stream-followup"),
        ("deepseek", "responses-stream-tool", "responses-stream-followup"),
        ("gemini", "3-pro-stream-tool-signature", "3-pro-stream-followup-signature"),
        ("llamacpp", "gpt-oss-stream-tool", "gpt-oss-stream-followup"),
        ("minimax", "m2-json-tool", "m2-json-followup-both-fields"),
        ("ollama", "gpt-oss-stream-tool", "gpt-oss-stream-followup"),
        ("xai", "grok-code-stream-parallel-tools", "grok-code-stream-followup"),
        ("xai", "responses-stream-tool", "responses-stream-followup"),
        ("zai", "glm-4.7-flash-stream-tool", "glm-4.7-flash-stream-followup"),
    ],
)
def test_what_goes_back_is_what_was_accepted(provider, reply, followup):
    splitter = thinkcli.Splitter()
    splitter.feed(next(p for s in ("sse", "json") if (p := FOLDER / provider / f"{reply}.{s}").exists()).read_bytes())
    called, model = splitter.reply, f"{provider}:recorded"
    first = thinkcli.translate("Hi", model, wire=called.wire)
    results = [{"role": "tool", "tool_call_id": call.id, "content": "Done"} for call in called.tool_calls]
    messages = [{"role": "user", "content": "Hi"}, thinkcli.assistant_message(called, first), *results]
    sent = carried(thinkcli.translate({"messages": messages}, model, wire=called.wire).body)
    accepted = carried(json.loads((FOLDER / provider / f"{followup}.request.json").read_bytes()))
    assert sent
    assert sent <= accepted
    assert {text for _, text in sent} == {text for _, text in accepted}


@pytest.mark.parametrize("name", ["claude-stream-followup-signed", "kimi-k2.5-stream-followup"])
def test_openrouters_details_pass_through_unchanged(name):
    accepted = json.loads((FOLDER / "openrouter" / f"{name}.request.json").read_bytes())
    sent = thinkcli.translate(accepted, f"openrouter:{accepted['model']}").body
    assert sent["messages"][2]["reasoning_details"] == accepted["messages"][2]["reasoning_details"]
