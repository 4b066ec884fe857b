"""A history that a provider would refuse is repaired, with a notice."""

import re

import pytest

import thinkcli
from tests.helpers.library import codes, send
from tests.helpers.streams import call, chat

PLAIN = "groq:openai/gpt-oss-120b"
MISTRAL = "mistral:mistral-small-latest"


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def system(text):
    return {"role": "system", "content": text}


def calls(*ids, name="add", arguments="{}"):
    function = {"name": name, "arguments": arguments}
    return {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function} for id in ids]}


def result(id, content="5"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def translate(model, *messages, **fields):
    return thinkcli.translate({"messages": messages, **fields}, model)


def outline(message):
    """A message as its role and its text, or the ids of its calls."""
    ids = [call["id"] for call in message.get("tool_calls", [])]
    return f"{message['role']}: {' '.join(ids) or message['content']}"


REPAIRED = {
    "a call with no result": (
        PLAIN,
        [user("Go"), calls("a", "b"), result("b"), user("On")],
        [
            "user: Go",
            "assistant: a b",
            "tool: 5",
            "tool: Error: the call was interrupted, and has no result.",
            "user: On",
        ],
    ),
    "a result with no call": (
        PLAIN,
        [user("Go"), assistant("Yes"), result("a")],
        ["user: Go", "assistant: Yes", "user: Result of tool call a:\n5"],
    ),
    "a message before a result": (
        PLAIN,
        [user("Go"), calls("a"), user("Hurry"), result("a")],
        ["user: Go", "assistant: a", "tool: 5", "user: Hurry"],
    ),
    "parallel calls in messages of their own": (
        PLAIN,
        [user("Go"), calls("a"), calls("b"), result("a"), result("b", "6")],
        ["user: Go", "assistant: a b", "tool: 5", "tool: 6"],
    ),
    "a user's message straight after a result": (
        MISTRAL,
        [user("Go"), calls("abcdefghi"), result("abcdefghi"), user("On")],
        ["user: Go", "assistant: abcdefghi", "tool: 5", "assistant: OK.", "user: On"],
    ),
    "an empty reply": (MISTRAL, [user("Go"), assistant(""), user("On")], ["user: Go", "user: On"]),
    "two system messages": (
        "llamacpp:any",
        [system("One"), system("Two"), user("Go")],
        ["system: One\n\nTwo", "user: Go"],
    ),
    "a later system message": (
        "llamacpp:any",
        [user("Go"), assistant("Yes"), system("Be brief"), user("On")],
        ["user: Go", "assistant: Yes", "user: Be brief\n\nOn"],
    ),
}


@pytest.mark.parametrize(("model", "given", "sent"), REPAIRED.values(), ids=REPAIRED)
def test_the_shape_of_a_history_is_repaired(model, given, sent):
    translation = translate(model, *given)
    assert list(map(outline, translation.body["messages"])) == sent
    assert codes(translation) == ["history-changed"]


def test_a_model_that_refuses_a_prefill_is_asked_to_go_on():
    def roles(model):
        return [message["role"] for message in translate(model, user("Go"), assistant("Once")).body["messages"]]

    assert roles("anthropic:claude-haiku-5-5") == ["user", "assistant", "user"]
    assert roles("anthropic:claude-haiku-4-5") == ["user", "assistant"]


def test_broken_arguments_go_back_as_an_empty_object():
    sent = translate(PLAIN, user("Go"), calls("a", arguments='{"a": '), result("a")).body["messages"]
    assert sent[1]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_a_results_image_follows_it_where_results_are_only_text():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    sent = translate(PLAIN, user("Go"), calls("a", "b"), result("a", [image]), result("b"), assistant("A dot")).body
    assert [message["role"] for message in sent["messages"][2:]] == ["tool", "tool", "user", "assistant"]
    assert sent["messages"][4]["content"][-1] == image


@pytest.mark.parametrize(
    ("model", "id", "pattern"),
    [
        (PLAIN, "call_0", ".+"),
        (MISTRAL, "abcdefghi", "[a-zA-Z0-9]{9}"),
        ("vllm:moonshotai/Kimi-K2-Thinking", "functions.add:1", r"functions\.add:\d+"),
    ],
)
def test_repeated_call_ids_are_made_unique_and_keep_their_results(model, id, pattern):
    history = [user("Go"), calls(id, id), result(id, "first"), result(id, "second"), calls(id), result(id, "third")]
    sent = translate(model, *history).body["messages"]
    ids = [call["id"] for message in sent for call in message.get("tool_calls", [])]
    results = {message["tool_call_id"]: message["content"] for message in sent if message["role"] == "tool"}
    assert [results[id] for id in ids] == ["first", "second", "third"]
    assert all(re.fullmatch(pattern, id) for id in ids)


@pytest.mark.parametrize(
    "names",
    [["fs.read", "fs_read"], ["fs.read", "fs/read"], ["x" * 70 + "a", "x" * 70 + "b"], ["读取", "写入"]],
    ids=["beside a valid name", "two invalid names", "long names", "Chinese names"],
)
def test_tool_names_that_would_collide_stay_apart_and_map_back(names):
    tools = [{"type": "function", "function": {"name": name}} for name in names]
    forced = {"type": "function", "function": {"name": names[0]}}
    translation = translate(MISTRAL, user("Go"), tools=tools, tool_choice=forced)
    first, second = (tool["function"]["name"] for tool in translation.body["tools"])
    assert re.fullmatch("[a-zA-Z0-9_-]{1,64} [a-zA-Z0-9_-]{1,64}", f"{first} {second}")
    assert translation.body["tool_choice"]["function"]["name"] == first

    reply, _ = send(translation, chat(call(first), call(second, id="call_b", index=1)))
    assert [made.name for made in reply.tool_calls] == names
