"""Highlight code a few lines at a time."""

from contextlib import suppress

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String, is_token_subtype
from pygments.util import ClassNotFound
from rich.syntax import ANSI_DARK, ANSISyntaxTheme
from rich.text import Text

_THEME = ANSISyntaxTheme(ANSI_DARK)
_MAX_CONTEXT = 60
_LONGEST_LINE = 1000  # some lexers take quadratic time over one line


class Highlighter:
    def __init__(self, language: str) -> None:
        self._lexer: Lexer | None = None
        with suppress(ClassNotFound):
            self._lexer = get_lexer_by_name(language, stripnl=False)
        self._context: list[str] = []  # the lines since a string or comment that is still open began

    def lines(self, new: list[str], finished: bool = True) -> list[Text]:
        if self._lexer is None or not new or max(map(len, new)) > _LONGEST_LINE:
            return [Text(line) for line in new]
        source, rows, clean = [*self._context, *new], [Text()], 0
        for kind, value in self._lexer.get_tokens("\n".join(source) + "\n"):
            for number, piece in enumerate(value.split("\n")):
                if number:
                    clean = (
                        clean
                        if is_token_subtype(kind, String) or is_token_subtype(kind, Comment.Multiline)
                        else len(rows)
                    )
                    rows.append(Text())
                rows[-1].append(piece, None if piece.isspace() else _THEME.get_style_for_token(kind))
        rows = rows[len(self._context) : len(source)]
        if finished:
            self._context = source[clean:] if len(source) - clean <= _MAX_CONTEXT else []
        return rows if [row.plain for row in rows] == new else [Text(line) for line in new]
