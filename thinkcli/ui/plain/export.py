"""A stored conversation as Markdown or JSON."""

import re
from collections.abc import Iterator
from html import escape

from markdown_it import MarkdownIt
from msgspec import to_builtins

from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Image, Message, Reasoning, Text, ToolCall, ToolResult
from thinkcli.core.secrets import mask_url
from thinkcli.store.sessions import SCHEMA_VERSION, Session, Summary

_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline")
_SPAN_OR_TAG = re.compile(r"\\.|(?P<ticks>`+)(?!`)(?:.*?(?<!`)(?P=ticks)(?!`))?|(?P<tag><(?=[A-Za-z/!?]))", re.DOTALL)


def as_json(summary: Summary, session: Session) -> Json:
    setup = to_builtins(session.setup) or {}
    if "base_url" in setup:
        setup["base_url"] = mask_url(setup["base_url"])
    return {"format": SCHEMA_VERSION, **summary._asdict(), "setup": setup, "messages": session.messages}


def as_markdown(summary: Summary, session: Session) -> str:
    blocks = [f"# {escape(summary.name or summary.title, quote=False)}"]
    if session.setup and session.setup.system:
        blocks += ["## System", _contained(session.setup.system)]
    return "\n\n".join(blocks + [block for message in session.messages for block in _blocks(message)])


def _blocks(message: Message) -> Iterator[str]:
    yield f"## {message.role.title()}" + (
        f" ({message.origin.provider}:{message.origin.model})" if message.origin else ""
    )
    for part in message.parts:
        if isinstance(part, Text) and part.text:
            yield _contained(part.text)
        elif isinstance(part, Reasoning) and part.text.strip():
            yield f"<details><summary>Reasoning</summary>\n\n{_fenced(part.text.strip())}\n\n</details>"
        elif isinstance(part, ToolCall):
            yield _fenced(f"{part.name} {part.raw_arguments}")
        elif isinstance(part, ToolResult):
            yield _fenced(part.text)
        elif isinstance(part, Image):
            yield "*(an image)*"
    if message.finish not in (None, "stop", "tool_calls"):
        yield f"*(incomplete: {message.finish})*"


def _contained(text: str) -> str:
    """Markdown whose tags show as text, and that leaves no fence open to swallow the next message."""
    lines = re.split(r"\r\n?|\n", text.strip())
    *tokens, last = _BLOCKS.parse("\n".join([*lines, "", "---"]))  # an open fence takes in the rule
    for start, end in (token.map for token in tokens if token.type == "inline" and token.map):
        prose = _SPAN_OR_TAG.sub(lambda found: "\\<" if found["tag"] else found[0], "\n".join(lines[start:end]))
        lines[start:end] = prose.split("\n")
    return "\n".join(lines + [last.markup] * (last.type == "fence"))


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
