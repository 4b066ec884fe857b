"""Hold a reply or a request to what a fixture expects, and say how they differ."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from thinkcli.captures.expectations import ExpectedRequest, ExpectedSplit
from thinkcli.core import jsontext, paths
from thinkcli.core.model.messages import ToolCall
from thinkcli.core.model.reply import Reply
from thinkcli.core.request.translate import Translation

_ABSENT = object()
_CONTEXT = 40
_MAX_DIFF_LINES = 30


def split_differences(expected: ExpectedSplit, reply: Reply) -> Iterator[str]:
    got = ExpectedSplit.of(reply)
    for name in ExpectedSplit.__struct_fields__:
        wanted = getattr(expected, name)
        found = getattr(got, name)
        if name == "usage" and wanted is not None:  # a count that is left out is not checked
            found = {count: found[count] for count in wanted if count in found}
        if wanted is None or _comparable(name, wanted) == _comparable(name, found):
            continue
        yield _text_diff(name, wanted, found or "") if isinstance(wanted, str) else _differs(name, wanted, found)


def request_differences(expected: ExpectedRequest, translation: Translation) -> Iterator[str]:
    if expected.url and expected.url != translation.url:
        yield _differs("url", expected.url, translation.url)
    for path, wanted in [*paths.leaves(expected.has), *((path, _ABSENT) for path in expected.lacks)]:
        found = paths.get(translation.body, path, _ABSENT)
        if found != wanted or isinstance(found, bool) != isinstance(wanted, bool):
            yield _differs(path, wanted, found)
    codes = sorted({notice.code for notice in translation.notices})
    if expected.notices is not None and codes != sorted(expected.notices):
        yield _differs("notices", expected.notices, codes)


def _comparable(name: str, value: Any) -> Any:
    if name == "tool_calls":
        calls = [ToolCall("", call.name, call.arguments) for call in value]
        return [(call.name, call.raw_arguments if call.arguments is None else call.arguments) for call in calls]
    if isinstance(value, str):  # an editor may change line endings, and the space around a multi-line string
        return value.replace("\r\n", "\n").strip()
    return sorted(value) if isinstance(value, list) else value


def _differs(what: str, wanted: Any, found: Any) -> str:
    wanted, found = ("nothing" if value is _ABSENT else jsontext.dumps(value) for value in (wanted, found))
    return f"{what}: expected {wanted}, got {found}"


def _text_diff(name: str, wanted: str, found: str) -> str:
    """The lines around the first difference. Long lines are cut to the place where they part."""
    from difflib import unified_diff

    wanted = wanted.strip()
    found = found.strip()
    parting = next((at for at, (a, b) in enumerate(zip_longest(wanted, found)) if a != b), 0)
    line_start = wanted.rfind("\n", 0, parting) + 1
    previous_line_start = wanted.rfind("\n", 0, max(line_start - 1, 0)) + 1
    start = parting - _CONTEXT if parting - line_start > _CONTEXT else previous_line_start
    old, new = (text[start:].split("\n")[:_MAX_DIFF_LINES] for text in (wanted, found))
    lines = [line[:160] for line in unified_diff(old, new, n=1, lineterm="") if not line.startswith("@@")][2:]
    return "\n".join([f"{name} differs at line {wanted.count(chr(10), 0, parting) + 1} (- expected, + got):", *lines])
