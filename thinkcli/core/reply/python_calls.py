"""Read tool calls that are written as a Python list, as Llama 4 writes them. The text is parsed, and never run."""

import ast
import json
import warnings

from thinkcli.core import jsontext
from thinkcli.core.limits import LimitError
from thinkcli.core.reply.markers import Call


def read_python_calls(source: str) -> list[Call]:
    """Parse text such as `[weather(city="Oslo")]`. The result is empty if the text is anything else."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns of unknown escapes in strings
            body = ast.parse(source.strip(), mode="eval").body
        if not isinstance(body, ast.List):
            return []
        return [_call(item) for item in body.elts]
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError, LimitError):
        return []


def _call(node: ast.expr) -> Call:
    """Convert one call. Raise ValueError or TypeError unless it has only named arguments that JSON can hold."""
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name) or node.args:
        raise ValueError("not a call with named arguments")
    arguments = {keyword.arg: ast.literal_eval(keyword.value) for keyword in node.keywords}
    if None in arguments or len(arguments) < len(node.keywords):
        raise ValueError("an argument is unnamed or repeated")
    return node.func.id, jsontext.loads(json.dumps(arguments, allow_nan=False))
