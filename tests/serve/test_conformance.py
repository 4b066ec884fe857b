"""serve's Responses, held to the official SDK's types and to the Open Responses schema."""

import json

import pytest
from jsonschema import Draft202012Validator
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from tests.helpers.cli import SHARED, needs_shared
from tests.helpers.serving import events_in
from tests.helpers.streams import call, chat, event, think

PATH = "/v1/responses"
TIDE = {"type": "function", "name": "tide", "description": None, "parameters": {"type": "object"}, "strict": None}
SETTINGS = {
    "instructions": "Be brief.",
    "tools": [TIDE],
    "tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "tide"}]},
    "reasoning": {"effort": "high", "summary": "auto"},
    "text": {"format": {"type": "text"}, "verbosity": "low"},
    "temperature": 0,
    "max_output_tokens": 900,
    "metadata": {"port": "Brest"},
    "store": False,
}
REPLIES = [
    chat(think("Hm"), "Low water."),
    chat(think("Hm"), "Looking.", call("tide"), finish="tool_calls"),
    chat("Low wa", finish="length"),
    [*chat("Low", finish=None), event({"error": {"message": "It broke.", "code": "1234"}})],
]


@pytest.fixture
def events(serve, host):
    """The events of each kind of reply, to a bare request and to one with settings."""
    server = serve("deepseek")
    found = []
    for reply in REPLIES:
        host.answers(reply)
        for settings in ({}, SETTINGS):
            found += events_in(server.post({"input": "Tide?", "stream": True} | settings, PATH))
    endings = {"response.completed", "response.incomplete", "response.failed"}
    assert endings <= {item["type"] for item in found}
    return found


def test_events_have_the_sdks_types(events):
    adapter = TypeAdapter(ResponseStreamEvent)
    for item in events:
        adapter.validate_python(item)


@needs_shared
def test_events_follow_the_open_responses_schema(events):
    components = json.loads((SHARED / "specs" / "open-responses.json").read_text("utf-8"))["components"]
    names = {
        schema["properties"]["type"]["enum"][0]: name
        for name, schema in components["schemas"].items()
        if name.endswith("StreamingEvent")
    }
    for item in events:
        schema = {"$ref": f"#/components/schemas/{names[item['type']]}", "components": components}
        Draft202012Validator(schema).validate(item)


def test_a_response_repeats_the_settings_of_its_request(serve, host):
    host.answers(chat("{}"))
    server = serve("deepseek")
    response = server.post({"input": "Tide?"} | SETTINGS, PATH).json()
    assert {name: response[name] for name in SETTINGS} == SETTINGS
    assert response["completed_at"] >= response["created_at"]

    earlier = server.post({"input": "Tide?"}, PATH).json()["id"]
    output = {"type": "json_schema", "name": "tide", "description": None, "schema": {"type": "object"}, "strict": True}
    response = server.post({"input": "More", "previous_response_id": earlier, "text": {"format": output}}, PATH).json()
    assert (response["previous_response_id"], response["text"]) == (earlier, {"format": output})


def test_a_final_answer_keeps_its_phase(serve, host):
    item = {"type": "message", "id": "msg_1", "role": "assistant", "phase": "final_answer"}
    item["content"] = [{"type": "output_text", "text": "Low water."}]
    done = {"type": "response.output_item.done", "output_index": 0, "item": item}
    host.answers([event(done), event({"type": "response.completed", "response": {"status": "completed"}})])
    response = serve("openai").post({"input": "Tide?"}, PATH).json()
    assert response["output"][0]["phase"] == "final_answer"
