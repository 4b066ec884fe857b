"""Convert between styled rows and Rich.

Text reaches Rich as ready segments, so it is never read as markup, and Rich neither wraps nor pads it.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.style import Style

from thinkcli.ui.markdown.spans import Row


def as_segments(rows: Iterable[Row]) -> Segments:
    """Turn rows into something that Rich can print, or put in a panel or a table."""
    return Segments(_segments(rows))


def draw(renderable: RenderableType, width: int) -> list[Row]:
    """Have Rich lay out a panel or a table in `width` columns, and return its rows."""
    console = _console()
    lines = console.render_lines(renderable, console.options.update_width(width), pad=False)
    return [[(text, str(style) if style else "") for text, style, _ in line] for line in lines]


def terminal_text(rows: Iterable[Row]) -> str:
    """Return rows as lines of text, with the escape sequences that suit this terminal and `NO_COLOR`."""
    console = _console()
    with console.capture() as captured:
        console.print(as_segments(rows), crop=False)
    return captured.get()


def _segments(rows: Iterable[Row]) -> Iterator[Segment]:
    newline = Segment.line()
    for row in rows:
        for text, style in row:
            if text:
                yield Segment(text, _style(style))
        yield newline


@cache
def _style(definition: str) -> Style | None:
    return Style.parse(definition) or None


@cache
def _console() -> Console:
    """Create the console. It serves stdout and stderr, and its callers check that theirs is a terminal."""
    return Console(force_terminal=True, markup=False, emoji=False, highlight=False)
