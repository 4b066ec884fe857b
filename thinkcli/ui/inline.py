"""Style one line of Markdown. HTML is never parsed, so a quoted tag stays as it was written."""

import re
from functools import cache
from typing import TYPE_CHECKING

from rich.text import Text

from thinkcli.ui.output import inert

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MARKUP = re.compile(r"[*_`~\[\\]")
_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}


def inline(source: str) -> Text:
    if not _MARKUP.search(source):
        return Text(source)
    text, opened = Text(), []
    for token in _parser().parseInline(source)[0].children or []:
        if token.nesting > 0:
            opened.append((len(text), token))
        elif token.nesting < 0:
            start, opener = opened.pop()
            text.stylize(_STYLES[opener.type.removesuffix("_open")], start)
            if (address := opener.attrs.get("href")) and address != text.plain[start:]:
                text.append(inert(f" ({address})"), "dim")
        else:
            text.append(token.content, "cyan" if token.type == "code_inline" else None)
    return text


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero").enable(["backticks", "emphasis", "escape", "link", "strikethrough"])
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    return parser
