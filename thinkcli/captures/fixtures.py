"""A fixture: a raw response body, and beside it a TOML file that says where it came from and what to expect."""

import os
from pathlib import Path

from msgspec import Struct

from thinkcli.captures.expectations import Expectations, read_expectations
from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.store import files

BODY_SUFFIXES = (".sse", ".json", ".ndjson", ".jsonl", ".txt")
MAY_BE_CAPTURES = (".txt", ".log", ".curl", ".request.json")
"""The endings of files that are worth reading in a folder, for a command that can skip other content."""

_SUFFIXES_IN_A_FOLDER = (".sse", ".json", ".ndjson", ".jsonl", ".har", ".yaml", ".yml", ".gz")
_KEYS_OF_EXPECTATIONS = ("format", "origin", "split", "requests")
_NOT_BODIES = (".request.json", ".expected.json")


class Fixture(Struct, frozen=True):
    """A saved response and its expectations. Either of the two may be missing."""

    name: str
    body: Path | None
    """None for a TOML file that only expects requests."""
    expects: Expectations | None = None

    @property
    def may_be_anything(self) -> bool:
        """Whether neither expectations nor the file's name say that it holds a model's reply."""
        if self.expects or self.body is None:
            return False
        suffix = self.body.suffix.lower()
        return suffix not in (".sse", ".ndjson") and not (suffix == ".json" and self.body.stat().st_size == 0)


def bundled_folder() -> Path:
    """Find the fixtures that ship with thinkcli: inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    installed = package / "bundled"
    return installed if installed.is_dir() else package.parent / "fixtures"


def bundled_names() -> list[str]:
    """List the names by which `resolve` finds the bundled responses."""
    folder = bundled_folder()
    bodies = [path for path in folder.rglob("*") if path.suffix in BODY_SUFFIXES]
    return sorted(path.relative_to(folder).with_suffix("").as_posix() for path in bodies)


def sidecar(body: Path) -> Path:
    """Return the path of a body's TOML file: `reply.sse.toml` if that exists, and otherwise `reply.toml`."""
    own = body.with_name(f"{body.name}.toml")
    return own if own.exists() else body.with_suffix(".toml")


def sidecar_to_write(body: Path) -> Path:
    """Choose the TOML file to write a body's expectations to.

    If `reply.sse` and `reply.json` share `reply.toml`, the body gets a file of its own, so that the other is unchanged.
    """
    shared = body.with_suffix(".toml")
    if any(other != body and sidecar(other) == shared for other in _bodies_of(shared)):
        return body.with_name(f"{body.name}.toml")
    return sidecar(body)


def resolve(reference: str, also: tuple[str, ...] = ()) -> list[Fixture]:
    """Find the responses that a command-line argument names: a file, a folder, `-`, or a bundled fixture or folder."""
    path = Path(reference)
    if path == files.STDIN:
        return [Fixture(files.label(path), path)]
    with files.explained("read", path):
        found = [fixture for fixture in _named_by(path, reference, also) if fixture.body]
    if not found:
        raise UsageError(f"{reference} holds no saved response ({', '.join(_SUFFIXES_IN_A_FOLDER)}).")
    return found


def in_folder(folder: Path, prefix: Path = Path(), also: tuple[str, ...] = ()) -> list[Fixture]:
    """Load every fixture below `folder`, and `also` the files with those endings.

    Each is named by `prefix` and its path from `folder`.
    """
    found = _files_in(folder)
    tomls = {path for path in found if path.suffix == ".toml"}
    bodies = [path for path in found if _is_body(path, tomls, also)]
    tomls_without_body = set(tomls)
    for body in bodies:
        tomls_without_body -= {sidecar(body), body.with_suffix(".toml")}

    def name_of(toml: Path) -> str:
        return (prefix / toml.relative_to(folder)).with_suffix("").as_posix()

    fixtures = [_load(name_of(toml), None, toml) for toml in sorted(tomls_without_body) if _holds_expectations(toml)]
    for body in bodies:
        toml = sidecar(body)
        fixtures.append(_load(name_of(toml), body, toml))
    return fixtures


def passed_over(reference: str) -> list[str]:
    """List the files that `resolve` leaves out of a folder because of their names."""
    found = _files_in(Path(reference)) if Path(reference).is_dir() else []
    tomls = {path for path in found if path.suffix == ".toml"}
    others = [path for path in found if not _is_body(path, tomls, MAY_BE_CAPTURES)]
    return [str(path) for path in others if path not in tomls or not _holds_expectations(path)]


def _files_in(folder: Path) -> list[Path]:
    """List the files below a folder, apart from hidden ones and those in hidden folders."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.is_file())


def _holds_expectations(toml: Path) -> bool:
    """Tell a fixture's TOML file from another, such as `pyproject.toml`. A misspelt key counts."""
    return any(did_you_mean(key, _KEYS_OF_EXPECTATIONS) for key in files.read_toml(toml))


def _is_body(path: Path, tomls: set[Path], also: tuple[str, ...]) -> bool:
    """Whether a file in a folder is a saved response: it has a usual suffix, or one of `tomls` describes it."""
    if path.name.lower().endswith(also):
        return True
    if path in tomls or path.name.endswith(_NOT_BODIES):
        return False
    return path.suffix.lower() in _SUFFIXES_IN_A_FOLDER or sidecar(path) in tomls


def _named_by(path: Path, reference: str, also: tuple[str, ...]) -> list[Fixture]:
    """Look for `reference` among the user's files first, and then among the bundled fixtures."""
    if path.is_dir():
        return in_folder(path, prefix=path, also=also)
    if path.exists():
        bodies = _bodies_of(path) if path.suffix == ".toml" else [path]
        if not bodies:
            return []
        return [_load(str(bodies[0]), bodies[0], sidecar(bodies[0]))]
    if not path.is_absolute():
        bundled = bundled_folder() / path
        bodies = _bodies_of(Path(f"{bundled}.toml"))
        if bodies:
            return [_load(reference, bodies[0], sidecar(bodies[0]))]
        if bundled.is_dir():
            return in_folder(bundled, prefix=path)
    raise UsageError(
        f"There is no file, folder or bundled fixture '{reference}'.{did_you_mean(reference, bundled_names())}"
    )


def _bodies_of(toml: Path) -> list[Path]:
    """List the existing bodies that a TOML file of this name could describe."""
    candidates = [toml.with_suffix(""), *(toml.with_suffix(suffix) for suffix in BODY_SUFFIXES)]
    return [body for body in candidates if body.suffix in BODY_SUFFIXES and body.is_file()]


def _load(name: str, body: Path | None, toml: Path) -> Fixture:
    expects = read_expectations(toml)
    if body is None and expects and expects.split:
        raise UsageError(f"{toml} expects a split, but there is no response beside it.")
    return Fixture(name, body, expects)
