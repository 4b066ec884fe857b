"""What is sent, seen through `chat --dry-run`."""

import json

import pytest

from tests.helpers.cli import KEY

TOOL = {"type": "function", "function": {"name": "now", "parameters": {"type": "object"}}}
CALL = {"id": "functions.now:0", "type": "function", "function": {"name": "now", "arguments": "{}"}}
USER = {"role": "user", "content": "Time?"}
RESULT = {"role": "tool", "tool_call_id": CALL["id"], "content": "noon"}


def tool_turn(**assistant):
    return {"messages": [USER, {"role": "assistant", "content": None, "tool_calls": [CALL]} | assistant, RESULT]}


def test_a_dry_run_needs_no_key_and_shows_none(cli):
    done = cli("chat", "hi", "--dry-run", "-p", "kimi", "--base-url", "https://me:pw@example.invalid/v1?api-key=abc")
    assert "https://***@example.invalid/v1/chat/completions?api-key=***" in done.out
    assert "authorization: Bearer ***" in done.out
    assert KEY not in cli("chat", "hi", "--dry-run", "--json", "-p", "anthropic").out


def test_values_match_in_any_letter_case(cli):
    body = cli.body("--provider", "MiniMax", "--model", "minimax-m4", "--effort", "XHigh", "--thinking", "ON")
    assert (body["model"], body["reasoning_effort"]) == ("minimax-m4", "xhigh")


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        (["-m", "ollama:qwen3:8b"], "qwen3:8b"),
        (["-p", "ollama", "-m", "qwen:7b"], "qwen:7b"),
        (["-m", "openrouter:z-ai/glm-5:free"], "z-ai/glm-5:free"),
        (["--base-url", "http://127.0.0.1:9", "-m", "qwen3:8b"], "qwen3:8b"),
    ],
)
def test_a_model_id_may_hold_colons(cli, flags, model):
    assert cli.body(*flags)["model"] == model


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-p", "deepsek"], "Did you mean 'deepseek'"),
        (["-m", "MiniMax-M3"], "Did you mean 'minimax:MiniMax-M3'"),
        (["-p", "deepseek", "-m", "glm:glm-5.2"], "different providers"),
        (["-p", "glm", "--thinking", "on", "--effort", "off"], "contradict"),
        (["-p", "glm", "--thinking", "off", "--budget", "5"], "contradict"),
        (["-p", "glm", "--budget", "0"], "at least 1"),
        (["-p", "glm", "--extra", "[1]"], "JSON object"),
        (["-p", "glm", "--extra", "{"], "not valid JSON"),
        (["-p", "glm", "--wire", "gemini"], "does not serve"),
        (["-p", "glm", "--base-url", "localhost:1"], "http://"),
        (["-p", "glm", "--file", "absent.txt"], "absent.txt"),
        (["-p", "ollama"], "--model"),
        (["-p", "openai-compatible", "-m", "m"], "--base-url"),
        (["-m", "glm:glm-5.3", "--thinking", "off", "--strict"], "cannot stop thinking"),
        (["-p", "openai", "--wire", "openai-chat", "--tools", "tools.json"], "--wire openai-responses"),
        ([], "thinkcli replay demo"),
    ],
)
def test_a_wrong_call_names_its_cause(cli, flags, words):
    cli.write("tools.json", [TOOL])
    done = cli("chat", "hi", "--dry-run", *flags)
    assert (done.code, done.out) == (2, "")
    assert words in done.err


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ([], "is a JSON object"),
        ({"messages": [{"role": "usr"}]}, "Did you mean 'user'"),
        ({"messages": [{"role": "tool", "content": "x"}]}, "tool_call_id"),
        ({"messages": [USER], "tools": [{"type": "function", "function": {}}]}, "tools[0]"),
        ({"messages": [{"role": "system", "content": "x"}]}, "no user message"),
        ({"messages": [USER], "deep": json.loads("[" * 300 + "]" * 300)}, "nested"),
    ],
)
def test_a_wrong_request_file_names_its_cause(cli, request_, words):
    done = cli("chat", "-p", "glm", "--dry-run", "--request", cli.write("request.json", request_))
    assert done.code == 2
    assert words in done.err


def test_extra_is_merged_last(cli):
    body = cli.body("-p", "glm", "--thinking", "on", "--extra", '{"thinking": {"clear_thinking": false}, "seed": null}')
    assert (body["thinking"], body["seed"]) == ({"type": "enabled", "clear_thinking": False}, None)


def test_a_requests_own_switch_is_respelled_and_flags_beat_it(cli):
    request = {"model": "qwen:qwen3.8-max", "messages": [USER], "reasoning_effort": "none"}
    assert cli.body(request=request)["enable_thinking"] is False
    assert cli.body("--effort", "low", request=request)["reasoning_effort"] == "low"


def test_piped_input_goes_before_the_prompt_and_files_before_both(cli):
    cli.write("notes.txt", "\ufeffone\r\ntwo\r\n")
    done = cli("chat", "-p", "glm", "-f", "notes.txt", "sum", "up", "--dry-run", "--json", input="piped\n")
    assert (
        done.json["body"]["messages"][0]["content"] == '<file name="notes.txt">\none\ntwo\n</file>\n\npiped\n\nsum up'
    )


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        ("deepseek", {"reasoning_content": "Ask."}),
        ("groq", {"reasoning": "Ask."}),
        ("minimax", {"reasoning_content": "Ask.", "reasoning_details": [{"type": "reasoning.text", "text": "Ask."}]}),
        ("mistral", {}),
    ],
)
def test_reasoning_goes_back_in_the_hosts_own_form(cli, provider, sent):
    message = cli.body("-p", provider, request=tool_turn(reasoning_content="Ask."))["messages"][1]
    assert {key: value for key, value in message.items() if key.startswith("reasoning")} == sent


def test_a_local_model_is_not_shown_old_thoughts_when_thinking_is_off(cli):
    request = tool_turn(reasoning_content="Ask.")
    assert "Ask." in str(cli.body("-p", "llamacpp", request=request))
    assert "Ask." not in str(cli.body("-p", "llamacpp", "--thinking", "off", request=request))


def test_call_ids_are_fitted_to_the_host(cli):
    _, assistant, result = cli.body("-p", "anthropic", request=tool_turn())["messages"]
    assert assistant["content"][0]["id"] == result["content"][0]["tool_use_id"]
    assert assistant["content"][0]["id"].isalnum()


def test_an_unsigned_call_gets_geminis_stand_in(cli):
    part = cli.body("-p", "gemini", request=tool_turn())["contents"][1]["parts"][0]
    assert part["thoughtSignature"] == "skip_thought_signature_validator"


def test_a_field_that_a_wire_lacks_is_reported(cli):
    done = cli(
        "chat", "-p", "anthropic", "--dry-run", "--request", cli.write("r.json", {"messages": [USER], "seed": 1})
    )
    assert "has no seed" in done.err


@pytest.mark.parametrize(
    ("model", "code"), [("deepseek:deepseek-reasoner", "unknown-model"), ("openai-compatible:m", "unconfirmed-rule")]
)
def test_doubts_are_told_but_are_not_strict_failures(cli, model, code):
    done = cli(
        "chat",
        "hi",
        "-m",
        model,
        "--base-url",
        "http://127.0.0.1:9",
        "--thinking",
        "off",
        "--strict",
        "--dry-run",
        "--json",
    )
    assert (done.code, done.codes) == (0, [code])


def test_models_shows_abilities_and_what_each_setting_sends(cli):
    by_id = {model["model"]: model for model in cli("models", "minimax", "--json").json["models"]}
    assert (by_id["MiniMax-M3"]["can_stop"], by_id["MiniMax-M4"]["can_stop"]) == (True, False)
    assert '--thinking off    {"thinking": {"type": "disabled"}}' in cli("models", "minimax:MiniMax-M3").out
    assert "unconfirmed" in cli("models", "vllm:MiniMaxAI/MiniMax-M3").out
    assert "claude-haiku-5-5" in cli("models").out
