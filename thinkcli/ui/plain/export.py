"""A stored conversation as Markdown or JSON."""

from collections.abc import Iterator

from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Document, Image, Message, Part, Reasoning, Text, ToolCall, ToolResult
from thinkcli.core.model.usage import total_usage
from thinkcli.store import database
from thinkcli.store.sessions import Session, Summary
from thinkcli.ui.plain.safe_markdown import contained, fenced, literal


def as_json(summary: Summary, session: Session) -> Json:
    paid_for = [*session.messages, *session.replaced_messages]
    return {
        "format": database.FORMAT,
        **summary._asdict(),
        "setup": session.setup.shown() if session.setup else {},
        "usage": total_usage(message.usage for message in paid_for if message.usage),
        "messages": session.messages,
        "attempts": session.attempts,
    }


def as_markdown(summary: Summary, session: Session) -> str:
    blocks = [f"# {literal(summary.name or summary.title)}"]
    if session.setup and session.setup.system:
        blocks += ["## System", contained(session.setup.system)]
    for message in session.messages:
        blocks += _blocks(message)
    return "\n\n".join(block for block in blocks if block)


def _blocks(message: Message) -> Iterator[str]:
    heading = "Summary" if message.summarises else message.role.title()
    if message.origin:
        heading += f" ({literal(message.origin.provider)}:{literal(message.origin.model)})"
    yield f"## {heading}"
    yield from map(_part, message.parts)
    if message.finish not in (None, "stop", "tool_calls"):
        yield f"*(incomplete: {message.finish})*"


def _part(part: Part) -> str:
    if isinstance(part, Text):
        return contained(part.text)
    if isinstance(part, Reasoning):
        text = part.text.strip()
        return f"<details><summary>Reasoning</summary>\n\n{fenced(text)}\n\n</details>" if text else ""
    if isinstance(part, ToolCall):
        return fenced(f"{part.name} {part.raw_arguments}")
    if isinstance(part, ToolResult):
        return fenced(part.text)
    if isinstance(part, Image):
        return "*(an image)*"
    if isinstance(part, Document):
        return "*(a PDF)*"
    return f"*({literal(part.name)})*"
