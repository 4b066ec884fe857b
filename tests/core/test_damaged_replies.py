"""A reply that lost an event fails, and a call that was cut or misread is never handed on as whole."""

import json

import pytest

import thinkcli
from tests.helpers.hosts import whole
from tests.helpers.streams import anthropic, call, chat, chunk, event
from thinkcli import OfferedTool, SplitOptions

SHELL = {"type": "object", "properties": {"command": {"type": "string"}, "flags": {"type": "array"}}}
REQUESTS = {
    "/v1/chat/completions": {"messages": [{"role": "user", "content": "Go"}]},
    "/v1/messages": {"messages": [{"role": "user", "content": "Go"}], "max_tokens": 99},
    "/v1/responses": {"input": "Go"},
}


def more_arguments(text):
    return chunk({"tool_calls": [{"index": 0, "function": {"arguments": text}}]})


MIDDLE = more_arguments("/cache")
DAMAGED = {
    "its end is missing": MIDDLE[:-40] + b"\n\n",
    "its start is missing": MIDDLE[40:],
    "junk stands before it": b"100 2002" + MIDDLE,
    "it is no object": b'data: "/cache"\n\n',
    "it has a wrong type": chunk({"tool_calls": ["/cache"]}),
    "it has a bad byte": MIDDLE.replace(b"cache", b"ca\xffhe"),
}


def removal(middle):
    opening = chunk(call("shell", '{"command": "rm -r build'))
    return [chunk("Sure."), opening, middle, more_arguments('"}'), *chat(finish="tool_calls")]


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_call_that_lost_an_event_is_not_handed_on(damage):
    splitter = thinkcli.Splitter()
    events = splitter.feed(b"".join(removal(DAMAGED[damage]))) + splitter.close()
    reply = splitter.reply
    assert (reply.finish, reply.answer, reply.tool_calls) == ("error", "Sure.", [])
    assert not [it for it in events if isinstance(it, thinkcli.ToolCall)]


def test_chat_fails_on_a_lost_event_and_keeps_the_text(ask, host):
    host.answers([chunk("It is "), chunk("not ")[:-30] + b"\n\n", *chat("safe.")])
    done = ask("Is it?")
    assert (done.code, done.out) == (1, "It is safe.\n")
    assert "part of the reply is missing" in done.err


@pytest.mark.parametrize("path", REQUESTS)
def test_serve_fails_on_a_lost_event(serve, host, path):
    host.answers(removal(DAMAGED["its end is missing"]))
    server = serve()
    assert server.post(REQUESTS[path], path).status_code == 502
    streamed = server.post(REQUESTS[path] | {"stream": True}, path).text
    assert "part of the reply is missing" in streamed
    assert "rm -r" not in streamed


@pytest.mark.parametrize(
    "junk", [b"data: ping - 2027\n\n", b'event: ping\ndata: "noon"\n\n', b"data: 17\n\n", chunk({"tool_calls": [None]})]
)
def test_a_keep_alive_is_no_lost_event(junk):
    reply = thinkcli.split([chunk("a"), junk, *chat("b")])
    assert (reply.answer, reply.ok, reply.notices) == ("ab", True, [])


def test_damage_after_the_end_loses_nothing():
    reply = thinkcli.split([chunk(call("shell")), chunk({}, "tool_calls"), b'data: {"usage": {"prom'])
    assert (reply.ok, len(reply.tool_calls)) == (True, 1)


def test_the_final_arguments_of_responses_make_up_for_a_missing_delta():
    item = {"type": "function_call", "call_id": "a", "name": "shell"}
    events = [
        {"type": "response.output_item.added", "item": item},
        {"type": "response.function_call_arguments.delta", "delta": '{"command": "rm -r build"}'},
        {"type": "response.function_call_arguments.done", "arguments": '{"command": "rm -r build/cache"}'},
        {"type": "response.completed", "response": {"status": "completed"}},
    ]
    reply = thinkcli.split([event(it | {"output_index": 0}) for it in events])
    assert reply.tool_calls[0].arguments == {"command": "rm -r build/cache"}


def test_arguments_whose_block_was_lost_fail_the_reply():
    opening = {"type": "tool_use", "id": "a", "name": "shell", "input": {}}
    events = anthropic([opening, {"type": "input_json_delta", "partial_json": '{"a": 1}'}], stop="end_turn")
    del events[1]
    assert thinkcli.split(events).finish == "error"


CUT = {
    "in the arguments": chat(call("shell", '{"command": "rm'), finish="length"),
    "before the arguments, under another finish": chat(call("shell", ""), usage={"completion_tokens": 99}),
    "before the arguments": chat(call("shell", ""), finish="length"),
    "under another finish": chat(
        call("shell", '{"command": "rm'), finish="tool_calls", usage={"completion_tokens": 99}
    ),
}


@pytest.mark.parametrize("where", CUT)
def test_a_call_cut_by_the_limit_is_never_closed(serve, host, where):
    host.answers(CUT[where])
    server = serve()
    responses = REQUESTS["/v1/responses"] | {"max_output_tokens": 99}
    assert [item["status"] for item in server.post(responses, "/v1/responses").json()["output"]] == ["incomplete"]
    assert "output_item.done" not in server.post(responses | {"stream": True}, "/v1/responses").text
    message = server.post(REQUESTS["/v1/messages"], "/v1/messages").json()
    assert (message["content"], message["stop_reason"]) == ([], "max_tokens")
    choice = server.post().json()["choices"][0]
    assert choice["finish_reason"] == "length"
    assert '"{}"' not in json.dumps(choice)


def test_only_the_last_call_of_a_cut_reply_is_marked(ask, host):
    host.answers(chat(call("shell", "{}"), call("shell", "", "call_b", 1), finish="length"))
    assert [it.get("cut") for it in ask("Go", "--json").json["tool_calls"]] == [None, True]


def test_a_cut_message_is_incomplete(serve, host):
    host.answers(chat("So f", finish="length"))
    assert serve().post({"input": "Go"}, "/v1/responses").json()["output"][0]["status"] == "incomplete"


@pytest.mark.parametrize(
    "markup",
    [
        "<function=shell><parameter=command>ls<parameter=flags>[]</parameter></function>",
        '<invoke name="shell"><parameter name="command">ls<parameter name="flags">[]</parameter></invoke>',
        "<tool_call>shell<arg_key>command</arg_key><arg_value>ls<arg_key>flags</arg_key><arg_value>[]</arg_value>"
        "</tool_call>",
        "<function=shell><parameter=command>ls</parameter><parameter=command>rm</parameter></function>",
    ],
)
def test_a_call_written_as_text_stays_text_if_an_argument_is_in_doubt(markup):
    reply = thinkcli.split(chat(markup), SplitOptions(tools={"shell": OfferedTool("shell", SHELL)}))
    assert (reply.answer, reply.tool_calls) == (markup, [])


def test_an_empty_argument_takes_its_type_from_the_schema():
    markup = "<function=shell><parameter=command></parameter><parameter=flags>\n</parameter></function>"
    reply = thinkcli.split(chat(markup), SplitOptions(tools={"shell": OfferedTool("shell", SHELL)}))
    assert reply.tool_calls[0].arguments == {"command": "", "flags": []}


@pytest.mark.parametrize("value", [{"city": "Oslo"}, [{"city": "Oslo"}], [1, 2], True])
def test_an_answer_that_comes_as_parsed_json_is_kept(ask, host, value):
    host.answers(whole({"choices": [{"message": {"content": value}, "finish_reason": "stop"}]}))
    assert json.loads(ask("Where?").out) == value


@pytest.mark.parametrize("value", [[{"type": "fruit"}], ["a", "b"], {}, []])
def test_where_json_was_asked_for_a_list_is_no_list_of_parts(value):
    body = {"choices": [{"message": {"content": value}, "finish_reason": "stop"}]}
    assert json.loads(thinkcli.split(body, SplitOptions(json_answer=True)).answer) == value


def test_brackets_in_a_string_are_no_containers():
    text = '[\\"{' * 1_100_000
    assert thinkcli.split(chat(text), SplitOptions(tags="off")).answer == text
