"""Only the library guesses at lines that have lost their ends, and the guess loses no event."""

from itertools import combinations

import pytest

import thinkcli
from tests.helpers.streams import chunk
from thinkcli.core.splitter import Splitter

FIRST = chunk("a").decode().strip()
LAST = 'data: {"choices": [{"delta": {"content": "q: b"}, "finish_reason": "stop"}]}'
ERROR = '{"error": {"message": "boom"}}'


@pytest.mark.parametrize("before", [[": ping"], [FIRST, ": ping"], [FIRST, "data: [DONE]"]])
def test_an_unframed_error_is_a_line_of_its_own(before):
    assert thinkcli.split([*before, ERROR]).error == "boom"


@pytest.mark.parametrize("cut", range(1, len(LAST)))
def test_an_event_that_shares_a_line_may_be_cut(cut):
    assert thinkcli.split([FIRST, LAST[:cut], LAST[cut:]]).answer == "aq: b"


@pytest.mark.parametrize("body", [f": was {FIRST}\n{LAST}\n\n", f": was{ERROR}\n{LAST}\n\n"])
def test_bytes_from_the_network_read_the_same_wherever_they_are_cut(body):
    def read(*pieces):
        splitter = Splitter()
        for piece in pieces:
            splitter.feed(piece.encode())
        return splitter.reply

    for first, second in combinations(range(40), 2):
        assert read(body[:first], body[first:second], body[second:]) == read(body)
