"""Write the status lines: notices, tool calls and results, sources, and how a reply ended."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from thinkcli.core import jsontext
from thinkcli.core.model.events import Commentary, Event, Finish
from thinkcli.core.model.messages import Image, ToolCall, ToolResult
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Reply
from thinkcli.ui.plain.output import inert

_RESULT_EXCERPT = 300
_SHORT_ARGUMENTS = 120
_SHORT_VALUE = 40
_BAR = "  │ "
_PLAIN_TEXT = re.compile(r'[^\s,"]+( [^\s,"]+)*')
_CODES_SHOWN_WITH_CURE = ("length-in-reasoning", "reasoning-loop", "prompt-cut")


class StatusLine(NamedTuple):
    """A line of text, and the style to show it in."""

    text: str
    style: str


def status_lines(event: Event, whole_calls: bool = False, in_terminal: bool = False) -> Iterator[StatusLine]:
    """Yield the lines for an event, if it has any. A tool call's long arguments are shortened unless `whole_calls`.

    Results and errors are worded for a person if `in_terminal`, and otherwise keep the format that scripts read.
    """
    if isinstance(event, Notice) and not event.routine and event.level != "refusal":
        cure = f" {event.cure}" if event.code in _CODES_SHOWN_WITH_CURE else ""
        separator = "" if event.message.endswith("\n") else " "
        yield StatusLine(f"notice: {event.message}{cure}{separator}[{event.code}]", "yellow")
    elif isinstance(event, ToolCall):
        arguments = event.raw_arguments if whole_calls else _brief_arguments(event)
        yield StatusLine(f"→ {event.name} {arguments}".rstrip(), "bold")
    elif isinstance(event, ToolResult):
        text = " ".join(event.text[: _RESULT_EXCERPT * 2].split())
        ellipsis = "…" if len(text) > _RESULT_EXCERPT else ""
        label = f"{event.name or 'result'}: " if in_terminal else ""
        yield StatusLine(f"← {label}{text[:_RESULT_EXCERPT]}{ellipsis}".rstrip(), "red" if event.failed else "dim")
    elif isinstance(event, Commentary):
        yield StatusLine(event.text.strip(), "dim")
    elif isinstance(event, Finish):
        yield from _other_output(event.reply)
        yield from ending(event.reply, in_terminal)


def ending(reply: Reply, in_terminal: bool = False) -> Iterator[StatusLine]:
    """Yield the lines that say why a reply failed, was stopped or was refused. A terminal gets one cure and no code."""
    refusals = [notice for notice in reply.all_notices if notice.level == "refusal"]
    one_cure = in_terminal and bool(refusals)
    if reply.failure:
        lead = "Access refused; check the key. " if reply.failure.cause == "key" and not one_cure else ""
        yield StatusLine(f"error: {lead}{reply.failure.message}", "red")
    elif reply.finish == "cancelled":
        yield StatusLine("Stopped.", "yellow")
    if one_cure:
        yield StatusLine(f"{refusals[0].message} {refusals[0].cure}", "yellow")
        return
    for notice in refusals:
        yield StatusLine(f"{notice.message} {notice.cure} [{notice.code}]", "yellow")


def fits_on_a_line(arguments: object) -> bool:
    return len(jsontext.dumps(arguments)) <= _SHORT_ARGUMENTS and not _has_line_break(arguments)


def laid_out(arguments: object, width: int = 0) -> str:
    """Lay out a tool call's arguments in full. A bar marks each row of a long value, so none can pass for ours."""
    lines: list[str] = []
    by_name = arguments if isinstance(arguments, dict) else {"input": arguments}
    for name, value in by_name.items():
        lines += _lines_of_argument(_label(name), value, width)
    return inert("\n".join(lines))


def _lines_of_argument(label: str, value: object, width: int) -> Iterator[str]:
    """Yield one argument's lines. A list or an object is taken apart if it holds text of several lines."""
    if isinstance(value, dict) and _has_line_break(value):
        for name, item in value.items():
            yield from _lines_of_argument(f"{label}.{_label(name)}", item, width)
    elif isinstance(value, list) and _has_line_break(value):
        for position, item in enumerate(value):
            yield from _lines_of_argument(f"{label}[{position}]", item, width)
    else:
        indent = None if fits_on_a_line(value) else 2
        text = value if isinstance(value, str) else jsontext.dumps(value, indent=indent)
        if fits_on_a_line(text):
            yield f"  {label}: {text}"
        else:
            yield f"  {label}:"
            yield from _barred_rows(text, width)


def _barred_rows(text: str, width: int) -> Iterator[str]:
    """Put a bar before each row. Long lines are cut here, since the terminal would wrap them without a bar."""
    from rich.cells import chop_cells

    room = width - len(_BAR)
    for line in inert(text).expandtabs(4).split("\n"):
        rows = chop_cells(line, room) if line and room > 1 else [line]
        for row in rows:
            yield _BAR + row


def _label(name: object) -> str:
    return str(name) if str(name).isidentifier() else jsontext.dumps(name)


def _has_line_break(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_line_break, value.values()))
    if isinstance(value, list):
        return any(map(_has_line_break, value))
    return isinstance(value, str) and "\n" in value


def _brief_arguments(call: ToolCall) -> str:
    """List a call's arguments by name. If they do not fit on a line, each long value is replaced by its size."""
    arguments = call.arguments
    if not isinstance(arguments, dict):
        return call.raw_arguments
    describe = _readable if fits_on_a_line(arguments) else _value_or_size
    shown = [f"{_readable(name)}: {describe(value)}" for name, value in arguments.items()]
    return f"({', '.join(shown)})" if shown else ""


def _readable(value: object) -> str:
    """Write plain text as it is. Other values are written as JSON, so that none can pass for a second argument."""
    if isinstance(value, str) and _PLAIN_TEXT.fullmatch(value):
        return value
    return jsontext.dumps(value)


def _value_or_size(value: object) -> str:
    size = len(value if isinstance(value, str) else jsontext.dumps(value))
    return _readable(value) if size <= _SHORT_VALUE and not _has_line_break(value) else f"{size:,} characters"


def _other_output(reply: Reply) -> Iterator[StatusLine]:
    """Yield the lines for a reply's citations, media and hosted tool calls."""
    if reply.citations:
        sources = [" ".join(filter(None, (citation.title, citation.url))) for citation in reply.citations]
        lines = [f"[{number}] {' '.join(source.split())}" for number, source in enumerate(sources, 1)]
        yield StatusLine("\n".join(["Sources:", *lines]), "dim")
    names = Counter("image" if isinstance(part, Image) else part.name for part in (*reply.media, *reply.hosted_tools))
    if names:
        held = ", ".join(name if times == 1 else f"{name} ×{times}" for name, times in names.items())
        yield StatusLine(f"The reply also held: {held}. --json and `sessions export --json` give it whole.", "dim")
