"""Replies in a model's own tokens, from a server that has no parser for them. All the data here was written."""

import pytest

import thinkcli
from tests.core.test_properties import cut, seeded
from tests.helpers.streams import chat

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}
REQUEST = {"messages": [{"role": "user", "content": "Hi"}], "tools": [{"name": "weather", "parameters": SCHEMA}]}
OFFERED = thinkcli.translate(REQUEST, "vllm:m").split
JSON = '{"city": "12", "days": 3}'
NAMED = f'{{"name": "weather", "arguments": {JSON}}}'
QUOTE = '<|"|>'
ANALYSIS = "<|channel|>analysis<|message|>Hm<|end|>"
INKLING_THOUGHT = "<|message_model|><|content_thinking|>Hm<|end_message|>"
INKLING_TEXT = "<|message_model|><|content_text|>Rain.<|end_message|>"
DSML = (
    '<｜DSML｜invoke name="weather"><｜DSML｜parameter name="city" string="true">12</｜DSML｜parameter>'
    '<｜DSML｜parameter name="days" string="false">3</｜DSML｜parameter></｜DSML｜invoke>'
)
CALLS = {
    "Kimi K3": '<|open|>tools<|sep|><|open|>call tool="weather"<|sep|><|open|>argument key="city"<|sep|>12'
    '<|close|>argument<|sep|><|open|>argument key="days"<|sep|>3<|close|>argument<|sep|><|close|>call<|sep|>'
    "<|close|>tools<|sep|><|close|>message<|sep|>",
    "gpt-oss": f"<|start|>assistant to=functions.weather<|channel|>commentary <|constrain|>json<|message|>{JSON}",
    "Gemma 4": f"<|tool_call>call:weather{{city:{QUOTE}12{QUOTE},days:3}}<tool_call|>",
    "DeepSeek": DSML,
    "DeepSeek with a closer": f"{DSML}\n</｜DSML｜tool_calls>",
    "DeepSeek V3.1": f"<｜tool▁call▁begin｜>weather<｜tool▁sep｜>{JSON}<｜tool▁call▁end｜>",
    "Inkling": f'<|message_model|>weather<|content_invoke_tool_json|>{{"name":"weather","args":{JSON}}}<|end_message|>',
    "Hunyuan A13B": f"<tool_calls>[{NAMED}]</tool_calls>",
    "Hunyuan Hy3": "<tool_calls:x1>\n<tool_call:x1>weather<tool_sep:x1>\n<arg_key:x1>city</arg_key:x1>\n"
    "<arg_value:x1>12</arg_value:x1><arg_key:x1>days</arg_key:x1><arg_value:x1>3</arg_value:x1>\n"
    "</tool_call:x1>\n</tool_calls:x1>",
    "Llama 3": f'<|python_tag|>{{"name": "weather", "parameters": {JSON}}}',
    "Llama 4": "<|python_start|>[weather(city='12', days=3)]<|python_end|>",
    "Granite 3.0": f"<|tool_call|>[{NAMED}]",
    "Granite 3.1": f"<tool_call>[{NAMED}]",
}
ANSWERS = {
    "Hm<|close|>think<|sep|><|open|>response<|sep|>Rain.<|close|>response<|sep|><|close|>message<|sep|>": "Rain.",
    "<think>Hm</think>Rain.<|close|>response<|sep|><|close|>message<|sep|><|end_of_msg|>": "Rain.",
    f"{ANALYSIS}<|start|>assistant<|channel|>final <|constrain|>JSON<|message|>[1]<|return|>": "[1]",
    f"{INKLING_THOUGHT}{INKLING_TEXT}<|content_model_end_sampling|>": "Rain.",
    f"{INKLING_TEXT}{INKLING_THOUGHT}{INKLING_TEXT}": "Rain.\n\nRain.",
    "<think>Hm</think><response>Rain.</response>": "Rain.",
    "<think>Hm</think>Write to=functions.weather there.": "Write to=functions.weather there.",
}


def replies(text):
    """Split `text` whole, and cut in several ways."""
    yield thinkcli.split(chat(text), OFFERED)
    for rng in seeded(6):
        yield thinkcli.split(chat(*cut(rng, text)), OFFERED)


def calls_of(reply):
    return [(call.name, call.arguments) for call in reply.tool_calls]


@pytest.mark.parametrize(("text", "answer"), ANSWERS.items())
def test_a_formats_tokens_are_left_out_of_the_answer(text, answer):
    for reply in replies(text):
        assert (reply.reasoning, reply.answer) == ("Hm", answer)


@pytest.mark.parametrize("markup", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(("before", "answer"), [(ANALYSIS, ""), (INKLING_TEXT, "Rain."), ("Rain.", "Rain.")])
def test_markup_becomes_a_call(markup, before, answer):
    for reply in replies(before + markup):
        assert (reply.answer, calls_of(reply)) == (answer, [("weather", {"city": "12", "days": 3})])


def test_a_reply_may_begin_with_its_recipient():
    for reply in replies(f" to=functions.weather<|channel|>commentary json<|message|>{JSON}<|call|>"):
        assert (reply.answer, reply.finish) == ("", "tool_calls")


def test_gemma_values_nest():
    body = f"{{days:{QUOTE}3{QUOTE},at:{{tags:[{QUOTE}a,}}{QUOTE},-1.5,true,null],more:{{}}}}}}"
    for reply in replies(f"<|tool_call>call:weather{body}<tool_call|>"):
        assert calls_of(reply) == [("weather", {"days": 3, "at": {"tags": ["a,}", -1.5, True, None], "more": {}}})]


DOUBTFUL = [
    *(markup.replace("weather", "erase") for name, markup in CALLS.items() if name != "Kimi K3"),
    *(f"{markup} is the form." for markup in CALLS.values()),
    f"<｜DSML｜tool_calls>{DSML}",
    "<|tool_call>call:weather{days:1,days:2}<tool_call|>",
    "<|tool_call>call:weather{days:" + "[" * 2000,
    "<|python_start|>[weather(city=open('x'))]<|python_end|>",
    "<|python_start|>[weather('Oslo')]<|python_end|>",
]


@pytest.mark.parametrize("markup", DOUBTFUL, ids=range(len(DOUBTFUL)))
def test_doubtful_markup_stays_text_with_a_notice(markup):
    for reply in replies(f"<think>Hm</think>See {markup}"):
        assert (reply.answer, reply.tool_calls) == (f"See {markup}", [])
        assert "tool-markup-in-answer" in [notice.code for notice in reply.notices]


def test_mixed_formats_do_not_depend_on_the_cuts():
    whole = [*CALLS.values(), *ANSWERS, INKLING_TEXT, "<|message_model|>", "<|start|>assistant", " to=functions."]
    pieces = [*whole, *(text[: len(text) // 2] for text in whole), "`", "\n", "a"]
    for rng in seeded(150):
        text = "".join(rng.choices(pieces, k=3))
        first, second = (thinkcli.split(chat(*deltas), OFFERED) for deltas in ([text], cut(rng, text)))
        assert (first.reasoning, first.answer, calls_of(first)) == (second.reasoning, second.answer, calls_of(second))


def test_a_gpt_oss_preamble_before_a_call_is_plain_text():
    preamble = "<|start|>assistant<|channel|>commentary<|message|>Look.<|end|>"
    call = f"<|start|>assistant<|channel|>commentary to=functions.weather <|constrain|>json<|message|>{JSON}<|call|>"
    for reply in replies(ANALYSIS + preamble + call):
        assert (reply.answer, calls_of(reply)) == ("Look.", [("weather", {"city": "12", "days": 3})])
