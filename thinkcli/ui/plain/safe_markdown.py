"""Rewrite someone's Markdown so that it stays inside its message: no HTML, no image, and no heading like ours.

Renderers disagree on where a list, a table or a code span ends, so nothing here depends on that. Code blocks are
written anew at the margin, and everywhere else whatever could be markup of those kinds is escaped.
"""

import re
from itertools import groupby

from thinkcli.core.reply import code

_PUNCTUATION = r"[\\`*_\[\]<>!|#&~$]"
# The quotation marks, list markers and indentation that may come before a heading.
_CONTAINERS = r"(?:[ \t>]|[-*+](?=[ \t])|\d{1,9}[.)](?=[ \t]))*+"
_HEADING = re.compile(rf"({_CONTAINERS})(#{{1,6}})(?=[ \t]|$)(.*)")
_UNDERLINE = re.compile(r"([ \t>]*)([=-]+[ \t]*)")
_LIKE_OUR_HEADINGS = re.compile(r"\W*(user|assistant|system|tool|summary \(|summary\W*$)", re.IGNORECASE)
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s")
_INLINE = re.compile(
    r"(?P<escape>\\[^`])|(?P<link><(?:https?://|mailto:)[\w.~:/?#@$&'()*+,;=%-]+>)|\\?(?P<ticks>`+)"
    r"|(?P<markup><|!(?=\[)|~(?=~~))"
)
# A table's cell or a link's address can end inside what looks like a code span.
_CAN_BREAK_A_SPAN = re.compile(r"\||\]\(|\]:|://|www\.|@|\$")


def literal(text: str) -> str:
    """Put text on one line, and escape everything that could be markup."""
    return re.sub(_PUNCTUATION, r"\\\g<0>", " ".join(text.split()))


def fenced(text: str, language: str = "text") -> str:
    """Put text in a code block whose fence is longer than any run of backticks in it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def contained(text: str) -> str:
    """Rewrite a message's Markdown so that it cannot affect the document around it."""
    blocks: list[str] = []
    prose: list[str] = []
    lines = iter(re.split(r"\r\n?|\n", text.strip("\r\n")))
    for line in lines:
        opening = code.opening_fence(line)
        if not opening:
            prose.append(line)
            continue
        lead_in, fence, _ = opening.groups()
        blocks += _paragraphs(prose)
        prose = []
        inside = []
        for line_of_code in lines:
            if code.closes(fence, line_of_code):
                break
            inside.append(code.without_margin(line_of_code, lead_in))
        blocks.append(fenced("\n".join(inside), code.language_of(opening)))
    return "\n\n".join(blocks + _paragraphs(prose))


def _paragraphs(lines: list[str]) -> list[str]:
    """Rewrite the lines between code fences as safe paragraphs. Indented code gets a fence."""
    paragraphs = []
    in_list = False
    for blank, group in groupby(lines, lambda line: not line.strip(" \t")):
        run = list(group)
        if blank:
            continue
        if not in_list and all(line.startswith("    ") for line in run):
            paragraphs.append(fenced("\n".join(line[4:] for line in run), ""))
            continue
        in_list = any(map(_LIST_ITEM.match, run)) or (in_list and run[0].startswith(" "))
        spans_are_safe = not any(map(_CAN_BREAK_A_SPAN.search, run))
        paragraphs.append("\n".join(_line(line, number == 0, spans_are_safe) for number, line in enumerate(run)))
    return paragraphs


def _line(line: str, first: bool, spans_are_safe: bool) -> str:
    """Rewrite one line of prose. A heading is demoted below ours, or escaped if it imitates one of ours."""
    underline = _UNDERLINE.fullmatch(line)
    if underline and not first:
        return f"{underline[1]}\\{underline[2]}"
    heading = _HEADING.fullmatch(line)
    if not heading:
        return _inline(line, spans_are_safe)
    lead, hashes, title = heading.groups()
    hashes = f"\\{hashes}" if _LIKE_OUR_HEADINGS.match(title) else "#" * min(len(hashes) + 2, 6)
    return lead + hashes + _inline(title, spans_are_safe)


def _inline(line: str, spans_are_safe: bool) -> str:
    """Escape HTML, images and stray backticks, so that every code span opens and closes on this line."""
    later_runs: dict[int, list[int]] = {}  # where the runs of backticks of each length start, the nearest last
    for run in reversed(list(re.finditer("`+", line))):
        later_runs.setdefault(len(run[0]), []).append(run.start())

    written = []
    position = 0
    found = _INLINE.search(line)
    while found:
        written.append(line[position : found.start()])
        position = found.end()
        if found["markup"]:
            written.append(f"\\{found['markup']}")
        elif found["ticks"]:
            ticks = found["ticks"]
            starts = later_runs.get(len(ticks), [])
            while starts and starts[-1] < position:
                starts.pop()
            if starts and not found[0].startswith("\\"):
                written.append(_span(ticks, line[position : starts[-1]], spans_are_safe))
                position = starts[-1] + len(ticks)
            else:
                written.append("\\`" * len(ticks))
        else:
            written.append(found[0])
        found = _INLINE.search(line, position)
    return "".join(written) + line[position:]


def _span(ticks: str, content: str, safe: bool) -> str:
    """Write a code span, as HTML with entities if a renderer might end it early and read its content as markup."""
    harmless = not re.search(r"[<\[\\`!]", content)
    if safe or harmless:
        return f"{ticks}{content}{ticks}"
    return "<code>" + re.sub(_PUNCTUATION, lambda found: f"&#{ord(found[0])};", content) + "</code>"
