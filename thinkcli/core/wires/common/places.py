"""The places that a reader names in an `Extra`, and at which the same wire's writer puts the fields back.

On a wire whose events have types, each type is also a place.
"""

WHOLE_EVENT = "whole event"
"""An event of a type that the reader has no use for."""

RESPONSE = "response"
EVERY_CHUNK = "every chunk"
CHOICE = "choice"
MESSAGE = "message"
DELTA = "delta"
TEXT = "text"
REASONING = "reasoning"
SUMMARY = "summary"
ENDING = "ending"
USAGE = "usage"


def call(position: int) -> str:
    return f"call {position}"


def function(position: int) -> str:
    """The object inside a call that holds its name and arguments."""
    return f"function {position}"
