"""Which failures are sent again, and after how long."""

import pytest

import thinkcli
from tests.helpers.hosts import refusal
from tests.helpers.library import send
from tests.helpers.streams import chat, chunk, event

MODEL = "deepseek:deepseek-flash"
OVERLOADED = event({"error": {"message": "Busy", "code": 503}})


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each wait, none of which takes any time."""
    asked = []
    monkeypatch.setattr("time.sleep", lambda seconds: seconds and asked.append(seconds))
    return asked


FAILURES = {
    "a conflict": (refusal("Try again", 409), 2),
    "a header that asks for a retry": (refusal("Odd", 400, x_should_retry="true"), 2),
    "a header that forbids a retry": (refusal("Busy", 503, x_should_retry="false"), 1),
    "a spent quota with the status of a rate limit": (refusal("You exceeded your current quota.", 429), 1),
    "a long prompt with the status of a fault": (refusal("The prompt is too long.", 500), 1),
    "an error in the stream before any text": ([OVERLOADED], 2),
    "an error in the stream after some text": ([chunk("So far"), OVERLOADED], 1),
}


@pytest.mark.parametrize(("failure", "requests"), FAILURES.values(), ids=FAILURES)
@pytest.mark.usefixtures("waits")
def test_only_a_passing_failure_before_any_output_is_retried(failure, requests):
    reply, bodies = send(thinkcli.translate("hi", MODEL), failure, chat("Four"))
    assert (len(bodies), reply.ok) == (requests, requests == 2)


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"retry_after": "7"}, [7]),
        ({"retry_after": "7", "retry_after_ms": "1500"}, [1.5]),
        ({"retry_after": "Sun, 06 Nov 1994 08:49:37 GMT"}, []),
        ({"retry_after": "soon"}, [0.5]),
    ],
)
def test_the_wait_is_what_the_provider_asks_for(waits, headers, expected):
    reply, _ = send(thinkcli.translate("hi", MODEL), refusal("Busy", 429, **headers), chat("Four"))
    assert (waits, reply.answer) == (expected, "Four")


@pytest.mark.parametrize(
    ("message", "cause"),
    [("Forbidden", "key"), ("Your input was flagged.", "provider"), ("Insufficient balance", "provider")],
)
def test_a_403_blames_the_key_unless_it_gives_another_reason(message, cause):
    reply, _ = send(thinkcli.translate("hi", MODEL), refusal(message, 403))
    assert reply.failure.cause == cause


@pytest.mark.parametrize(("value", "words"), [("a\r\nb", "does not allow"), ("${THINKCLI_TEST_UNSET}", "not set")])
def test_a_header_that_cannot_be_sent_is_a_wrong_call(value, words):
    with pytest.raises(thinkcli.UsageError, match=words):
        send(thinkcli.translate("hi", MODEL, headers={"x-team": value}), chat("Four"))
