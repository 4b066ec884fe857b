"""A JSON Schema is reduced to what a provider takes, and keeps its meaning."""

import copy
import json

import pytest

import thinkcli
from tests.helpers.library import codes, send
from tests.helpers.streams import chat

HI = [{"role": "user", "content": "Hi"}]
INLINES = "minimax:MiniMax-M3"
CLAUDE = "anthropic:claude-haiku-5-5"
DAY = {"type": "string", "enum": ["monday"]}
COUNT = {"type": "integer"}


def ref(pointer, **siblings):
    return {"$ref": f"#/{pointer}", **siblings}


def object_of(**properties):
    return {"type": "object", "properties": properties}


def with_definitions(schema, **definitions):
    return schema | {"$defs": definitions}


def with_tool(parameters, model, **fields):
    tool = {"type": "function", "function": {"name": "plan", "parameters": parameters, **fields}}
    return thinkcli.translate({"messages": HI, "tools": [tool]}, model)


def tool_schema(translation):
    (tool,) = translation.body["tools"]
    return tool.get("input_schema") or tool["function"]["parameters"]


def with_output(schema, model, **options):
    output = {"type": "json_schema", "json_schema": {"name": "plan", "schema": schema}}
    return thinkcli.translate({"messages": HI, "response_format": output}, model, **options)


INLINED = {
    "$defs": (with_definitions(object_of(a=ref("$defs/Day")), Day=DAY), object_of(a=DAY)),
    "definitions": (object_of(a=ref("definitions/Day")) | {"definitions": {"Day": DAY}}, object_of(a=DAY)),
    "a chain": (
        with_definitions(object_of(a=ref("$defs/Week")), Week={"items": ref("$defs/Day")}, Day=DAY),
        object_of(a={"items": DAY}),
    ),
    "among alternatives": (
        with_definitions(object_of(a={"anyOf": [ref("$defs/Day"), COUNT]}), Day=DAY),
        object_of(a={"anyOf": [DAY, COUNT]}),
    ),
    "with a description of its own": (
        with_definitions(object_of(a=ref("$defs/Day", description="Start")), Day=DAY | {"description": "Any"}),
        object_of(a=DAY | {"description": "Start"}),
    ),
    "an escaped name": (with_definitions(object_of(a=ref("$defs/a~1b~0c%20d")), **{"a/b~c d": DAY}), object_of(a=DAY)),
    "another property": (object_of(a=DAY, b=ref("properties/a")), object_of(a=DAY, b=DAY)),
    "a position in a list": (
        object_of(a={"anyOf": [COUNT, DAY]}, b=ref("properties/a/anyOf/1")),
        object_of(a={"anyOf": [COUNT, DAY]}, b=DAY),
    ),
    "the root": (with_definitions(ref("$defs/Plan"), Plan=object_of(a=DAY)), object_of(a=DAY)),
}


@pytest.mark.parametrize(("given", "sent"), INLINED.values(), ids=INLINED)
def test_references_are_inlined_for_a_provider_that_misreads_them(given, sent):
    before = copy.deepcopy(given)
    translation = with_tool(given, INLINES)
    assert (tool_schema(translation), codes(translation)) == (sent, ["schema-reduced"])
    assert given == before
    assert tool_schema(with_tool(given, "deepseek:deepseek-flash")) == given


TREE = with_definitions(object_of(a=ref("$defs/Node")), Node=object_of(next=ref("$defs/Node")))
DOUBLING = {f"L{level}": object_of(a=ref(f"$defs/L{level + 1}"), b=ref(f"$defs/L{level + 1}")) for level in range(15)}
UNCHANGED = {
    "recursion": TREE,
    "recursion through the root": object_of(a={"$ref": "#"}),
    "references that double at each level": with_definitions(object_of(a=ref("$defs/L0")), **DOUBLING, L15=DAY),
    "another document": object_of(a={"$ref": "other.json#/$defs/Day"}),
    "a target that is not there": with_definitions(object_of(a=ref("$defs/Night")), Day=DAY),
}


@pytest.mark.parametrize("schema", UNCHANGED.values(), ids=UNCHANGED)
def test_references_that_cannot_be_inlined_stay(schema):
    translation = with_tool(schema, INLINES)
    assert (tool_schema(translation), codes(translation)) == (schema, [])


def test_a_call_written_as_text_takes_its_types_through_references():
    schema = with_definitions(object_of(a=ref("$defs/Count"), b=ref("$defs/Day")), Count=COUNT, Day=DAY)
    markup = "<tool_call><function=plan><parameter=a>7</parameter><parameter=b>7</parameter></function></tool_call>"
    reply, _ = send(with_tool(schema, "deepseek:deepseek-flash"), chat(markup))
    assert [call.arguments for call in reply.tool_calls] == [{"a": 7, "b": "7"}]


def test_alternatives_at_the_root_become_one_object():
    alternatives = [ref("$defs/Trip"), object_of(when=COUNT, who=DAY)]
    schema = with_definitions({"oneOf": alternatives}, Trip=object_of(when=DAY, who=DAY))
    sent = tool_schema(with_tool(schema, CLAUDE))
    assert (sent["type"], sent["properties"]) == ("object", {"when": {"anyOf": [DAY, COUNT]}, "who": DAY})
    assert "oneOf" not in sent
    assert "oneOf" in sent["description"]


def test_a_root_that_is_no_object_is_described_in_one():
    sent = tool_schema(with_tool(DAY, CLAUDE))
    assert sent == object_of() | {"description": f"Must satisfy: {json.dumps(DAY)}"}


def test_an_answers_schema_is_closed_and_its_bounds_go_into_descriptions():
    days = {"type": "array", "description": "Days.", "minItems": 2, "items": {"oneOf": [ref("$defs/Stay"), DAY]}}
    schema = with_definitions(object_of(days=days), Stay=object_of(nights=COUNT | {"minimum": 1}))
    sent = with_output(schema, CLAUDE).body["output_config"]["format"]["schema"]
    assert sent["properties"]["days"] == {
        "type": "array",
        "description": 'Days. Must satisfy: {"minItems": 2}',
        "items": {"anyOf": [ref("$defs/Stay"), DAY]},
    }
    stay = sent["$defs"]["Stay"]
    assert stay["properties"]["nights"] == COUNT | {"description": 'Must satisfy: {"minimum": 1}'}
    assert (sent["additionalProperties"], stay["additionalProperties"]) == (False, False)


def test_a_reference_into_a_keyword_that_is_renamed_is_inlined_first():
    schema = object_of(a={"oneOf": [DAY, COUNT]}, b=ref("properties/a/oneOf/0"))
    sent = with_output(schema, CLAUDE).body["output_config"]["format"]["schema"]
    assert sent["properties"] == {"a": {"anyOf": [DAY, COUNT]}, "b": DAY}


CANNOT_BE_CLOSED = {
    "recursion": TREE,
    "an object with no properties": object_of(a={"type": "object"}),
    "a map": object_of(a=DAY) | {"additionalProperties": COUNT},
    "keys by pattern": object_of(a=DAY) | {"patternProperties": {"^x": COUNT}},
}


@pytest.mark.parametrize("schema", CANNOT_BE_CLOSED.values(), ids=CANNOT_BE_CLOSED)
def test_a_schema_that_closing_would_change_is_not_enforced(schema):
    answer = with_output(schema, CLAUDE)
    assert (codes(answer), answer.body.get("output_config")) == (["schema-fallback"], None)
    assert "JSON Schema" in json.dumps(answer.body["system"])

    tool = with_tool(schema, CLAUDE, strict=True)
    assert (codes(tool), tool_schema(tool), tool.body["tools"][0].get("strict")) == (["field-removed"], schema, None)


CLOSED = object_of(a=DAY) | {"required": ["a"], "additionalProperties": False}


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (CLOSED, None),
        (CLOSED | {"required": []}, False),
        (CLOSED | {"additionalProperties": True}, False),
        (CLOSED | object_of(a=object_of(b=DAY)), False),
    ],
)
def test_only_a_closed_schema_is_left_to_openais_strict_default(schema, strict):
    assert with_output(schema, "openai:gpt-5.5").body["text"]["format"].get("strict") is strict


def test_geminis_older_schemas_become_json_schema():
    days = {"type": "ARRAY", "min_items": "1", "items": {"anyOf": [{"type": "STRING", "nullable": True}]}}
    declaration = {"name": "plan", "parameters": {"type": "OBJECT", "properties": {"day_list": days}}}
    request = {"contents": [{"parts": [{"text": "Hi"}]}], "tools": [{"functionDeclarations": [declaration]}]}
    assert tool_schema(thinkcli.translate(request, CLAUDE)) == object_of(
        day_list={"type": "array", "minItems": 1, "items": {"anyOf": [{"type": ["string", "null"]}]}}
    )
