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

_RESULT_EXCERPT = 300
_SHORT_ARGUMENTS = 120
_SHORT_VALUE = 40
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
    return len(jsontext.dumps(arguments)) <= _SHORT_ARGUMENTS


def laid_out(arguments: object) -> str:
    """Lay out a tool call's arguments in full. A bar marks each line of a long value, so none can pass for ours."""
    lines = []
    by_name = arguments if isinstance(arguments, dict) else {"input": arguments}
    for name, value in by_name.items():
        indent = None if fits_on_a_line(value) else 2
        text = value if isinstance(value, str) else jsontext.dumps(value, indent=indent)
        label = name if str(name).isidentifier() else jsontext.dumps(name)
        if "\n" in text or not fits_on_a_line(text):
            lines += [f"  {label}:", *(f"  │ {line}" for line in text.split("\n"))]
        else:
            lines.append(f"  {label}: {text}")
    return "\n".join(lines)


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
    return _readable(value) if size <= _SHORT_VALUE else f"{size:,} characters"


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
