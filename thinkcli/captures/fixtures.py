"""A fixture: a raw response body, and beside it a TOML file that says where it came from and what to expect."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct, to_builtins

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import TagMode, Wire
from thinkcli.core.model.events import Reply
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import FinishReason
from thinkcli.core.reply.assembly import SplitOptions
from thinkcli.core.validate import convert
from thinkcli.store import files

FORMAT = 1
BODY_SUFFIXES = (".sse", ".json", ".ndjson", ".jsonl", ".txt")
_NOT_BODIES = (".request.json", ".expected.json")


class _Table(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class ExpectedCall(_Table, frozen=True):
    name: str
    arguments: str
    """JSON text, since TOML has no null."""


class ExpectedSplit(_Table, frozen=True):
    """A key that is left out is not checked."""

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
        return cls(
            reasoning=reply.reasoning,
            answer=reply.answer,
            finish=reply.finish,
            error=reply.error,
            sources=list(reply.sources),
            notices=sorted({notice.code for notice in reply.notices if notice.level in ("repair", "fault")}),
            usage={name: count for name, count in to_builtins(reply.usage).items() if count is not None},
            tool_calls=[
                ExpectedCall(
                    call.name, call.raw_arguments if call.arguments is None else jsontext.dumps(call.arguments)
                )
                for call in reply.tool_calls
            ],
        )


class ExpectedRequest(_Table, frozen=True):
    models: list[str] = []
    wire: Wire | None = None
    intent: Intent | None = None
    given: Json = {}
    """Fields of the OpenAI-style request to translate."""
    followup: bool = False
    """Translate the turn after this fixture's reply, with a result for each tool call."""
    url: str | None = None
    has: Json = {}
    lacks: list[str] = []
    notices: list[str] | None = None


class Expectations(_Table, frozen=True):
    format: int
    origin: Literal["recorded", "written", "unknown"]
    note: str = ""
    provider: str | None = None
    models: list[str] = []
    wire: Wire | None = None
    status: int | None = None
    tags: TagMode = "auto"
    stop_sequences: bool = False
    intent: Intent = Intent()
    split: ExpectedSplit | None = None
    requests: list[ExpectedRequest] = []

    def options(self, hold: bool = True) -> SplitOptions:
        off = self.intent.mode == "off"
        return SplitOptions(tags=self.tags, hold=hold, thinking_off=off, stop_sequences=self.stop_sequences)


class Fixture(Struct, frozen=True):
    name: str
    body: Path | None
    """None for a TOML file that only expects requests."""
    expects: Expectations | None = None


def bundled_folder() -> Path:
    """Inside the package once installed; beside it in a checkout."""
    package = Path(__file__).parent.parent
    return inside if (inside := package / "bundled").is_dir() else package.parent / "fixtures"


def sidecar(body: Path) -> Path:
    return body.parent / f"{body.stem}.toml"


def resolve(reference: str) -> list[Fixture]:
    """The fixtures in a file, a folder, `-`, or the bundled fixture or folder of that name."""
    path, bundled = Path(reference), bundled_folder()
    if path == files.STDIN:
        return [Fixture(files.label(path), path)]
    with files.explained("read", path):
        if path.is_dir():
            found = [fixture for fixture in in_folder(path, prefix=path) if fixture.body]
        elif path.exists():
            body = next(_bodies_of(path), None) if path.suffix == ".toml" else path
            found = [_load(str(body), body, sidecar(body))] if body else []
        elif not path.is_absolute() and (body := next(_bodies_of(bundled / f"{path}.toml"), None)):
            found = [_load(reference, body, sidecar(body))]
        elif not path.is_absolute() and (bundled / path).is_dir():
            found = [fixture for fixture in in_folder(bundled / path, prefix=path) if fixture.body]
        else:
            hint = did_you_mean(reference, bundled_names())
            raise UsageError(f"There is no file, folder or bundled fixture '{reference}'.{hint}")
    if not found:
        raise UsageError(f"{reference} holds no saved response ({', '.join(BODY_SUFFIXES)}).")
    return found


def bundled_names() -> list[str]:
    folder = bundled_folder()
    bodies = (path for path in folder.rglob("*") if path.suffix in BODY_SUFFIXES)
    return sorted(path.relative_to(folder).with_suffix("").as_posix() for path in bodies)


def in_folder(folder: Path, prefix: Path = Path()) -> list[Fixture]:
    """Every fixture below `folder`, each named by its path from there."""
    found = sorted(path for path in folder.rglob("*") if not path.name.startswith(".") and path.is_file())
    described = {path for path in found if path.suffix == ".toml"}
    bodies = [
        path
        for path in found
        if path not in described
        and not path.name.endswith(_NOT_BODIES)
        and (path.suffix.lower() in BODY_SUFFIXES[:-1] or sidecar(path) in described)
    ]
    alone = sorted(described - set(map(sidecar, bodies)))
    pairs = [*((None, path) for path in alone), *((body, sidecar(body)) for body in bodies)]
    return [_load((prefix / toml.relative_to(folder)).with_suffix("").as_posix(), body, toml) for body, toml in pairs]


def read_expectations(path: Path) -> Expectations | None:
    if not path.exists():
        return None
    data = files.read_toml(path)
    files.check_format(data.get("format"), FORMAT, path)
    return convert(data, Expectations, str(path))


def write_expectations(body: Path, expects: Expectations) -> None:
    import tomli_w

    data = jsontext.loads(jsontext.dumps(expects))
    # A multi-line TOML string cannot keep a carriage return.
    text = tomli_w.dumps(data, multiline_strings="\\r" not in jsontext.dumps(data))
    files.write_atomically(sidecar(body), text)


def _bodies_of(toml: Path) -> Iterator[Path]:
    return (body for suffix in BODY_SUFFIXES if (body := toml.with_suffix(suffix)).exists())


def _load(name: str, body: Path | None, toml: Path) -> Fixture:
    expects = read_expectations(toml)
    if body is None and expects and expects.split:
        raise UsageError(f"{toml} expects a split, but there is no response beside it.")
    return Fixture(name, body, expects)
