"""Seeded inputs of any size. `python -m tests.bench.inputs FOLDER NAME...` writes bodies and stores."""

import json
import os
import random
import sys
from pathlib import Path

from tests.helpers import streams

WORDS = "the a of stream token parser reply model thinks about every boundary, which makes 推理 it hard. So".split()  # noqa: SIM905


def words(count):
    rng = random.Random(count)
    return [rng.choice(WORDS) + ("\n\n" if rng.random() < 0.02 else " ") for _ in range(count)]


def markdown(count):
    """Prose, lists and tables, and 300 lines of code in every 8,000 deltas."""
    rng, text = random.Random(count), ""

    def sentence():
        return " ".join(rng.choices([*WORDS, "**bold**", "`code`"], k=rng.randint(8, 40)))

    while len(text) < count * 4:
        code = "".join(f"    total_{line} = add(total, {line})  # step\n" for line in range(299))
        text += f"```python\ndef run():\n{code}```\n\n"
        for section in range(25):
            items = "".join(f"- {sentence()}\n" for _ in range(3))
            table = "| a | b |\n|---|---|\n" + "".join(f"| {row} | {rng.choice(WORDS)} |\n" for row in range(4))
            text += f"## Part {section}\n\n{sentence()} {sentence()}\n\n{items}\n{table}\n"
    return [text[at : at + 4] for at in range(0, count * 4, 4)]


def tables(count):
    """Tables of five columns, with bold, code and cells that wrap."""
    rng, text = random.Random(count), ""

    def cell():
        marks = rng.choice(["", "", "", "**", "`"])
        return marks + " ".join(rng.choices(WORDS, k=rng.randint(1, 5))) + marks

    while len(text) < count * 4:
        rows = ["| " + " | ".join(cell() for _ in range(5)) + " |\n" for _ in range(rng.randint(5, 25))]
        text += f"### Options\n\n{rows[0]}|---|---|---|---|--:|\n{''.join(rows[1:])}\n"
    return [text[at : at + 4] for at in range(0, count * 4, 4)]


def formulas(count):
    """A worked solution, with a formula for every few words and few that repeat."""
    rng, text = random.Random(count), ""

    def formula():
        a, b = rng.sample(range(2, 999), 2)
        forms = [rf"\frac{{x + {a}}}{{{b}\pi}}", rf"x^{{{a}}} \le \sqrt{{{b}}}", rf"\sum_{{i=1}}^{{{a}}} i", f"n = {a}"]
        return rng.choice(forms)

    while len(text) < count * 4:
        for _ in range(6):
            text += f"{' '.join(rng.choices(WORDS, k=4))} ${formula()}$ "
        text += f"\n\n\\[\n\\begin{{aligned}}\ny &= {formula()} \\\\\n&= {formula()}\n\\end{{aligned}}\n\\]\n\n"
    return [text[at : at + 4] for at in range(0, count * 4, 4)]


def halves(count, first, second):
    texts = words(count)
    return streams.chat(*first(texts[: count // 2]), *second(texts[count // 2 :]))


def mirrored(texts):
    return [streams.think(text) | {"reasoning_details": [{"type": "reasoning.text", "text": text}]} for text in texts]


def arguments(count):
    pieces = ['{"text": "', *(word.replace("\n", " ") for word in words(count)), '"}']
    return streams.chat(streams.call("write", ""), *(streams.call(None, piece, None) for piece in pieces))


SHAPES = {
    "answer": lambda count: streams.chat(*words(count)),
    "fields": lambda count: halves(count, lambda texts: map(streams.think, texts), list),
    "mirrored": lambda count: halves(count, mirrored, list),
    "inline": lambda count: halves(count, lambda texts: ["<think>", *texts, "</think>"], list),
    "arguments": arguments,
    "anthropic": lambda count: streams.anthropic(streams.text_block(*words(count))),
    "responses": lambda count: streams.responses(*words(count)),
    "gemini": lambda count: streams.gemini(*words(count)),
    "markdown": lambda count: streams.chat(streams.think("Plan."), *markdown(count)),
    "formulas": lambda count: streams.chat(streams.think("Plan."), *formulas(count)),
    "tables": lambda count: streams.chat(streams.think("Plan."), *tables(count)),
    "openers": lambda count: streams.chat(
        "Look.", *["<tool_call>", '{"name"', "\n<function=", "<｜DSML"] * (count // 4)
    ),
    "parameters": lambda count: streams.chat('<invoke name="write">', *['<parameter name="', 'a">'] * (count // 2)),
    "markup": lambda count: streams.chat(
        '<invoke name="write"><parameter name="text">', *words(count), "</parameter></invoke>"
    ),
    "paragraph": lambda count: streams.chat(streams.think("Plan."), *(word.strip() + " " for word in words(count))),
    "fence": lambda count: streams.chat("```python\n", *words(count)),
    "table": lambda count: streams.chat("| a | b |\n|-|-|\n", *["| x", " | y", " |", "\n"] * (count // 4)),
    "angles": lambda count: streams.chat(*["<<<<"] * count),
    "backticks": lambda count: streams.chat(*["x``", "`", " </think>"] * (count // 3)),
    "parts": lambda count: streams.chat(*[streams.think("t "), "a "] * (count // 2)),
    "event": lambda count: streams.chat("".join(words(count)) * 40),
}


TOOLS = [{"type": "function", "function": {"name": "write", "description": "Write.", "parameters": {"type": "object"}}}]
MODELS = {
    "anthropic": "anthropic:claude-haiku-5-5",
    "responses": "openai:gpt-6-sol",
    "gemini": "gemini:gemini-2.5-flash",
}


def request(wire, size):
    """An agent's history: steps of a thought, a call and its result, in about 3 kB each."""
    import thinkcli

    messages = [{"role": "user", "content": "Go"}]
    for step in range(size // 3000):
        text = "".join(words(250 + step % 50))
        call = {
            "id": f"c{step}",
            "type": "function",
            "function": {"name": "write", "arguments": json.dumps({"text": text[:400]})},
        }
        messages.append(
            {"role": "assistant", "content": text[:500], "reasoning_content": text[:300], "tool_calls": [call]}
        )
        messages.append({"role": "tool", "tool_call_id": f"c{step}", "content": text})
    body = {"messages": messages, "tools": TOOLS}
    return thinkcli.translate(body, MODELS[wire]).body if wire in MODELS else body


def har(count):
    def entry(number):
        body = {
            "model": "deepseek-flash",
            "messages": [{"role": "user", "content": f"Question {number}"}],
            "stream": True,
        }
        sent = {
            "method": "POST",
            "url": "https://api.deepseek.com/chat/completions",
            "postData": {"text": json.dumps(body)},
        }
        reply = b"".join(SHAPES["fields"](20 + number % 20)).decode()
        return {"request": sent, "response": {"status": 200, "content": {"text": reply}}}

    return {"log": {"entries": list(map(entry, range(count)))}}


def fill_store(folder, conversations, turns):
    from thinkcli.core.model.messages import Message, Origin, Reasoning, Text
    from thinkcli.store.sessions import Session
    from thinkcli.store.setup import Setup

    os.environ["THINKCLI_HOME"] = str(folder)
    text, origin = "".join(words(150)), Origin("deepseek", "deepseek-flash", "openai-chat")
    turn = [Message("user", (Text(text),)), Message("assistant", (Reasoning(text), Text(text)), origin, "stop")]
    for _ in range(conversations):
        Session().save(turn * turns, Setup(provider="deepseek"))


if __name__ == "__main__":
    folder, *names = sys.argv[1:]
    for name in names:
        shape, _, size = name.partition("-")
        if shape == "turns":
            fill_store(Path(folder, name), 1, int(size))
        elif shape == "conversations":
            fill_store(Path(folder, name), int(size), 1)
        elif shape.endswith("_request"):
            Path(folder, name).write_text(json.dumps(request(shape.removesuffix("_request"), int(size))))
        elif shape in ("har", "tools"):
            Path(folder, name).write_text(json.dumps(har(int(size)) if shape == "har" else TOOLS))
        else:
            Path(folder, name).write_bytes(b"".join(SHAPES[shape](int(size))))
