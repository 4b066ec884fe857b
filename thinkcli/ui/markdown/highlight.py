"""Highlight code a few lines at a time."""

from contextlib import suppress
from functools import cache
from typing import Any

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, is_token_subtype
from pygments.util import ClassNotFound

from thinkcli.ui.markdown.spans import Row, text_of

# Mid-tones from the fixed palette, which have a contrast of over 3.5 on both black and white.
_KEYWORD = "medium_orchid"
_BUILTIN = "turquoise4"
_DEFINITION = "deep_sky_blue3"
_STRING = "chartreuse4"
_NUMBER = "dark_orange3"
_COMMENT = "grey50"
_THEME = {
    Keyword: _KEYWORD,
    Operator.Word: _KEYWORD,
    Name.Tag: _KEYWORD,
    Keyword.Type: _BUILTIN,
    Name.Builtin: _BUILTIN,
    Name.Exception: _BUILTIN,
    Name.Attribute: _BUILTIN,
    Name.Function: _DEFINITION,
    Name.Class: _DEFINITION,
    Name.Decorator: _DEFINITION,
    Comment.Preproc: _DEFINITION,
    String: _STRING,
    Number: _NUMBER,
    Comment: _COMMENT,
    Generic.Inserted: "green",
    Generic.Deleted: "red",
    Generic.Heading: "bold",
    Generic.Subheading: "bold",
}
_MAX_CONTEXT = 60
_LONGEST_LINE = 1000  # some lexers take quadratic time over one line


class Highlighter:
    """Highlights one code block, and tracks strings and comments that span lines."""

    def __init__(self, language: str) -> None:
        self._lexer = _lexer(language.lower())
        self._context: list[str] = []  # the lines since a string or comment that is still open began

    def lines(self, new: list[str], finished: bool = True) -> list[Row]:
        """Style the next lines. Unless they are `finished`, they are a preview and will be given again."""
        plain = [[(line, "")] for line in new]
        if self._lexer is None or not new or max(map(len, new)) > _LONGEST_LINE:
            return plain
        source = [*self._context, *new]
        rows, closed = _highlighted(self._lexer, source)
        rows = rows[len(self._context) : len(source)]
        if finished:
            self._context = source[closed:] if len(source) - closed <= _MAX_CONTEXT else []
        return rows if list(map(text_of, rows)) == new else plain


def _highlighted(lexer: Lexer, lines: list[str]) -> tuple[list[Row], int]:
    """The rows, and how many of them come before a string or comment that is still open."""
    rows: list[Row] = [[]]
    closed = 0
    for kind, value in lexer.get_tokens("\n".join(lines) + "\n"):
        style = "" if value.isspace() else _style(kind)
        if "\n" not in value:
            rows[-1].append((value, style))
            continue
        first, *others = value.split("\n")
        rows[-1].append((first, style))
        rows += [[(piece, style)] for piece in others]
        if not (is_token_subtype(kind, String) or is_token_subtype(kind, Comment.Multiline)):
            closed = len(rows) - 1
    return rows, closed


@cache
def _style(kind: Any) -> str:
    return _THEME.get(kind) or (_style(kind.parent) if kind.parent else "")


@cache
def _lexer(language: str) -> Lexer | None:
    with suppress(ClassNotFound):
        return get_lexer_by_name(language, stripnl=False) if language else None
    return None
