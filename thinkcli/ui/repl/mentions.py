"""Find and complete the files that a message names as `@path` or `@"a path with spaces"`."""

import glob
import os
import re
from collections.abc import Iterator

from prompt_toolkit.completion import CompleteEvent, Completion, PathCompleter
from prompt_toolkit.document import Document

# In an e-mail address or in inline code, one of these characters comes before the @.
_AT_SIGN = r"(?<![A-Za-z0-9_.+`@/\\-])@"
_MENTION = _AT_SIGN + r'(?:"([^"\n]+)"|([^\s"，。；：！？、）]+))'
_UNFINISHED_MENTION = _AT_SIGN + r'("[^"\n]*|[^\s"]*)\Z'
_SENTENCE_PUNCTUATION = ".,;:!?)'"


def mentioned_names(text: str) -> list[str]:
    """List the names that follow an @ and have a letter or a digit. This does not look at the disk."""
    names = [quoted or bare.rstrip(_SENTENCE_PUNCTUATION) for quoted, bare in re.findall(_MENTION, text)]
    return [name for name in names if any(map(str.isalnum, name)) and "\0" not in name]


def mentioned_paths(text: str) -> list[str]:
    """List the paths and patterns that follow an @ and match something on disk."""
    return [name for name in mentioned_names(text) if _exists(name)]


def is_one_file(name: str) -> bool:
    """Whether a name is that of a file, and not a folder or a pattern."""
    return os.path.isfile(os.path.expanduser(name))  # noqa: PTH111, PTH113 (Path raises for odd names)


def completions(text_before_cursor: str, event: CompleteEvent) -> Iterator[Completion]:
    """Complete the path that is being typed after an @, and quote it if it has a space."""
    mention = re.search(_UNFINISHED_MENTION, text_before_cursor)
    if not mention or "\0" in mention[1]:
        return
    typed = mention[1].removeprefix('"')
    for completion in PathCompleter(expanduser=True).get_completions(Document(typed), event):
        is_folder = completion.display_text.endswith("/")
        path = typed + completion.text + ("/" if is_folder else "")
        if " " in path:
            path = f'"{path}' if is_folder else f'"{path}"'
        yield Completion(path, -len(mention[1]), display=completion.display)


def _exists(name: str) -> bool:
    path = os.path.expanduser(name)  # noqa: PTH111 (Path raises for an unknown user)
    return os.path.lexists(path) or ("*" in path and any(glob.iglob(path, recursive=True)))  # noqa: PTH207
