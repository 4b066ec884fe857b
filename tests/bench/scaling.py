"""Each interface on an input, and on ten times that input."""

import sys

from tests.bench.measure import side_by_side
from tests.bench.workplace import print_header, print_row

WIRES = {"anthropic": "anthropic", "responses": "openai-responses", "gemini": "gemini"}
SCRIPTS = {
    "library": "import sys, thinkcli\nfor event in thinkcli.chat('hi', 'm', base_url=sys.argv[1]): pass",
    "async library": "import asyncio, sys, thinkcli\nasync def main():\n"
    "    async for event in thinkcli.achat('hi', 'm', base_url=sys.argv[1]): pass\nasyncio.run(main())",
}
TRANSLATE = "import json, sys, thinkcli\nthinkcli.translate(json.load(open(sys.argv[1])), 'deepseek:deepseek-flash')"
STREAMS = {
    "piped": (
        *("answer", "fields", "mirrored", "inline", "arguments", "anthropic", "responses", "gemini"),
        *("angles", "backticks", "parts", "event"),
    ),
    "--tools": ("openers", "parameters", "markup"),
    "--json": ("fields", "arguments"),
    "library": ("fields",),
    "async library": ("fields",),
    "replay": ("fields", "inline"),
    "--explain": ("fields", "parts"),
    "terminal": (
        "fields",
        "markdown",
        "tables",
        "formulas",
        "paragraph",
        "fence",
        "table",
        "angles",
        "backticks",
        "parts",
    ),
}


def stream_command(place, interface, shape, size):
    name = f"{shape}-{size}"
    if interface in SCRIPTS:
        return [sys.executable, "-c", SCRIPTS[interface], place.url(name)], {}
    if interface in ("replay", "--explain"):
        return place.thinkcli("replay", place.make(name), *[interface] * (interface != "replay"))
    flags = ["--wire", WIRES[shape]] if shape in WIRES else []
    if interface == "--tools":
        flags += ["--tools", place.make("tools-1")]
    flags += ["--json"] * (interface == "--json")
    return place.thinkcli("chat", "--base-url", place.url(name), "-m", "m", *flags, "hi")


def rows(place):
    """Each row's interface and input, its larger size, and the function from a size to its command."""
    for interface, shapes in STREAMS.items():
        for shape in shapes:
            yield interface, shape, place.options.size, lambda n, i=interface, s=shape: stream_command(place, i, s, n)
    for wire in ("chat", *WIRES):
        command = lambda n, w=wire: ([sys.executable, "-c", TRANSLATE, place.make(f"{w}_request-{n}")], {})  # noqa: E731
        yield "translate", f"{wire} request, 1 and 10 MB", 10_000_000, command
    for words in (["replay", "--json"], ["replay", "--explain"], ["lint"]):
        yield (
            " ".join(words),
            "HAR, 1,000 and 10,000",
            10_000,
            lambda n, w=words: place.thinkcli(*w, place.make(f"har-{n}")),
        )
    resume = ("chat", "-c", "-p", "deepseek", "--base-url", place.url("answer-20"), "hi")
    yield (
        "--continue",
        "100 and 1,000 turns",
        1000,
        lambda n: place.thinkcli(*resume, THINKCLI_HOME=place.make(f"turns-{n}")),
    )
    for words in (["sessions"], ["sessions", "search", "absent"]):
        command = lambda n, w=words: place.thinkcli(*w, THINKCLI_HOME=place.make(f"conversations-{n}"))  # noqa: E731
        yield " ".join(words[:2]), "1,000 and 10,000 stored", 10_000, command


def run(place):
    print_header("Interface", "Input", "CPU", "CPU, ten times", "Memory, ten times")
    for interface, shape, size, command in rows(place):
        if place.options.only in f"{interface} {shape}":
            small, large = (
                side_by_side({"it": command(n)}, 1, interface == "terminal")["it"] for n in (size // 10, size)
            )
            print_row(interface, shape, f"{small.cpu:.2f} s", f"{large.cpu:.2f} s", f"{large.mib:.0f} MiB")
    print()
