"""Handle the settings that constrain a reply, such as a forced tool, where the provider cannot enforce them."""

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.core.model.messages import Message, Text
from thinkcli.core.model.request import OutputFormat, Request, Tool, functions_in
from thinkcli.core.request.context import TranslationContext


class Demands(Struct, frozen=True, kw_only=True):
    """The constraints on a reply that were not passed to the provider, so thinkcli has to check them itself."""

    withheld_tools: frozenset[str] = frozenset()
    must_call: bool = False
    one_call: bool = False
    output: OutputFormat | None = None
    stop: tuple[str, ...] = ()


def ask_for_forced_tool(given: Request, fitted: Request, context: TranslationContext) -> Request:
    """Where the provider refuses `tool_choice`, offer only the forced tool, and ask for the call in words."""
    if not _lost_forced_choice(given, fitted):
        return fitted
    name = given.tool_choice.name if given.tool_choice else None
    tools = fitted.tools
    if name and not context.rules.history.bound_to_prefix:  # other tools would make earlier signatures invalid
        tools = tuple(tool for tool in tools if not isinstance(tool, Tool) or tool.name == name) or tools
    instruction = Text(f"Respond with a call to the tool {name}." if name else "Respond with a call to a tool.")
    messages = list(fitted.messages)
    if messages and messages[-1].role == "user":
        messages[-1] = replace(messages[-1], parts=(*messages[-1].parts, instruction))
    else:
        messages.append(Message("user", (instruction,)))
    return replace(fitted, tools=tools, messages=tuple(messages))


def unenforced(given: Request, fitted: Request) -> Demands:
    """Compare a request with what is left of its settings after they were fitted to the provider."""
    choice = given.tool_choice
    lost_forced_choice = _lost_forced_choice(given, fitted)
    withheld = set(given.resolved.withheld if given.resolved else ())
    if choice and (choice.mode == "none" or (choice.name and lost_forced_choice)):
        withheld |= {function.name for function in functions_in(given.tools)} - {choice.name}
    sent_stops = fitted.sampling.stop or ()
    return Demands(
        withheld_tools=frozenset(withheld),
        must_call=lost_forced_choice,
        one_call=given.parallel_calls is False and fitted.parallel_calls is None,
        output=given.output if _lost_format(given, fitted) else None,
        stop=tuple(stop for stop in given.sampling.stop or () if stop and stop not in sent_stops),
    )


def _lost_forced_choice(given: Request, fitted: Request) -> bool:
    forced = given.tool_choice is not None and given.tool_choice.mode == "required"
    return forced and fitted.tool_choice is None and bool(fitted.functions)


def _lost_format(given: Request, fitted: Request) -> bool:
    if given.output is None or fitted.output is None:
        return given.output is not None
    return given.output.schema is not None and fitted.output.schema is None
