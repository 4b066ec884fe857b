"""What only some providers put in a response: sources, media, hosted tools, and their own forms of calls and counts."""

import pytest

import thinkcli
from tests.helpers.library import codes
from tests.helpers.streams import anthropic, chat, event, text_block

URL = "https://a.invalid"
PNG = "data:image/png;base64,AAAA"
HI = {"role": "user", "content": "Hi"}


def gemini(*parts, finish="STOP", **candidate):
    """A stream with one part an event."""
    candidates = [{"content": {"role": "model", "parts": [part]}} for part in parts]
    return [event({"candidates": [it]}) for it in [*candidates, {"finishReason": finish, **candidate}]]


CITED = {
    "Gemini's grounding": gemini(
        {"text": "Yes"}, groundingMetadata={"groundingChunks": [{"web": {"uri": URL, "title": "A"}}]}
    ),
    "Gemini's citations": gemini({"text": "Yes"}, citationMetadata={"citationSources": [{"uri": URL, "title": "A"}]}),
    "Anthropic": anthropic([*text_block("Yes"), {"type": "citations_delta", "citation": {"url": URL, "title": "A"}}]),
    "Perplexity": chat("Yes", search_results=[{"url": URL, "title": "A"}]),
    "Mistral": chat(
        {"content": [{"type": "text", "text": "Yes"}, {"type": "tool_reference", "url": URL, "title": "A"}]}
    ),
}


@pytest.mark.parametrize("body", CITED.values(), ids=CITED)
def test_sources_become_citations(body):
    reply = thinkcli.split(body)
    assert (reply.answer, [(it.url, it.title) for it in reply.citations]) == ("Yes", [(URL, "A")])


@pytest.mark.parametrize(
    "body",
    [
        chat("Here", {"images": [{"image_url": {"url": PNG}}]}),
        chat({"content": [{"type": "text", "text": "Here"}, {"type": "image_url", "image_url": PNG}]}),
        gemini({"text": "Here"}, {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}),
    ],
    ids=["OpenRouter", "a content part", "Gemini"],
)
def test_an_image_is_a_part_of_the_reply(body):
    text, image = thinkcli.split(body).parts
    assert (text.text, image.url) == ("Here", PNG)


def test_the_transcript_of_audio_is_the_answer():
    pieces = [{"audio": {"transcript": text, "data": data}} for text, data in [("Fo", "AA"), ("ur", "BB")]]
    reply = thinkcli.split(chat(*pieces))
    assert (reply.answer, reply.parts[-1].data) == ("Four", {"audio": {"data": "AABB", "transcript": "Four"}})


@pytest.mark.parametrize(
    ("body", "finish", "words"),
    [
        ({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}, "filtered", "PROHIBITED_CONTENT"),
        (gemini(finish="MALFORMED_FUNCTION_CALL", finishMessage="add(1"), "error", "add(1"),
        (chat("So", output_sensitive=True), "filtered", "filter"),
    ],
    ids=["a prompt that Gemini blocks", "a call that Gemini cannot read", "MiniMax's filter"],
)
def test_a_reply_that_was_stopped_says_why(body, finish, words):
    reply = thinkcli.split(body)
    assert reply.finish == finish
    assert words in " ".join([reply.error or "", *(notice.message for notice in reply.notices)])


def test_only_geminis_first_candidate_is_read():
    candidates = [{"content": {"parts": [{"text": text}]}, "finishReason": "STOP"} for text in ("One", "Two")]
    reply = thinkcli.split({"candidates": candidates})
    assert (reply.answer, codes(reply)) == ("One", ["other-choices"])


def test_arguments_that_vertex_streams_by_path_become_one_object():
    pieces = [
        {"jsonPath": "$.stops[0].port", "stringValue": "Os", "willContinue": True},
        {"jsonPath": "$.stops[0].port", "stringValue": "lo"},
        {"jsonPath": "$.stops[1].days", "numberValue": 3},
        {"jsonPath": "$.direct", "boolValue": False},
        {"jsonPath": "$.note", "nullValue": None},
    ]
    calls = [
        {"name": "plan", "willContinue": True},
        *({"partialArgs": [it], "willContinue": True} for it in pieces),
        {},
    ]
    (call,) = thinkcli.split(gemini(*({"functionCall": it} for it in calls))).tool_calls
    assert call.arguments == {"stops": [{"port": "Oslo"}, {"days": 3}], "direct": False, "note": None}


def test_the_older_function_call_field_is_a_call():
    body = chat({"function_call": {"name": "add", "arguments": '{"a"'}}, {"function_call": {"arguments": ": 2}"}})
    assert [(call.name, call.arguments) for call in thinkcli.split(body).tool_calls] == [("add", {"a": 2})]


def test_a_hosted_tools_work_is_no_call_and_goes_back_whole():
    search = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
    query = {"type": "input_json_delta", "partial_json": '{"query": "tides"}'}
    reply = thinkcli.split(anthropic([search, query], text_block("High")))
    assert (reply.answer, reply.finish, len(reply.tool_calls)) == ("High", "stop", 0)

    model = "anthropic:claude-haiku-5-5"
    history = [HI, thinkcli.assistant_message(reply, thinkcli.translate("Hi", model)), HI]
    sent = thinkcli.translate({"messages": history}, model).body["messages"][1]["content"]
    assert sent[0] == search | {"input": {"query": "tides"}}


def responses_message(text, phase):
    return {"type": "message", "role": "assistant", "phase": phase, "content": [{"type": "output_text", "text": text}]}


def test_commentary_is_the_answer_only_if_no_final_answer_follows():
    def answer_of(*output):
        return thinkcli.split({"object": "response", "status": "completed", "output": list(output)}).answer

    remarks = [responses_message(text, "commentary") for text in ("Looking.", "Found it.")]
    assert answer_of(*remarks, responses_message("Four", "final_answer")) == "Four"
    assert answer_of(*remarks) == "Looking.\n\nFound it."


@pytest.mark.parametrize(
    "fields",
    [
        {"x_groq": {"usage": {"prompt_tokens": 9, "completion_tokens": 5}}},
        {"timings": {"prompt_n": 2, "cache_n": 7, "predicted_n": 5}},
        {"usage": {"prompt_tokens": 9, "completion_tokens": 1, "reasoning_tokens": 4, "total_tokens": 14}},
    ],
    ids=["Groq", "llama.cpp", "xAI"],
)
def test_tokens_are_counted_wherever_they_are_reported(fields):
    usage = thinkcli.split(chat("Four", **fields)).usage
    assert (usage.input_tokens, usage.output_tokens) == (9, 5)


def test_minimax_writes_nested_arguments_as_tags():
    def tag(name, *children):
        return f"]<]minimax[>[<{name}>{''.join(children)}]<]minimax[>[</{name.split()[0]}>"

    stop = {"type": "object", "properties": {"port": {"type": "string"}, "days": {"type": ["integer", "null"]}}}
    schema = {"type": "object", "properties": {"stops": {"type": "array", "items": stop}}}
    options = thinkcli.translate({"messages": [HI], "tools": [{"name": "plan", "parameters": schema}]}, "vllm:m").split
    stops = tag("stops", tag("item", tag("port", "007"), tag("days", "3")), tag("item", tag("days", "null")))
    (call,) = thinkcli.split(chat(tag("tool_call", tag('invoke name="plan"', stops))), options).tool_calls
    assert call.arguments == {"stops": [{"port": "007", "days": 3}, {"days": None}]}
