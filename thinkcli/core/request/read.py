"""Read a request body of any wire, with its thinking switch in any provider's form."""

from typing import Any

from msgspec.structs import replace

from thinkcli.core import paths, wires
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_count
from thinkcli.core.model.choices import Wire
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.request import HostedTool, Request, Tool
from thinkcli.core.validate import convert

_GEMINI = "generationConfig.thinkingConfig"
_GOOGLE = "extra_body.google.thinking_config"

ON_OR_OFF = (
    *("thinking.type", "thinking", "enable_thinking", "reasoning.enabled", "think", "disable_reasoning"),
    *("chat_template_kwargs.enable_thinking", "chat_template_kwargs.thinking", "chat_template_kwargs.thinking_mode"),
)
EFFORT = (
    *("reasoning_effort", "reasoning.effort", "output_config.effort", "chat_template_kwargs.reasoning_effort"),
    *(f"{_GEMINI}.thinkingLevel", f"{_GOOGLE}.thinking_level"),
)
BUDGET = (
    *("thinking_budget", "thinking.budget_tokens", "reasoning.max_tokens", "thinking_token_budget"),
    *("reasoning_budget_tokens", "thinking_budget_tokens", f"{_GEMINI}.thinkingBudget", f"{_GOOGLE}.thinking_budget"),
)

_WORDS = {
    **dict.fromkeys(("enabled", "adaptive", "true", "default"), "on"),
    **dict.fromkeys(("disabled", "between_tools", "false", "none"), "off"),
    "thinking_level_unspecified": "auto",
    "ultra": "max",
}


def read_request(body: Any, source: str = "", *, wire: Wire | None = None, likely: str | None = None) -> Request:
    """Read `body` as `wire`, or else as the wire that it looks like. An error begins with `source`."""
    try:
        if not isinstance(body, dict):
            raise UsageError("A request is a JSON object.")
        return _with_switch_read(wires.named(wire or wires.of_request(body, likely)).read_request(body))
    except UsageError as error:
        raise UsageError(f"{source}: {error}" if source else str(error), path=error.path) from None


def read_tools(value: Any, source: str) -> tuple[Tool | HostedTool, ...]:
    """Read tool definitions: a list, a single one, or an object with `tools`."""
    if isinstance(value, dict):
        value = value.get("tools", [value])
    return read_request({"messages": [], "tools": value}, source).tools


def _with_switch_read(request: Request) -> Request:
    """Move the thinking fields from the request's extra fields to its intent."""
    extra = dict(request.extra)
    switch: Json = {}
    for path in (*ON_OR_OFF, *EFFORT, *BUDGET):
        if path.partition(".")[0] in extra and not isinstance(paths.get(extra, path), dict | list | float):
            value = paths.pop(extra, path)
            if value not in (None, ""):
                switch[path] = value

    meanings: Json = {}
    for path, value in switch.items():
        name, meaning = _meaning(path, value)
        if meanings.get(name) != "off":
            meanings[name] = meaning

    notices = []
    if meanings.get("thinking") == "off":  # providers let the switch decide, so clients do send both
        for path in [path for path, value in switch.items() if _meaning(path, value)[0] != "thinking"]:
            notices.append(Notice("field-removed", f"Thinking is off, so {path} was removed.", path=path))
            del switch[path]
        meanings = {"thinking": "off"}
    try:
        intent = convert(meanings, Intent, "the switch")
    except UsageError as error:
        raise UsageError(str(error), path=next(iter(switch))) from None
    return replace(request, extra=extra, switch=switch, intent=intent, notices=tuple(notices))


def _meaning(path: str, value: Any) -> tuple[str, Any]:
    """The field of an `Intent` that one thinking field sets, and its value."""
    if path in BUDGET:
        if str(value) == "-1":
            return "thinking", "on"
        return ("thinking", "off") if as_count(value) == 0 else ("budget", value)
    if path == "disable_reasoning":
        value = not value
    word = str(value).lower()
    word = _WORDS.get(word, word)
    if word in ("on", "off", "auto") or (path in ON_OR_OFF and path != "think"):
        return "thinking", word
    return "effort", word
