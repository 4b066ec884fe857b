"""Checks that return results. One list of results feeds the table, the JSON and the JUnit file."""

from typing import Literal

from msgspec import Struct

Result = Literal["pass", "fail", "skip", "unsure"]


class Check(Struct, frozen=True):
    name: str
    model: str
    result: Result
    detail: str
    provider: str | None = None
    fixture: str | None = None
    origin: str | None = None
    """Whether the fixture was recorded or written."""
