"""Show a list of stored conversations."""

import time
from collections.abc import Iterable

from thinkcli.store.sessions import Summary
from thinkcli.store.setup import Setup
from thinkcli.ui.plain.output import say_table, terminal_width, warn

_ROOM_FOR_EVERY_COLUMN = 100


def show_list(rows: Iterable[tuple[Summary, str]], last_heading: str) -> None:
    """Print conversations, each with a text. A narrow terminal leaves out the turns and the model."""
    headings = ["id", "name", "updated", "turns", "model", last_heading]
    table = []
    for summary, text in rows:
        updated = time.strftime("%F %R", time.localtime(summary.updated))
        table.append([str(summary.id), summary.name or "-", updated, str(summary.turns), summary.model or "-", text])
    if 0 < terminal_width() < _ROOM_FOR_EVERY_COLUMN:
        headings = headings[:3] + headings[5:]
        table = [row[:3] + row[5:] for row in table]
    say_table(headings, table)


def warn_of_missing_secrets(setup: Setup) -> None:
    """Warn that a resumed conversation lacks the secrets that were left out when it was stored."""
    missing = ", ".join(name.replace("base_url", "a part of the base URL") for name in setup.missing_secrets())
    if missing:
        warn(f"Secrets are not stored, so this conversation goes on without {missing}. Give it again.", "yellow")
