"""Style one line of Markdown. HTML is never parsed, and mathematics is never taken for markup."""

import re
from collections import deque
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from thinkcli.ui.markdown.spans import Row, text_of, with_style
from thinkcli.ui.markdown.wrap import WIDE
from thinkcli.ui.mathematics.delimiters import FORMULA, replace_formulas
from thinkcli.ui.plain.output import inert

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_MARKUP = re.compile(r"[*`~\[\\]|(?<![A-Za-z0-9])_")
_LONE_MARK = re.compile(r"[^*_`~\[\\]*(?:\*+|`+|~+|\[)[^*_`~\[\\]*")  # nothing closes it, so it is text
# Bold words and code spans that can be read in only one way. Most lines hold no other markup, and need no parser.
_PLAIN_SPAN = re.compile(
    r"(?<![^\s(])\*\*(?P<bold>[^\s*_`~\[\]\\$](?:[^*_`~\[\]\\$]*[^\s*_`~\[\]\\$])?)\*\*(?=$|[\s.,:;!?)])"
    r"|(?<!`)`(?P<code>[^\s`$](?:[^`$\n]*[^\s`$])?)`(?!`)"
)
_STYLES = {"strong_open": "bold", "em_open": "italic", "s_open": "strike", "link_open": "underline"}
# Also a backslash that escapes no markup, as in \{ or a Windows path.
_VERBATIM = re.compile(rf"{FORMULA}|\\[^*_`~|#<>$]")
_OPERAND_END = re.compile(r"[A-Za-z0-9)\]}]")
_PAD = "\ufffe"  # counts as a letter, and `inert` has removed it from every reply
_FORMULA_MARK = "\uffff"  # likewise


@lru_cache(maxsize=256)  # the unfinished line is laid out again for each frame; the rows are never changed
def inline(source: str) -> Row:
    """Turn one line of Markdown into styled spans, with its formulas in Unicode."""
    formulas: deque[str] = deque()

    def set_aside(formula: str) -> str:
        formulas.append(formula)
        return _FORMULA_MARK

    row = _styled(replace_formulas(source, set_aside))
    if not formulas:
        return row
    return [(re.sub(_FORMULA_MARK, lambda _: formulas.popleft(), text), style) for text, style in row]


def _styled(source: str) -> Row:
    if not _MARKUP.search(source):
        return [(source, "")]
    pieces = _PLAIN_SPAN.split(source)
    *between, last = pieces[::3]
    if not any(map(_MARKUP.search, between)) and (not _MARKUP.search(last) or _LONE_MARK.fullmatch(last)):
        return [(text, ("", "bold", "cyan")[at % 3]) for at, text in enumerate(pieces) if text]
    if source.isascii():
        return _parsed(source)
    return [(text.replace(_PAD, ""), style) for text, style in _parsed(_padded(source))]


def _padded(source: str) -> str:
    """Pad emphasis marks next to Chinese, which lacks the spaces that CommonMark wants after punctuation."""

    def pad(found: re.Match[str]) -> str:
        before = source[max(found.start() - 1, 0) : found.start()].strip().strip("\\")
        after = source[found.end() : found.end() + 1].strip()
        if not re.search(f"[{WIDE}\uac00-\ud7af“”‘’…]", before + after):
            return found[0]
        return f"{_PAD if before else ''}{found[0]}{_PAD if after else ''}"

    return re.sub(r"\*{2,}|~~", pad, source)


def _parsed(source: str) -> Row:
    row: Row = []
    opened: list[tuple[int, Token, bool]] = []
    before = ""
    for token in _parser().parseInline(source)[0].children or []:
        if token.nesting > 0:
            # 2*3*4, a[i](x) and __init__ are valid Markdown, and seldom meant as such.
            opened.append((len(row), token, token.markup == "__" or bool(_OPERAND_END.match(before))))
        elif token.nesting < 0:
            start, opener, literal = opened.pop()
            row[start:] = _enclosed(row[start:], opener, literal)
            before = ""
        elif token.type == "code_inline":
            row.append((token.content, "cyan"))
            before = ""
        elif token.content:
            row.append((token.content, ""))
            before = token.content[-1]
    return row


def _enclosed(content: Row, opener: "Token", literal: bool) -> Row:
    address = inert(str(opener.attrs.get("href", "")).replace(_PAD, ""))
    if literal:
        return [(opener.markup or "[", ""), *content, (opener.markup or f"]({address})", "")]
    row = with_style(content, _STYLES[opener.type])
    if address and address != text_of(content):
        row.append((f" ({address})", "dim"))
    return row


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero").enable(["backticks", "emphasis", "escape", "link", "strikethrough"])
    parser.inline.ruler.before("escape", "verbatim", _verbatim)
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    return parser


def _verbatim(state: "StateInline", silent: bool) -> bool:
    found = _VERBATIM.match(state.src, state.pos, state.posMax)
    if found:
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)
