"""Write the settings that a Responses response repeats from its request.

Every key is required by the Open Responses schema, so a setting that the request left out gets the wire's default.
"""

from thinkcli.core import paths
from thinkcli.core.jsontext import Json, as_list, as_object, as_text, without, without_none
from thinkcli.core.model.request import HostedTool, OutputFormat, Request, Tool

# The settings that have no neutral form, and so are found among the request's extra fields.
_EXTRA_DEFAULTS: Json = {
    "background": False,
    "frequency_penalty": 0,
    "max_tool_calls": None,
    "metadata": {},
    "presence_penalty": 0,
    "previous_response_id": None,
    "prompt_cache_key": None,
    "safety_identifier": None,
    "service_tier": "default",
    "store": True,
    "top_logprobs": 0,
    "truncation": "disabled",
}
_CLIENTS_OWN = ("previous_response_id", "store", "instructions", "tools", "tool_choice")
_CREDENTIALS = ("authorization", "headers")  # of an MCP server; a response may be logged or stored


def echo_settings(request: Request) -> Json:
    """Return the request's settings as the fields of a response."""
    settings = {name: _or_default(request.extra.get(name), default) for name, default in _EXTRA_DEFAULTS.items()}
    return settings | {
        "instructions": next((message.text for message in request.messages if message.is_instructions), None),
        "max_output_tokens": request.sampling.max_tokens,
        "parallel_tool_calls": request.parallel_calls is not False,
        "reasoning": _reasoning(request),
        "temperature": _or_default(request.sampling.temperature, 1),
        "text": _text(request),
        "tool_choice": _tool_choice(request),
        "tools": [_tool(tool) for tool in request.tools],
        "top_p": _or_default(request.sampling.top_p, 1),
    }


def with_providers_settings(settings: Json, reported: Json, request: Request) -> Json:
    """Lay the fields of a provider's own response over `settings`, since they say what was really used.

    Where thinkcli may have reworded the request for the provider, the client's own form stays.
    """
    merged = paths.merge(settings, _without_nulls(without(reported, _CLIENTS_OWN)))
    if request.output:
        merged["text"] = as_object(merged["text"]) | {"format": settings["text"]["format"]}
    reported_tools = {_tool_key(tool): tool for tool in map(as_object, as_list(reported.get("tools")))}
    merged["tools"] = [
        without(tool | without_none(reported_tools.get(_tool_key(tool), {})), _CREDENTIALS)
        for tool in settings["tools"]
    ]
    return merged


def _tool_key(tool: Json) -> tuple[str, ...]:
    return tuple(as_text(tool.get(name)) for name in ("type", "name", "server_label"))


def _without_nulls(fields: Json) -> Json:
    """Remove nulls at every depth, so that none replaces a value that the schema requires."""
    return {
        name: _without_nulls(value) if isinstance(value, dict) else value
        for name, value in without_none(fields).items()
    }


def _or_default(value: object, default: object) -> object:
    return default if value is None else value


def _reasoning(request: Request) -> Json:
    effort = "none" if request.intent.mode == "off" else request.intent.level
    return {"effort": effort, "summary": as_object(request.extra.get("reasoning")).get("summary")}


def _text(request: Request) -> Json:
    text: Json = {"format": _output_format(request.output)}
    verbosity = as_text(as_object(request.extra.get("text")).get("verbosity"))
    if verbosity:
        text["verbosity"] = verbosity
    return text


def _output_format(output: OutputFormat | None) -> Json:
    """Write `text.format`. LangChain reads it to learn that the answer is to be parsed."""
    if output is None:
        return {"type": "text"}
    if output.schema is None:
        return {"type": "json_object"}
    return {
        "type": "json_schema",
        "name": output.name or "response",
        "description": output.description,
        "schema": output.schema,
        "strict": bool(output.strict),
    }


def _tool_choice(request: Request) -> Json | str:
    choice = request.tool_choice
    if choice and choice.name:
        return {"type": "function", "name": choice.name}
    if choice:
        return choice.mode
    own_form = as_object(request.extra.get("tool_choice"))
    if own_form.get("type") == "allowed_tools":
        return {"mode": "auto"} | own_form
    return own_form or "auto"


def _tool(tool: Tool | HostedTool) -> Json:
    if isinstance(tool, HostedTool):
        return {name: value for name, value in tool.data.items() if name not in _CREDENTIALS}
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": tool.strict,
    }
