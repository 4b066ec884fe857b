"""Custom tools, which take free text. Where a provider has none, a function with one argument stands in."""

from thinkcli.core import jsontext
from thinkcli.core.jsontext import as_object, as_text
from thinkcli.core.model.messages import ToolCall
from thinkcli.core.model.request import Tool
from thinkcli.core.wires.common.reading import Node

ARGUMENTS_START = '{"input": "'
ARGUMENTS_END = '"}'
_PARAMETERS = {
    "type": "object",
    "properties": {"input": {"type": "string", "description": "The tool's whole input, as plain text."}},
    "required": ["input"],
}


def as_function(node: Node, path: str) -> Tool:
    """Read a custom tool's definition as the function that stands in for it."""
    description = node.take("description", str) or ""
    text_format = as_object(node.peek("format"))
    grammar = as_object(text_format.get("grammar")) or text_format  # Chat Completions nests it
    definition = as_text(grammar.get("definition"))
    if definition:
        description += f"\n\nThe input must follow this grammar:\n{definition}"
    return Tool(node.need("name", str), description.strip(), _PARAMETERS, path=path, free_text=True)


def as_arguments(text: str) -> str:
    """Wrap a custom tool's free text as the arguments of the function that stands in for the tool."""
    return ARGUMENTS_START + escaped(text) + ARGUMENTS_END


def escaped(text: str) -> str:
    """Escape a piece of free text, to go between `ARGUMENTS_START` and `ARGUMENTS_END`."""
    return jsontext.dumps(text)[1:-1]


def input_of(call: ToolCall) -> str:
    """Return the free text of a call to a custom tool."""
    text = as_object(call.arguments).get("input")
    return text if isinstance(text, str) else call.raw_arguments
