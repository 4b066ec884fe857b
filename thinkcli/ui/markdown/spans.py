"""Styled text as plain lists. A reply has a great many rows, and an object for each would be most of the cost."""

from collections.abc import Sequence

Span = tuple[str, str]
"""Text, and its Rich style, such as "bold magenta". The empty style is plain text."""
Row = list[Span]


def text_of(row: Row) -> str:
    return "".join([text for text, _ in row])


def with_style(row: Row, style: str) -> Row:
    return [(text, f"{style} {own}") for text, own in row] if style else row


def without_trailing_space(row: Row) -> Row:
    for end in reversed(range(len(row))):
        text, style = row[end]
        if text and not text.isspace():
            return [*row[:end], (text.rstrip(), style)]
    return []


def divide(row: Row, starts: Sequence[int]) -> list[Row]:
    """Cut a row at these positions in its text."""
    rows: list[Row] = [[]]
    offset = 0
    for text, style in row:
        taken = 0
        while len(rows) <= len(starts) and starts[len(rows) - 1] < offset + len(text):
            cut = starts[len(rows) - 1] - offset
            rows[-1].append((text[taken:cut], style))
            rows.append([])
            taken = cut
        rows[-1].append((text[taken:], style))
        offset += len(text)
    return rows
