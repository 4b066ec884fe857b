"""Compare a reply or a request with what a fixture expects, and say how they differ."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from thinkcli.captures.expectations import ExpectedRequest, ExpectedSplit
from thinkcli.core import jsontext, paths
from thinkcli.core.model.messages import ToolCall
from thinkcli.core.model.reply import Reply
from thinkcli.core.request.translate import Translation

_ABSENT = object()
_CONTEXT = 40  # characters shown before the first difference in a long line
_MAX_DIFF_LINES = 30
_MAX_LINE_LENGTH = 160


def split_differences(expected: ExpectedSplit, reply: Reply) -> Iterator[str]:
    """Yield a message for each expected key that the reply does not match."""
    got = ExpectedSplit.of(reply)
    for name in ExpectedSplit.__struct_fields__:
        wanted = getattr(expected, name)
        if wanted is None:
            continue
        found = getattr(got, name)
        if name == "usage":  # a count that is left out is not checked
            found = {count: found[count] for count in wanted if count in found}
        if _comparable(name, wanted) == _comparable(name, found):
            continue
        if isinstance(wanted, str):
            yield _text_diff(name, wanted, found or "")
        else:
            yield _differs(name, wanted, found)


def request_differences(expected: ExpectedRequest, translation: Translation) -> Iterator[str]:
    """Yield a message for each way in which the translation's URL, fields or notices are not as expected."""
    if expected.url and expected.url != translation.url:
        yield _differs("url", expected.url, translation.url)
    wanted_fields = list(paths.leaves(expected.has))
    wanted_fields += [(path, _ABSENT) for path in expected.lacks]
    for path, wanted in wanted_fields:
        found = paths.get(translation.body, path, _ABSENT)
        if found != wanted or isinstance(found, bool) != isinstance(wanted, bool):  # in Python, True == 1
            yield _differs(path, wanted, found)
    codes = sorted({notice.code for notice in translation.notices})
    if expected.notices is not None and codes != sorted(expected.notices):
        yield _differs("notices", expected.notices, codes)


def _comparable(name: str, value: Any) -> Any:
    """Normalise a value of `ExpectedSplit`, so that differences that do not matter disappear."""
    if name == "tool_calls":
        calls = [ToolCall("", call.name, call.arguments) for call in value]
        return [(call.name, call.raw_arguments if call.arguments is None else call.arguments) for call in calls]
    if isinstance(value, str):  # an editor may change line endings, and the space around a multi-line string
        return value.replace("\r\n", "\n").strip()
    return sorted(value) if isinstance(value, list) else value


def _differs(what: str, wanted: Any, found: Any) -> str:
    return f"{what}: expected {_shown(wanted)}, got {_shown(found)}"


def _shown(value: Any) -> str:
    return "nothing" if value is _ABSENT else jsontext.dumps(value)


def _text_diff(name: str, wanted: str, found: str) -> str:
    """Show a short diff of the lines around the first difference between two texts."""
    from difflib import unified_diff

    wanted = wanted.strip()
    found = found.strip()
    position = _first_difference(wanted, found)
    start = _start_of_context(wanted, position)
    wanted_lines = wanted[start:].split("\n")[:_MAX_DIFF_LINES]
    found_lines = found[start:].split("\n")[:_MAX_DIFF_LINES]
    diff = list(unified_diff(wanted_lines, found_lines, n=1, lineterm=""))[2:]  # without the two file headers
    lines = [line[:_MAX_LINE_LENGTH] for line in diff if not line.startswith("@@")]
    line_number = wanted.count("\n", 0, position) + 1
    return "\n".join([f"{name} differs at line {line_number} (- expected, + got):", *lines])


def _first_difference(first: str, second: str) -> int:
    for position, (a, b) in enumerate(zip_longest(first, second)):
        if a != b:
            return position
    return 0


def _start_of_context(text: str, position: int) -> int:
    """Choose where a diff starts: at the line before `position`, or just before it if that is deep in a long line."""
    line_start = text.rfind("\n", 0, position) + 1
    if position - line_start > _CONTEXT:
        return position - _CONTEXT
    return text.rfind("\n", 0, max(line_start - 1, 0)) + 1
