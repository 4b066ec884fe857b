"""Style one line of Markdown. HTML is never parsed, and mathematics is never taken for markup."""

import re
from functools import cache
from typing import TYPE_CHECKING

from rich.text import Text

from thinkcli.ui.plain.output import inert

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline

_MARKUP = re.compile(r"[*_`~\[\\]")
_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
# TeX between its delimiters, and a backslash that escapes no markup, as in \{ or a Windows path.
_VERBATIM = re.compile(r"\\\(.*?\\\)|\\\[.*?\\\]|\$\$.+?\$\$|\$(?!\s)[^$`]+(?<!\s)\$(?![A-Za-z0-9])|\\[^*_`~|#<>$]")
_OPERAND_END = re.compile(r"[A-Za-z0-9)\]}]")


def inline(source: str) -> Text:
    if not _MARKUP.search(source):
        return Text(source)
    text, opened, before = Text(), [], ""
    for token in _parser().parseInline(source)[0].children or []:
        if token.nesting > 0:
            # 2*3*4, a[i](x) and __init__ are valid Markdown, and seldom meant as such.
            literal = token.markup == "__" or bool(_OPERAND_END.match(before))
            opened.append((len(text), token, literal))
            if literal:
                text.append(token.markup or "[")
        elif token.nesting < 0:
            (start, opener, literal), before = opened.pop(), ""
            address = inert(str(opener.attrs.get("href", "")))
            if literal:
                text.append(opener.markup or f"]({address})")
            else:
                text.stylize(_STYLES[opener.type.removesuffix("_open")], start)
                if address and address != text.plain[start:]:
                    text.append(f" ({address})", "dim")
        elif token.type == "code_inline":
            text.append(token.content, "cyan")
            before = ""
        else:
            text.append(token.content)
            before = token.content[-1:] or before
    return text


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero").enable(["backticks", "emphasis", "escape", "link", "strikethrough"])
    parser.inline.ruler.before("escape", "verbatim", _verbatim)
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    return parser


def _verbatim(state: "StateInline", silent: bool) -> bool:
    if found := _VERBATIM.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)
