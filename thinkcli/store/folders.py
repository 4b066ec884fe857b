"""Find the files in a folder or a glob that are worth attaching, and note the ones that are skipped."""

import glob
import os
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path

from pathspec import GitIgnoreSpec

from thinkcli.store import files

_SECRET_NAMES = (
    *("*.env", "*.pem", "*.key", "*.p12", "*.pfx", "*.tfvars", "*.tfstate", "keys.toml"),
    *("*.env.*", "*.tfvars.*", "*.tfstate.*", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
    *("credentials", "credentials.json", "secrets.*", "client_secret*", "*service[-_]account*.json"),
)


class Sweep:
    """The search of one folder or glob. Only what lies below the folder that the user named can be skipped."""

    def __init__(self, name: str, skipped: dict[Path, str]) -> None:
        """Each file or folder that is left out is added to `skipped`, with the reason."""
        self._pattern = None if Path(name).is_dir() else name
        self._base = Path(*takewhile(_is_literal, Path(name).parts)) if self._pattern else Path(name)
        self._skipped = skipped
        self._rules: dict[Path, GitIgnoreSpec] = {}
        self._real_base = self._base.resolve()
        self._top = _repository_of(self._real_base)
        if self._is_ignored(self._real_base):  # the user asked for an ignored folder by name
            self._top = self._real_base

    def files(self) -> Iterator[Path]:
        if self._pattern is None:
            yield from self._walk(self._base)
            return
        for match in sorted(glob.glob(self._pattern, recursive=True)):  # noqa: PTH207 (it may be absolute)
            path = Path(match)
            if path.is_file() and all(map(self._admits, self._steps_to(path))):
                yield path

    def _walk(self, folder: Path) -> Iterator[Path]:
        with files.explained("read", folder):
            entries = sorted(folder.iterdir())
        for path in filter(self._admits, entries):
            if path.is_dir():
                yield from self._walk(path)
            elif path.is_file():
                yield path

    def _steps_to(self, path: Path) -> list[Path]:
        """The folders between the base and a file, and then the file."""
        parts = path.relative_to(self._base).parts
        return [self._base.joinpath(*parts[:length]) for length in range(1, len(parts) + 1)]

    def _admits(self, path: Path) -> bool:
        if path.name.startswith("."):
            self._skipped[path] = "hidden"
        elif any(fnmatch(path.name.lower(), pattern) for pattern in _SECRET_NAMES):
            self._skipped[path] = "possibly secret"
        elif path.is_symlink():
            self._skipped[path] = "symbolic links"
        elif self._is_ignored(self._real_base / path.relative_to(self._base)):
            self._skipped[path] = "ignored by Git"
        else:
            return True
        return False

    def _is_ignored(self, path: Path) -> bool:
        """Ask each `.gitignore` above an absolute path. The nearest one that mentions it decides."""
        ending = "/" if path.is_dir() else ""
        for folder in path.parents:
            if not folder.is_relative_to(self._top):
                break
            if folder not in self._rules:
                self._rules[folder] = _read_gitignore(folder)
            ignored = self._rules[folder].check_file(path.relative_to(folder).as_posix() + ending).include
            if ignored is not None:
                return ignored
        return False


def _is_literal(part: str) -> bool:
    return glob.escape(part) == part


def _repository_of(folder: Path) -> Path:
    """The root of the Git repository that holds a folder. Outside one, the working folder if that holds it."""
    for candidate in (folder, *folder.parents):
        if os.path.lexists(candidate / ".git"):
            return candidate
    return Path.cwd() if folder.is_relative_to(Path.cwd()) else folder


def _read_gitignore(folder: Path) -> GitIgnoreSpec:
    """A folder's rules. At a repository's root, those of `info/exclude` come first, so `.gitignore` overrides them."""
    lines = _lines_of(_git_folder(folder) / "info" / "exclude") + _lines_of(folder / ".gitignore")
    return GitIgnoreSpec.from_lines(filter(_is_valid_rule, lines))


def _git_folder(root: Path) -> Path:
    """Where Git keeps a repository's data. In a worktree or a submodule, `.git` is a file that points there."""
    folder = root / ".git"
    pointer = _lines_of(folder)
    if pointer:
        folder = root / pointer[0].removeprefix("gitdir: ")
    shared = _lines_of(folder / "commondir")
    return folder / shared[0] if shared else folder


def _lines_of(path: Path) -> list[str]:
    if not os.path.isfile(path):  # noqa: PTH113 (Path raises for a folder that cannot be entered)
        return []
    return files.read_bytes(path).decode("utf-8-sig", "replace").splitlines()


def _is_valid_rule(line: str) -> bool:
    """Whether a line of a `.gitignore` can be parsed. Git passes over those that cannot."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
