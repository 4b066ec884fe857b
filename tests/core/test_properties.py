"""Seeded properties. THINKCLI_FUZZ=N runs N times as many cases."""

import json
import random
import re
from contextlib import suppress

import pytest

import thinkcli
from tests.core.test_wire_spelling import REQUEST
from tests.helpers.cli import ROOT, SCALE
from tests.helpers.streams import chat, think
from thinkcli import AnswerDelta, Finish, SplitOptions, Splitter
from thinkcli.catalog import Catalog
from thinkcli.ui.markdown.spans import text_of
from thinkcli.ui.markdown.stream import MarkdownStream

BODIES = sorted(
    path for path in (ROOT / "fixtures").rglob("*") if path.suffix in (".sse", ".json", ".ndjson", ".jsonl")
)
NOISE = [
    *(
        "<think>",
        "</think>",
        "<THINKING>",
        "</thinking>",
        "[THINK]",
        "[/THINK]",
        "</mm:think>",
        "<answer>",
        "</answer>",
    ),
    *("<|channel|>analysis<|message|>", "<|end|>", "to=self<|message|>", "<think:a>", "<|START_TEXT|>", "<tool_call>"),
    *("\n", "\n", " ", "`", "```", "~~~", "<", "</th", "[", "to", "😀"),
]


def seeded(count):
    return (random.Random(seed) for seed in range(count * SCALE))


def mixture(rng, noise, size):
    """Noise with numbered words in it, and those words."""
    pieces = [rng.choice(noise) if rng.random() < 0.6 else f"w{number}x" for number in range(rng.randint(1, size))]
    text = "".join(pieces)
    return text, numbered(text)


def numbered(text):
    return re.findall(r"w\d+x", text)


def cut(rng, sequence):
    cuts = sorted(rng.sample(range(len(sequence) + 1), rng.randint(0, min(len(sequence), 60))))
    return [sequence[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def run(pieces, **options):
    splitter = Splitter(SplitOptions(**options))
    events = [event for piece in pieces for event in splitter.feed(piece)] + splitter.close()
    assert [type(event) for event in events].count(Finish) == 1
    reply = events[-1].reply
    assert "".join(event.text for event in events if isinstance(event, AnswerDelta)) == reply.answer
    return reply


@pytest.mark.parametrize("tags", ["auto", "anywhere", "off"])
def test_delta_cuts_change_nothing_and_no_text_is_lost_or_doubled(tags):
    for rng in seeded(500):
        text, words = mixture(rng, NOISE, 16)
        field, finish = [think("Q")] * (rng.random() < 0.25), rng.choice(["stop", "length", None])
        whole = run(chat(*field, text, finish=finish), tags=tags)
        pieces = run(chat(*field, *cut(rng, text), finish=finish), tags=tags)
        if "field-cumulative" not in [notice.code for notice in pieces.notices]:
            assert (pieces.reasoning, pieces.answer, pieces.finish) == (whole.reasoning, whole.answer, whole.finish), (
                text
            )
            assert {notice.code for notice in pieces.notices} == {notice.code for notice in whole.notices}, text
        assert sorted(numbered(whole.reasoning + " " + whole.answer)) == sorted(words), text


def test_a_mirror_counts_once_however_each_side_is_cut():
    for rng in seeded(300):
        text, words = mixture(rng, [" ", "\n", "a", "é"], 12)
        sides = [[think(piece) for piece in cut(rng, text)], cut(rng, f"<think>{text}</think>")]
        deltas = [rng.choice([side for side in sides if side]).pop(0) for _ in range(sum(map(len, sides)))]
        reply = run(chat(*deltas, "Yes"))
        assert "".join(reply.reasoning.split()) == "".join(text.split()), (deltas, words)


def test_byte_cuts_change_nothing():
    for rng in seeded(200):
        body = rng.choice(BODIES).read_bytes()
        assert run(cut(rng, body)) == run([body])


def test_a_body_cut_short_is_never_promoted_and_invents_nothing():
    for rng in seeded(200):
        body = b"".join(chat(think("想 a "), think("b"), "c ", "d"))
        reply = run([body[: rng.randrange(body.index(b'"stop"'))]])
        assert not reply.ok
        assert "想 a b".startswith(reply.reasoning)
        assert "c d".startswith(reply.answer)


def scramble(rng, value):
    if rng.random() < 0.04:
        return rng.choice(
            [None, 7, -1.5, True, "", "text", "\ud800", [], [None], [[]], {}, {"type": {}}, [{"text": 1}]]
        )
    if isinstance(value, dict):
        return {key: scramble(rng, child) for key, child in value.items() if rng.random() > 0.02}
    return [scramble(rng, child) for child in value] if isinstance(value, list) else value


def test_damaged_responses_end_in_one_printable_reply():
    for rng in seeded(1500):
        body = rng.choice(BODIES).read_bytes()
        if rng.random() < 0.7:
            body = re.sub(
                rb"(?m)(?:^|(?<=data: ))\{.*\}",
                lambda m, r=rng: json.dumps(scramble(r, json.loads(m[0]))).encode(),
                body,
            )
        else:
            body = b"".join(piece + rng.randbytes(rng.random() < 0.3) for piece in cut(rng, body) if rng.random() > 0.1)
        reply = run(cut(rng, body))
        assert (reply.finish == "error") == bool(reply.error)
        (reply.reasoning + reply.answer).encode()


MARKDOWN = [
    *("\n", "\n", "\n\n", " ", " ", "# ", "- ", "1. ", "> ", "    ", "\t", "```", "```py\n", "|", " | ", "\n|-|-|\n"),
    *("**", "*", "`", "[", "](", ")", "<b>", "$", "\n$$\n", "\\", "\\(", "---", "推理", "😀", "long " * 170),
]


def test_markdown_shows_every_word_once_however_it_is_cut():
    for rng in seeded(250):
        text, words = mixture(rng, MARKDOWN, 30)

        def rows(pieces):
            stream, found = MarkdownStream(200), []
            for piece in pieces:
                found += stream.feed(piece)
                stream.preview()
            return "".join(text_of(row) for row in found + stream.close())

        assert sorted(numbered(rows(cut(rng, text)))) == sorted(words), text


REQUESTS = [
    REQUEST,
    *(thinkcli.translate(REQUEST, model).body for model in ("vllm:m", "openai:gpt-5", "gemini:gemini-2.5-pro")),
]


def test_damaged_requests_are_translated_or_refused():
    models = Catalog().model_ids()
    for rng in seeded(600):
        body = scramble(rng, rng.choice(REQUESTS))
        with suppress(thinkcli.UsageError):
            sent = thinkcli.translate(body, rng.choice(models), thinking=rng.choice([None, "on", "off"]))
            assert json.dumps(sent.body)
