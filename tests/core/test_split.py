"""The rules of splitting, through the library's Splitter."""

import json
from itertools import combinations

import pytest

from tests.helpers.streams import anthropic, call, chat, chunk, event, gemini, text_block, think, thinking_block
from thinkcli import AnswerDelta, ReasoningDelta, Retraction, SplitOptions, Splitter


def split(events, **options):
    splitter = Splitter(SplitOptions(**options))
    for piece in events:
        splitter.feed(piece)
    return splitter.reply


def codes(reply):
    return [notice.code for notice in reply.all_notices]


def details(text, **more):
    return {"reasoning_details": [{"type": "reasoning.text", "text": text} | more]}


SAME = object()
TEXTS = [
    ("<think>hm</think>\n\nYes", "hm", "Yes"),
    ("\n <ReAsOnInG>hm</REASONING>Yes", "hm", "Yes"),
    ("<think>a</think>\n    indented", "a", "    indented"),
    ("<think:x7>hm</think:x7>Yes", "hm", "Yes"),
    ("<ifm|think_fast>hm</ifm|think_fast>Yes", "hm", "Yes"),
    ("◁think▷hm◁/think▷Yes", "hm", "Yes"),
    ("<|channel>thought\nhm<channel|>Yes", "hm", "Yes"),
    ("<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Yes<|return|>", "hm", "Yes"),
    ("hm<|END_THINKING|><|START_TEXT|>Yes<|END_TEXT|>", "hm", "Yes"),
    ("hm<|close|>think<|sep|><|open|>response<|sep|>Yes<|close|>response<|sep|>", "hm", "Yes"),
    (" to=self<|message|>hm<|eom|><|start|>assistant to=user<|message|>Yes", "hm", "Yes"),
    ("<think>hm</think>\n<answer>\nYes</answer>", "hm", "Yes"),
    ("<think>see `</reasoning>` there</think>Yes", "see `</reasoning>` there", "Yes"),
    ("<think>```\nopen fence</think>Yes", "```\nopen fence", "Yes"),
    ("<think>a</think>One\n<think>b</think>Two", "a\n\nb", "One\nTwo"),
    ("The user asks about <think> tags.\n</think>\nYes", "The user asks about <think> tags.", "Yes"),
    ("<think>hm<tool_call>{}</tool_call>", "hm<tool_call>{}</tool_call>", ""),
    ("<answer>Yes</answer>", "", SAME),
    ("[think]not exact[/think]", "", SAME),
    ("Write <think>so</think> here", "", SAME),
    ("<out><reasoning>a\nb</reasoning></out>", "", SAME),
    ("End it with </think> and go on", "", SAME),
    ("Use ``a`</think>`` here", "", SAME),
    ("~~~\n<think>\na\n</think>\n~~~", "", SAME),
    ("````\n```\n</think>\n````", "", SAME),
    ("First:\n<think>\nnever closed", "", SAME),
    ("a\n```b to=self<|message|>```\nc</think>d", "a\n```b to=self<|message|>```\nc", "d"),
    ("today, to=user<|message|> is text", "", SAME),
    ("<thİnk>a < b <", "", SAME),
]


@pytest.mark.parametrize(("text", "reasoning", "answer"), TEXTS)
def test_markers_at_every_cut(text, reasoning, answer):
    for deltas in [list(text), *([text[:at], text[at:]] for at in range(len(text)))]:
        reply = split(chat(*deltas))
        assert (reply.reasoning, reply.answer) == (reasoning, text if answer is SAME else answer), deltas


@pytest.mark.parametrize(
    ("mode", "reasoning", "answer"),
    [
        ("auto", "a", "b <think>c</think>d"),
        ("anywhere", "a\n\nc", "b d"),
        ("off", "", "<think>a</think>b <think>c</think>d"),
    ],
)
def test_tag_modes(mode, reasoning, answer):
    reply = split(chat("<think>a</think>b <think>c</think>d"), tags=mode)
    assert (reply.reasoning, reply.answer) == (reasoning, answer)


FIELDS = {
    "each field in turn": (
        [think("a "), {"reasoning": "b "}, {"reasoning_text": "c "}, details("d"), "Yes"],
        "a b c d",
    ),
    "mirrored in one delta": ([think("no ") | details("no ")] * 2 + ["Yes"], "no no"),
    "mirrored a delta late": ([think("a "), details("a "), think("b"), details("b"), "Yes"], "a b"),
    "repeated whole at the end": ([think("a "), think("b"), "Yes", details("a b", signature="s")], "a b"),
    "a mirror that starts late": ([think("a "), think("b") | details("b"), "Yes"], "a b"),
    "two fields that differ": ([think("left ") | {"reasoning": "right"}, "Yes"], "left right"),
    "mirrored inline": ([think("a b"), "<think>\na", " b\n</think>", "Yes"], "a b"),
    "inline, then mirrored": (["<think>a b</think>", think("a b"), "Yes"], "a b"),
    "inline and different": ([think("The dog"), "<think>The", " cat</think>Yes"], "The dog\n\nThe cat"),
    "thinking parts": ([{"content": [{"type": "thinking", "thinking": [{"text": "a"}]}, {"text": "Yes"}]}], "a"),
    "details under other keys": ([{"reasoning_details": [{"thinking": "a "}, {"content": "b "}, "c"]}, "Yes"], "a b c"),
    "a summary in parts": ([{"reasoning_details": [{"summary": [{"text": "a "}, "b"]}]}, "Yes"], "a b"),
    "a field that holds an object": ([{"reasoning": {"content": "a"}}, "Yes"], "a"),
    "cumulative": ([*map(think, ["a", "ab", "abc", "abcd", "abcde"]), "Yes"], "abcde"),
    "three that extend": ([*map(think, ["a", "ab", "abc"]), "Yes"], "aababc"),
    "four that repeat": ([*map(think, ["ha"] * 4), "Yes"], "hahahaha"),
    "a cut emoji": ([think("\ud83d"), think("\ude00"), "Yes"], "😀"),
}


@pytest.mark.parametrize(("deltas", "reasoning"), FIELDS.values(), ids=FIELDS)
def test_fields(deltas, reasoning):
    reply = split(chat(*deltas))
    assert (reply.reasoning, reply.answer, reply.finish) == (reasoning, "Yes", "stop")


def test_a_snapshot_host_repeats_its_reasoning_beside_the_answer():
    snapshots = [think("abcd"[:size]) for size in (1, 2, 3, 4)]
    snapshots += [think("abcd") | {"content": "wxyz"[:size]} for size in (1, 2, 3, 4)]
    reply = split(chat(*snapshots))
    assert (reply.reasoning, reply.answer) == ("abcd", "wxyz")


@pytest.mark.parametrize("streamed", [[think("hm")], ["Yes"], [call("f")], [think("hm"), "Yes", call("f")]])
def test_a_last_event_adds_only_what_was_never_streamed(streamed):
    message = think("hm") | {"content": "Yes"} | call("f")
    reply = split([*chat(*streamed, finish=None), event({"choices": [{"message": message, "finish_reason": "stop"}]})])
    assert (reply.reasoning, reply.answer, [it.name for it in reply.tool_calls]) == ("hm", "Yes", ["f"])


def test_after_field_reasoning_markers_are_text():
    answer = "<thinking>a</thinking>\n<think>b</think>c</think>"
    assert split(chat(think("hm"), answer)).answer == answer


def test_provisional_text_is_held_or_retracted():
    def events(hold):
        splitter = Splitter(SplitOptions(hold=hold))
        found = [event for piece in chat("hm", "</think>Yes") for event in splitter.feed(piece)]
        return [event for event in found if isinstance(event, AnswerDelta | ReasoningDelta | Retraction)]

    settled = [ReasoningDelta("hm"), AnswerDelta("Yes")]
    assert events(hold=True) == settled
    assert events(hold=False) == [AnswerDelta("hm", provisional=True), Retraction(), *settled]


@pytest.mark.parametrize(
    ("events", "options", "answer"),
    [
        (chat(think("It is 4")), {}, "It is 4"),
        (chat(think("Add.</think>It is 4")), {}, "It is 4"),
        (chat("<think>a</think>\n<think>It is 4</think>"), {}, "It is 4"),
        (chat(think("It is 4")), {"stop_sequences": True}, ""),
        (chat(think("It is 4"), finish="length"), {}, ""),
        (chat(think("It is 4"), finish=None), {}, ""),
        (chat(think("It is 4"), call("now")), {}, ""),
        (chat(think("It is 4"), error={"message": "no"}), {}, ""),
    ],
)
def test_promotion_needs_a_clean_stop(events, options, answer):
    reply = split(events, **options)
    assert reply.answer == answer
    assert ("answer-promoted" in codes(reply)) == bool(answer)
    assert (reply.reasoning + reply.answer).count("It is 4") == 1


def test_a_cancelled_reply_is_not_promoted():
    splitter = Splitter()
    splitter.feed(b"".join(chat(think("It is 4"))))
    reply = splitter.close(cancelled=True)[-1].reply
    assert (reply.finish, reply.answer, reply.reasoning) == ("cancelled", "", "It is 4")


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ([chunk({}, "stop"), event({"error": {"message": "late"}})], "late"),
        ([chunk({}, "error", error={"message": "why"})], "why"),
        ([event({"choices": [{"finish_reason": "error", "error": {"message": "inner"}}]})], "inner"),
        ([event({"choices": [{"error": {"message": "no finish"}}]})], "no finish"),
        ([chunk({"error": "in a delta"}), chunk({}, "stop")], "in a delta"),
        ([event({"base_resp": {"status_code": 1002, "status_msg": "rate"}})], "rate"),
        ([event({"error": "plain"})], "plain"),
        ([b"event: error\ndata: not json\n\n"], "not json"),
        ([b'{"message": "flat", "type": "server_error"}'], "flat"),
        ([chunk({}, "no_such_reason")], "no_such_reason"),
    ],
)
def test_an_error_anywhere_keeps_the_text(ending, words):
    reply = split([chunk("So far"), *ending])
    assert (reply.finish, reply.answer) == ("error", "So far")
    assert words in reply.error
    assert ("error-in-200" in codes(reply)) == (words != "no_such_reason")


def fragment(arguments, **more):
    return {"tool_calls": [{"function": {"arguments": arguments}} | more]}


CALLS = {
    "interleaved": [call("f", '{"a"'), call("g", '{"b"', "b", 1), fragment(":1}", index=0), fragment(":2}", index=1)],
    "one index": [call("f", '{"a":1}'), call("g", '{"b":2}', "b")],
    "no ids": [call("f", '{"a":1}', None), call("g", '{"b":2}', None)],
    "no index": [call("f", '{"a"', index=None), fragment(":1}"), call("g", '{"b":2}', "b", None)],
    "an empty id goes on": [call("f", '{"a"'), fragment(":1}", index=0, id=""), call("g", '{"b":2}', "b", 1)],
    "the name repeats": [call("f", '{"a"'), call("f", ":1}"), call("g", '{"b":2}', "b", 1)],
    "an index in quotes": [call("f", '{"a"', index="0"), fragment(":1}", index=0), call("g", '{"b":2}', "b", 1)],
    "the index counts fragments": [
        call("f", ""),
        fragment('{"a":1}', index=1, id="call_a"),
        call("g", '{"b":2}', "b", 2),
    ],
    "placeholders": [call("f"), fragment('{"a":1}', index=0), call("g", '{"b":2}', "b", 1), fragment("{}", index=1)],
    "sent again": [call("f", '{"a"'), fragment(":1}", index=0), call("f", '{"a":1}'), call("g", '{"b":2}', "b", 1)],
    "objects": [call("f", {"a": 1}), call("g", {"b": 2}, "b", 1)],
}


@pytest.mark.parametrize("deltas", CALLS.values(), ids=CALLS)
def test_tool_call_deltas(deltas):
    reply = split(chat(*deltas))
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("f", {"a": 1}), ("g", {"b": 2})]
    assert len({call.id for call in reply.tool_calls}) == 2
    assert reply.finish == "tool_calls"


BODY = b"".join(chat(think("想\u2028一想"), "Yes"))
SAVED = {
    "cr": BODY.replace(b"\n", b"\r"),
    "crlf and a byte order mark": b"\xef\xbb\xbf" + BODY.replace(b"\n", b"\r\n"),
    "curl -i through a proxy": b"HTTP/1.1 200 Connection established\r\n\r\nHTTP/2 200\r\nx: y\r\n\r\n" + BODY,
    "pasted": b"HTTP/2 200\nx: y\n" + BODY.replace(b"\n\n", b"\n").strip(),
    "all on one line": BODY.replace(b"\n\n", b" ").replace(b" data:", b" event: chunk data:", 1),
    "indented": b"  " + BODY.replace(b"\n", b" \n  "),
    "events over several lines": BODY.replace(b'"choices"', b'\ndata: "choices"'),
    "payloads only": BODY.replace(b"data: ", b""),
    "through jq": "\n".join(json.dumps(json.loads(e[5:]), indent=2) for e in BODY.split(b"\n\n")[:3]).encode(),
    "in a Markdown fence": b"```json\n" + BODY.replace(b"data: ", b"") + b"```\n",
    "as an array": json.dumps([json.loads(e[5:]) for e in BODY.split(b"\n\n")[:3]], indent=1).encode(),
}


@pytest.mark.parametrize("body", SAVED.values(), ids=SAVED)
def test_as_people_save_it(body):
    for pieces in ([body], [bytes([byte]) for byte in body]):
        reply = split(pieces)
        assert (reply.reasoning, reply.answer, reply.finish, codes(reply)) == ("想\u2028一想", "Yes", "stop", [])


FINDINGS = {
    "tags-inline": ["<think>a", "</think>b"],
    "tags-split": ["<think>a</th", "ink>b"],
    "closer-stray": [think("a"), "</think>b"],
    "opener-missing": ["a", "</think>b"],
    "closer-mismatched": ["<think>a", "</thinking>b"],
    "tags-mirrored": [think("a"), "<think>a", "</think>b"],
    "fields-mirrored": [{"role": "assistant"}, think("a") | details("a"), "b"],
    "details-untyped": [{"role": "assistant"}, {"reasoning_details": [{"text": "a"}]}, "b"],
    "tool-markup-in-reasoning": [think("<tool_"), think("call>"), "b"],
    "tool-arguments-broken": ["b", call("f", "{"), fragment("x", index=0)],
    "tool-arguments-repeated": ["b", call("f"), fragment("{}", index=0)],
    "unknown-field": ["b", {"thoughts": "a"}],
    "bad-event": ["b", {"tool_calls": 7}],
}


@pytest.mark.parametrize("code", FINDINGS)
def test_a_finding_names_the_event_and_line_where_it_shows(code):
    places = [(it.event, it.line) for it in split(chat(*FINDINGS[code])).all_notices if it.code == code]
    assert places == [(1, 1) if code == "tags-inline" else (2, 3)]


def test_counts_that_are_not_written_as_integers():
    usage = split(chat("a", usage={"prompt_tokens": "9", "completion_tokens": 2.0, "reasoning_tokens": "n/a"})).usage
    assert (usage.input_tokens, usage.output_tokens, usage.reasoning_tokens) == (9, 2, None)


def test_blocks_keep_their_order():
    tool = [{"type": "tool_use", "id": "t", "name": "f", "input": {}}]
    reply = split(anthropic(thinking_block("a", "s"), tool, thinking_block("b", "z"), text_block("c")))
    assert [type(part).__name__ for part in reply.parts] == ["Reasoning", "ToolCall", "Reasoning", "Text"]


def test_anthropic_blocks_that_share_an_index_or_never_stop():
    first = [{"type": "tool_use", "id": "a", "name": "f"}, {"type": "input_json_delta", "partial_json": '{"a":1}'}]
    second = [{"type": "tool_use", "id": "b", "name": "g", "input": {"b": 2}}]
    events = [it.replace(b'"index": 1', b'"index": 0') for it in anthropic(first, second) if b"block_stop" not in it]
    assert [(call.name, call.arguments) for call in split(events).tool_calls] == [("f", {"a": 1}), ("g", {"b": 2})]


def test_an_unframed_error_over_several_lines_keeps_its_words():
    reply = split([gemini("So far")[0], json.dumps({"error": {"code": 503, "message": "Overloaded"}}, indent=2)])
    assert (reply.answer, reply.error, codes(reply)) == ("So far", "Overloaded", ["error-in-200", "overloaded"])


MESSAGE = {"type": "message", "content": [{"type": "output_text", "text": "Yes"}]}
CALL = {"type": "function_call", "call_id": "a", "name": "f", "arguments": '{"a":1}'}
COPIES = {
    "deltas": [("output_text.delta", 5, "delta", "Yes"), ("function_call_arguments.delta", 6, "delta", '{"a":1}')],
    "done": [("output_text.done", 5, "text", "Yes"), ("function_call_arguments.done", 6, "arguments", '{"a":1}')],
    "items": [("output_item.done", 5, "item", MESSAGE), ("output_item.done", 6, "item", CALL)],
    "response": [("completed", None, "response", {"output": [MESSAGE, CALL]})],
}


@pytest.mark.parametrize("copies", [it for size in (1, 2, 4) for it in combinations(COPIES, size)], ids="+".join)
def test_responses_text_counts_once_whichever_copies_come(copies):
    steps = [
        ("output_item.added", 6, "item", CALL | {"arguments": ""}),
        *(it for name in copies for it in COPIES[name]),
    ]
    reply = split(event({"type": f"response.{kind}", "output_index": at, key: value}) for kind, at, key, value in steps)
    assert (reply.answer, [call.arguments for call in reply.tool_calls]) == ("Yes", [{"a": 1}])


@pytest.mark.parametrize(
    ("body", "finish"),
    [
        ({"promptFeedback": {"blockReason": "OTHER"}}, "filtered"),
        ({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}, "error"),
        ({"type": "message", "content": [], "stop_reason": "refusal"}, "filtered"),
        ({"output": [], "status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, "length"),
        ({"type": "response.failed", "response": {"error": {"message": "no"}}}, "error"),
        ({"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]}, "filtered"),
        ({"message": {"content": "a"}, "done": True, "done_reason": "length"}, "length"),
        ({"jsonrpc": "2.0", "id": 1, "result": {"stopReason": "cancelled"}}, "cancelled"),
    ],
)
def test_finish_reasons_of_each_wire(body, finish):
    assert split([json.dumps(body)]).finish == finish
