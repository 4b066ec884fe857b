"""Against a real llama.cpp server whose model thinks, at the base URL in THINKCLI_TEST_SERVER."""

import os

import pytest

URL = os.environ.get("THINKCLI_TEST_SERVER")
FLAGS = ["--base-url", URL, "--temperature", "0", "--max-tokens", "48", "--json"]
QUESTION = "What is the capital of France?"
pytestmark = pytest.mark.skipif(not URL, reason="THINKCLI_TEST_SERVER is not set")


@pytest.mark.parametrize("wire", ["openai-chat", "anthropic", "openai-responses"])
def test_two_turns_with_thinking_on_and_then_off(cli, wire):
    first = cli("chat", "-p", "llamacpp", "--wire", wire, *FLAGS, "--thinking", "on", QUESTION).json
    assert (first["wire"], first["error"]) == (wire, None)
    assert first["reasoning"]
    assert first["answer"]
    second = cli("chat", "-c", "--thinking", "off", "--max-tokens", "8", "--json", "And of Spain?").json
    assert (second["reasoning"], second["error"]) == ("", None)
    assert second["answer"]
    assert second["usage"]["input_tokens"] > first["usage"]["input_tokens"]


def test_tags_inline(cli):
    reply = cli(
        "chat", "-p", "llamacpp", *FLAGS, "--extra", '{"reasoning_format": "none"}', "--record", "r.sse", QUESTION
    ).json
    assert '"reasoning_content"' not in (cli.folder / "r.sse").read_text("utf-8")
    assert reply["reasoning"]
    assert "think>" not in reply["reasoning"] + reply["answer"]


def test_learning_finds_the_switch_and_the_verdicts_are_true(cli):
    done = cli(
        "probe", "--live", "--base-url", URL, "--model", "smollm2", "--max-tokens", "64", "--save", "lab", "--json"
    )
    assert done.json["entry"]["thinking"]["off"]["set"]["chat_template_kwargs"]["enable_thinking"] is False
    verdicts = {check["name"]: check["result"] for check in done.json["checks"]}
    assert [verdicts[name] for name in ("on", "off", "whole", "history", "tool")] == ["pass"] * 4 + ["unsure"]
    assert (
        cli("chat", "-p", "lab", "--thinking", "off", "--max-tokens", "8", "--json", QUESTION).json["reasoning"] == ""
    )


def test_a_schema_natively_and_through_the_fallback(cli):
    cli.write(
        "schema.json",
        {"type": "object", "properties": {"a": {"enum": ["Paris"]}}, "required": ["a"], "additionalProperties": False},
    )
    native = cli("chat", "-p", "llamacpp", *FLAGS[:-1], "--schema", "schema.json", QUESTION)
    assert (native.code, native.json) == (0, {"a": "Paris"})
    fallback = cli("chat", "-m", "smollm2", *FLAGS[:-1], "--schema", "schema.json", QUESTION)
    assert "schema-fallback" in fallback.err
    assert (fallback.code, fallback.out and fallback.json) in [(0, {"a": "Paris"}), (1, "")]


@pytest.mark.parametrize("wire", ["openai-chat", "anthropic", "openai-responses"])
def test_a_conversation_through_serve(start_server, wire):
    server = start_server(
        "llamacpp", "--base-url", URL, "--thinking", "on", "--extra", '{"max_tokens": 48, "temperature": 0}'
    )
    client = server.client(wire, model="smollm2")
    first = client.ask(QUESTION)
    second = client.ask("And of Spain?")
    assert all((first.reasoning, first.answer, second.reasoning))
    assert "think>" not in first.answer + second.answer
