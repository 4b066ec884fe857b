"""Show a comparison: the runs as they go, then the answers and the tables."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.table import Table
from rich.text import Text

from thinkcli.core import jsontext
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.usage import money
from thinkcli.diagnose import compare
from thinkcli.diagnose.compare import Figure, Run
from thinkcli.ui.markdown.drawing import draw
from thinkcli.ui.markdown.spans import Row, text_of, without_trailing_space
from thinkcli.ui.markdown.wrap import cell_len
from thinkcli.ui.plain.output import inert, is_capable, say, terminal_width, warn
from thinkcli.ui.plain.status_lines import StatusLine, ending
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


def show(rows: Sequence[compare.Row], always_count: bool) -> None:
    """Print each row's answer, the counts of trouble if there was any or `always_count`, and the table of figures."""
    say()
    for row in rows:
        _show_answer(row)
    if always_count or any(any(row.counts) for row in rows):
        _print_first_that_fits(_as_counts(rows))
        say()
    names = [name for name in _HEADINGS if any(name in row.figures for row in rows)]
    _print_first_that_fits(_as_columns(rows, names, _WITH_BARS), _as_columns(rows, names, ()), _as_records(rows, names))
    if len(rows[0].runs) > 1:
        say(f"Medians of {len(rows[0].runs)} runs, with the lowest and highest.", "dim")
    if any(figure.estimated for row in rows for figure in row.figures.values()):
        say("~ marks an estimate.", "dim")


def _print_first_that_fits(*tables: Table) -> None:
    """Print the first table that fits the terminal with no cell wrapped, or else the last one, wrapped."""
    width = terminal_width() or _PIPE_WIDTH
    for table in tables:
        drawn = draw(table, _PIPE_WIDTH)
        if all(cell_len(text_of(row)) <= width for row in drawn):
            break
    else:
        drawn = draw(tables[-1], width)
    if is_capable(sys.stdout):
        Screen().print([without_trailing_space(row) for row in drawn])
    else:
        say("\n".join(text_of(row).rstrip() for row in drawn))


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


def _as_columns(rows: Sequence[compare.Row], names: list[str], with_bars: Sequence[str]) -> Table:
    table = _table_of_models()
    for name in names:
        table.add_column(_HEADINGS[name].replace(" ", "\n"), justify="right", no_wrap=True)
        if name in with_bars:
            table.add_column(style="cyan", no_wrap=True)
    for row in rows:
        cells = _model_cells(row)
        for name in names:
            cells.append("\n".join(_figure(name, row.figures.get(name))))
            if name in with_bars:
                cells.append(_bar(name, row, rows))
        table.add_row(*map(Text, cells))
    return table


def _as_records(rows: Sequence[compare.Row], names: list[str]) -> Table:
    table = Table.grid()
    for row in rows:
        table.add_row(Text(inert(_name(row.runs[0])), "bold", overflow="fold"))
        for name in names:
            bar = _bar(name, row, rows) if name in _WITH_BARS else ""
            table.add_row(
                Text(f"  {_HEADINGS[name]:<16} {' '.join(_figure(name, row.figures.get(name)))} {bar}".rstrip())
            )
    return table


def _as_counts(rows: Sequence[compare.Row]) -> Table:
    table = _table_of_models()
    for heading in ("runs", "failed", "repaired", "invalid\ncalls"):
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows:
        cells = [*_model_cells(row), *map(str, (len(row.runs), *row.counts))]
        table.add_row(*map(Text, cells))
    return table


def _table_of_models() -> Table:
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    table.add_column("model", overflow="fold")
    table.add_column("effort", no_wrap=True)
    return table


def _model_cells(row: compare.Row) -> list[str]:
    return [inert(str(row.runs[0].target)), row.runs[0].effort]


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
    """Print what went wrong in a row's runs, and then its first good reply."""
    best = min(row.runs, key=lambda run: (not (run.reply and run.reply.ok), bool(run.call_faults)))
    reply = best.reply
    assert reply
    say(f"── {_name(row.runs[0])}", "bold")
    _show_troubles(row, reply)
    if is_capable(sys.stdout):
        show_reply(reply, "hidden")
        return
    if reply.answer:
        say(reply.answer.rstrip())
    for call in reply.tool_calls:
        say(f"call: {call.name} {jsontext.dumps(call.arguments)}")
    for line in _ending(reply):
        say(*line)
    say()


def _show_troubles(row: compare.Row, shown: Reply) -> None:
    """Print each error, invalid call and notice once, with the number of runs that had it."""
    counted: Counter[StatusLine] = Counter()
    for run in row.runs:
        counted.update(dict.fromkeys(_troubles(run), 1))
    for line in _ending(shown):  # these follow the reply that is shown
        del counted[line]
    for (text, style), runs in counted.most_common():
        say(f"{text} ({runs} of {len(row.runs)} runs)" if len(row.runs) > 1 else text, style)


def _troubles(run: Run) -> Iterator[StatusLine]:
    assert run.reply
    yield from _ending(run.reply)
    for fault in run.call_faults:
        yield StatusLine(f"invalid call: {fault}", "red")
    for notice in run.reply.all_notices:
        is_worth_showing = notice.level == "repair" or not notice.routine
        if is_worth_showing and notice.level != "refusal" and notice.message not in run.call_faults:
            yield StatusLine(f"notice: {notice.message} [{notice.code}]", "yellow")


def _ending(reply: Reply) -> Iterator[StatusLine]:
    return ending(reply, in_terminal=sys.stdout.isatty())
