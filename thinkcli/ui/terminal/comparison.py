"""Show a comparison: the runs as they go, then one table and the answers."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table
from rich.text import Text

from thinkcli.core.model.usage import money
from thinkcli.diagnose import compare
from thinkcli.diagnose.compare import Figure, Run
from thinkcli.ui.markdown.spans import Row
from thinkcli.ui.plain.output import inert, is_capable, say, terminal_width, warn
from thinkcli.ui.plain.status_lines import ending
from thinkcli.ui.terminal.renderer import spinner
from thinkcli.ui.terminal.screen import Screen
from thinkcli.ui.terminal.transcript import show_reply

_HEADINGS = {
    "first_token": "first token",
    "thinking": "thinking",
    "total": "total",
    "reasoning_tokens": "reasoning tokens",
    "answer_tokens": "answer tokens",
    "cost": "cost",
}
_WITH_BARS = ("total", "reasoning_tokens")
_BAR = 5
_EIGHTHS = " ▏▎▍▌▋▊▉"
_ROOM_FOR_COLUMNS = 72
_PIPE_WIDTH = 400


@contextmanager
def progress(runs: Sequence[Run], painted: bool) -> Iterator[Callable[[], None]]:
    """Give a function that reports the runs' progress: as spinners if `painted`, or else as lines on stderr."""
    if painted and is_capable(sys.stdout):
        screen = Screen()
        try:
            yield lambda: screen.paint([], _progress_rows(runs, screen.height - 2))
        finally:
            screen.release()
        return
    unreported = list(runs)

    def report() -> None:
        for run in [run for run in unreported if run.reply]:
            unreported.remove(run)
            warn(f"[{len(runs) - len(unreported)}/{len(runs)}] {_name(run)}: {run.state}", "dim")

    yield report
    report()


def show(rows: Sequence[compare.Row]) -> None:
    """Print the table of figures, and then an answer for each row."""
    width = terminal_width()
    names = [name for name in _HEADINGS if any(name in row.figures for row in rows)]
    table = _as_records(rows, names) if 0 < width < _ROOM_FOR_COLUMNS else _as_columns(rows, names)
    say()
    Console(width=width or _PIPE_WIDTH).print(table)
    if len(rows[0].runs) > 1:
        say(f"Medians of {len(rows[0].runs)} runs, with the lowest and highest.", "dim")
    if any(figure.estimated for row in rows for figure in row.figures.values()):
        say("~ marks an estimate.", "dim")
    say()
    for row in rows:
        _show_answer(row)


def _name(run: Run) -> str:
    return f"{run.target} · {run.effort}"


def _progress_rows(runs: Sequence[Run], height: int) -> list[Row]:
    now = time.monotonic()
    going = [
        spinner(f"{_name(run)} · {run.state} · {run.characters:,} characters", now - run.began)
        for run in runs
        if run.began and not run.reply
    ]
    return [*going[:height], [(f"{sum(bool(run.reply) for run in runs)} of {len(runs)} done", "dim")]]


def _as_columns(rows: Sequence[compare.Row], names: list[str]) -> Table:
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    table.add_column("model", overflow="fold")
    table.add_column("effort", no_wrap=True)
    for name in names:
        table.add_column(_HEADINGS[name].replace(" ", "\n"), justify="right", no_wrap=True)
        if name in _WITH_BARS:
            table.add_column(style="cyan", no_wrap=True)
    for row in rows:
        cells = [inert(str(row.runs[0].target)), "\n".join(filter(None, (row.runs[0].effort, _failures(row))))]
        for name in names:
            cells.append("\n".join(_figure(name, row.figures.get(name))))
            if name in _WITH_BARS:
                cells.append(_bar(name, row, rows))
        table.add_row(*map(Text, cells))
    return table


def _as_records(rows: Sequence[compare.Row], names: list[str]) -> Table:
    table = Table.grid()
    for row in rows:
        table.add_row(Text(inert(f"{_name(row.runs[0])} {_failures(row)}".rstrip()), "bold", overflow="fold"))
        for name in names:
            bar = _bar(name, row, rows) if name in _WITH_BARS else ""
            table.add_row(
                Text(f"  {_HEADINGS[name]:<16} {' '.join(_figure(name, row.figures.get(name)))} {bar}".rstrip())
            )
    return table


def _failures(row: compare.Row) -> str:
    failed = sum(not reply.ok for reply in row.replies)
    if not failed:
        return ""
    return "failed" if len(row.runs) == 1 else f"{failed} failed"


def _figure(name: str, figure: Figure | None) -> list[str]:
    """Format a figure's median, and its range if the runs differ."""
    if figure is None:
        return ["-"]
    if name == "cost":
        median, low, high = map(money, figure[:3])
    elif name.endswith("tokens"):
        median, low, high = (f"{value:,.0f}" for value in figure[:3])
    else:
        median, low, high = (f"{value:.1f}" for value in figure[:3])
        median += " s"
    shown = f"~{median}" if figure.estimated else median
    return [shown] if low == high else [shown, f"{low}–{high}"]


def _bar(name: str, row: compare.Row, rows: Sequence[compare.Row]) -> str:
    largest = max(other.figures[name].median for other in rows if name in other.figures)
    if name not in row.figures or not largest:
        return ""
    full, eighths = divmod(round(row.figures[name].median / largest * _BAR * 8), 8)
    return ("█" * full + _EIGHTHS[eighths]).rstrip()


def _show_answer(row: compare.Row) -> None:
    """Print a row's first good answer, and why any of its runs failed."""
    reply = next((reply for reply in row.replies if reply.ok), row.replies[0])
    say(f"── {_name(row.runs[0])}", "bold")
    others = {line for other in row.replies for line in ending(other)} - set(ending(reply))
    for line in sorted(others):
        say(*line)
    for notice in reply.notices:
        if notice.level != "refusal":
            say(f"notice: {notice.message} [{notice.code}]", "yellow")
    if is_capable(sys.stdout):
        show_reply(reply, "hidden")
        return
    if reply.answer:
        say(reply.answer.rstrip())
    for line in ending(reply):
        say(*line)
    say()
