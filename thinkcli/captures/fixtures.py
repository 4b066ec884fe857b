"""A fixture: a raw response body, and beside it a TOML file that says where it came from and what to expect."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from thinkcli.captures.expectations import Expectations, read_expectations
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.store import files

BODY_SUFFIXES = (".sse", ".json", ".ndjson", ".jsonl", ".txt")

_SUFFIXES_IN_A_FOLDER = (".sse", ".json", ".ndjson", ".jsonl", ".har", ".yaml", ".yml", ".gz")
_NOT_BODIES = (".request.json", ".expected.json")


class Fixture(Struct, frozen=True):
    name: str
    body: Path | None
    """None for a TOML file that only expects requests."""
    expects: Expectations | None = None


def bundled_folder() -> Path:
    """Inside the package once installed; beside it in a checkout."""
    package = Path(__file__).parent.parent
    installed = package / "bundled"
    return installed if installed.is_dir() else package.parent / "fixtures"


def bundled_names() -> list[str]:
    folder = bundled_folder()
    bodies = [path for path in folder.rglob("*") if path.suffix in BODY_SUFFIXES]
    return sorted(path.relative_to(folder).with_suffix("").as_posix() for path in bodies)


def sidecar(body: Path) -> Path:
    """`reply.toml`, or `reply.sse.toml` if there is one."""
    own = body.with_name(f"{body.name}.toml")
    return own if own.exists() else body.with_suffix(".toml")


def sidecar_to_write(body: Path) -> Path:
    """Where `reply.sse` and `reply.json` lie side by side, a change to one must not reach the other."""
    shared = body.with_suffix(".toml")
    if any(other != body and sidecar(other) == shared for other in _bodies_of(shared)):
        return body.with_name(f"{body.name}.toml")
    return sidecar(body)


def resolve(reference: str) -> list[Fixture]:
    """The fixtures in a file, a folder, `-`, or the bundled fixture or folder of that name."""
    path = Path(reference)
    if path == files.STDIN:
        return [Fixture(files.label(path), path)]
    with files.explained("read", path):
        found = [fixture for fixture in _named_by(path, reference) if fixture.body]
    if not found:
        raise UsageError(f"{reference} holds no saved response ({', '.join(_SUFFIXES_IN_A_FOLDER)}).")
    return found


def in_folder(folder: Path, prefix: Path = Path()) -> list[Fixture]:
    """Every fixture below `folder`, each named by its path from there."""
    found = sorted(path for path in folder.rglob("*") if not path.name.startswith(".") and path.is_file())
    tomls = {path for path in found if path.suffix == ".toml"}
    bodies = [
        path
        for path in found
        if path not in tomls
        and not path.name.endswith(_NOT_BODIES)
        and (path.suffix.lower() in _SUFFIXES_IN_A_FOLDER or sidecar(path) in tomls)
    ]
    alone = sorted(tomls - {toml for body in bodies for toml in (sidecar(body), body.with_suffix(".toml"))})
    pairs = [*((None, toml) for toml in alone), *((body, sidecar(body)) for body in bodies)]
    return [_load((prefix / toml.relative_to(folder)).with_suffix("").as_posix(), body, toml) for body, toml in pairs]


def _named_by(path: Path, reference: str) -> list[Fixture]:
    if path.is_dir():
        return in_folder(path, prefix=path)
    if path.exists():
        bodies = list(_bodies_of(path)) if path.suffix == ".toml" else [path]
        return [_load(str(body), body, sidecar(body)) for body in bodies[:1]]
    if not path.is_absolute():
        bundled = bundled_folder() / path
        for body in _bodies_of(Path(f"{bundled}.toml")):
            return [_load(reference, body, sidecar(body))]
        if bundled.is_dir():
            return in_folder(bundled, prefix=path)
    raise UsageError(
        f"There is no file, folder or bundled fixture '{reference}'.{did_you_mean(reference, bundled_names())}"
    )


def _bodies_of(toml: Path) -> Iterator[Path]:
    candidates = [toml.with_suffix(""), *(toml.with_suffix(suffix) for suffix in BODY_SUFFIXES)]
    return (body for body in candidates if body.suffix in BODY_SUFFIXES and body.is_file())


def _load(name: str, body: Path | None, toml: Path) -> Fixture:
    expects = read_expectations(toml)
    if body is None and expects and expects.split:
        raise UsageError(f"{toml} expects a split, but there is no response beside it.")
    return Fixture(name, body, expects)
