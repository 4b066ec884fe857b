"""A fixture's TOML file. Writing to one changes only the keys given, and keeps the user's notes and comments."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, to_builtins

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import TagMode, Wire
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import FinishReason, ToolCall
from thinkcli.core.model.reply import Reply
from thinkcli.core.reply.options import OfferedTool, SplitOptions
from thinkcli.core.validate import convert
from thinkcli.store import files

FORMAT = 1


class _Table(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of the TOML file. Unknown keys are errors, and defaults are not written."""


class ExpectedCall(_Table, frozen=True):
    """A tool call that the reply should hold."""

    name: str
    arguments: str
    """JSON text, since TOML has no null."""

    @classmethod
    def of(cls, call: ToolCall) -> "ExpectedCall":
        if call.arguments is None:
            return cls(call.name, call.raw_arguments)
        return cls(call.name, jsontext.dumps(call.arguments))


class ExpectedTool(_Table, frozen=True):
    """A tool that the request offered. The splitter needs it to recover a call that was written as text."""

    name: str
    parameters: str = "{}"
    """The JSON schema, as text."""
    sent_as: str | None = None
    """The name that the provider was given, if that differs."""


class ExpectedSplit(_Table, frozen=True):
    """The reply that a fixture's body should split into. A key that is left out is not checked."""

    reasoning: str | None = None
    answer: str | None = None
    finish: FinishReason | None = None
    error: str | None = None
    sources: list[str] | None = None
    notices: list[str] | None = None
    usage: dict[str, int] | None = None
    tool_calls: list[ExpectedCall] | None = None

    @classmethod
    def of(cls, reply: Reply) -> "ExpectedSplit":
        """Make the expectations that `reply` meets exactly."""
        return cls(
            reasoning=reply.reasoning,
            answer=reply.answer,
            finish=reply.finish,
            error=reply.error,
            sources=list(reply.sources),
            notices=sorted({notice.code for notice in reply.notices if notice.level in ("repair", "fault")}),
            usage={name: count for name, count in to_builtins(reply.usage).items() if name.endswith("_tokens")},
            tool_calls=[ExpectedCall.of(call) for call in reply.tool_calls],
        )


class ExpectedRequest(_Table, frozen=True):
    """A request to translate, and the URL, fields and notices that its translation should have."""

    models: list[str] = []
    wire: Wire | None = None
    intent: Intent | None = None
    given: Json = {}
    """Fields of the Chat Completions request to translate."""
    followup: bool = False
    """Translate the request that follows this fixture's reply, with a result for each tool call."""
    url: str | None = None
    has: Json = {}
    """Fields that the translated body must have, with these values."""
    lacks: list[str] = []
    """Paths that the translated body must not have."""
    notices: list[str] | None = None


class Expectations(_Table, frozen=True):
    """A fixture's whole TOML file: where its body came from, how to split it, and what to expect."""

    format: int
    origin: Literal["recorded", "written", "unknown"]
    note: str = ""
    provider: str | None = None
    models: list[str] = []
    wire: Wire | None = None
    status: int | None = None
    tags: TagMode = "auto"
    stop_sequences: bool = False
    max_tokens: int | None = None
    literal_markers: tuple[str, ...] = ()
    tools: list[ExpectedTool] = []
    intent: Intent = Intent()
    split: ExpectedSplit | None = None
    requests: list[ExpectedRequest] = []

    def options(self) -> SplitOptions:
        """Build the options with which the fixture's body is split."""
        offered = {}
        for tool in self.tools:
            parameters = files.parse_json(tool.parameters, f"The fixture's schema for {tool.name}")
            offered[tool.sent_as or tool.name] = OfferedTool(tool.name, jsontext.as_object(parameters))
        return SplitOptions(
            tags=self.tags,
            thinking_off=self.intent.mode == "off",
            stop_sequences=self.stop_sequences,
            max_tokens=self.max_tokens,
            tools=offered,
            literal_markers=self.literal_markers,
        )


def read_expectations(path: Path) -> Expectations | None:
    """Read a fixture's TOML file, or return None if there is none."""
    if not path.exists():
        return None
    if not path.is_file():
        raise UsageError(f"{path} should be a fixture's TOML file, and is not a file.")
    data = files.read_toml(path)
    files.check_format(data.get("format"), FORMAT, path)
    return convert(data, Expectations, str(path))


def write_expectations(path: Path, expects: Expectations, earlier: Path | None) -> None:
    """Write `expects`, keeping the comments and layout of the file `earlier`, if there is one."""
    import tomli_w

    data = _as_data(expects)
    multiline = "\\r" not in jsontext.dumps(data)  # a multi-line TOML string cannot keep a carriage return
    text = tomli_w.dumps(data, multiline_strings=multiline)
    if earlier and earlier.exists():
        import tomlkit

        document = tomlkit.parse(files.read_text(earlier))
        before = _as_data(read_expectations(earlier))
        _apply_changes(document, before, data, tomlkit.parse(text))
        text = tomlkit.dumps(document)
    files.write(path, text)


def _as_data(expects: Expectations | None) -> Any:
    return jsontext.loads(jsontext.dumps(expects))


def _apply_changes(table: Any, before: Json, after: Json, formatted: Any) -> None:
    """Edit a tomlkit `table` that holds `before` so that it holds `after`, touching only the keys that differ.

    `formatted` is `after` as a tomlkit table. New strings are taken from it, since it has long ones on several lines.
    """
    for key in before.keys() - after.keys():
        del table[key]
    for key, value in after.items():
        if key == "split" and key in before:
            _apply_changes(table[key], before[key], value, formatted[key])
        elif before.get(key) != value:
            comment = _comment_on(table.get(key))
            is_new_string = isinstance(value, str) and key not in table
            table[key] = formatted[key] if is_new_string else value
            if comment and not isinstance(value, dict):
                table[key].comment(comment)


def _comment_on(item: Any) -> str:
    """Return the comment at the end of a tomlkit item's line, if it has one."""
    trivia = getattr(item, "trivia", None)
    return getattr(trivia, "comment", "")
