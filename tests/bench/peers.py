"""The command line beside `llm`, `aichat` and a bare script."""

import sys
from pathlib import Path

from tests.bench.measure import once, side_by_side
from tests.bench.workplace import print_header, print_row


def everyone(place, name, pace=0):
    home, options = place.home(name, pace), place.options
    return {
        "thinkcli": place.thinkcli("chat", "-p", "deepseek", "hi", THINKCLI_HOME=home),
        "llm": ([options.llm, "-m", "m", "hi"], {"LLM_USER_PATH": home}),
        "aichat": ([options.aichat, "hi"], {"AICHAT_CONFIG_DIR": home}),
        "bare": ([sys.executable, str(Path(__file__).with_name("bare.py")), place.url(name, pace), "hi"], {}),
    }


def row(work, costs, measure, unit, against):
    values = {name: getattr(cost, measure) for name, cost in costs.items()}
    cells = [f"{value:.{0 if unit == 'MiB' else 2}f} {unit}" for value in values.values()]
    print_row(work, *cells, f"{values['thinkcli'] / values[against]:.2f}x {against}")


def run(place):
    runs = place.options.runs
    print_header("Work", "thinkcli", "llm", "aichat", "bare script", "Ratio")
    short = everyone(place, "answer-20")
    row("20-delta turn, piped and saved", side_by_side(short, runs * 3), "wall", "s", "llm")
    helps = {name: ([*command[: 2 if name == "bare" else 1], "--help"], env) for name, (command, env) in short.items()}
    row("`--help`", side_by_side(helps, runs * 3), "wall", "s", "llm")
    long = side_by_side(everyone(place, "answer-100000"), runs)
    row("100,000 deltas, piped, CPU", long, "cpu", "s", "aichat")
    row("The same, peak memory", long, "mib", "MiB", "llm")
    for shape, work in {"formulas": "formulas", "tables": "table-heavy Markdown", "markdown": "mixed Markdown"}.items():
        paced = everyone(place, f"{shape}-8000", pace=1)
        row(f"8,000 deltas of {work} in a terminal, CPU", side_by_side(paced, 3, True), "cpu", "s", "aichat")
    lag = once(*paced["thinkcli"], True).ended - float((place.folder / "last-delta").read_text())
    print(f"\nThe terminal turn exits {lag:.2f} s after its last delta.")

    others = {
        "An offline probe of minimax": place.thinkcli("probe", "minimax"),
        "An offline probe of every provider": place.thinkcli("probe"),
        "A search of 10,000 conversations that finds nothing": place.thinkcli(
            "sessions", "search", "absent", THINKCLI_HOME=place.make("conversations-10000")
        ),
    }
    costs = side_by_side({"turn": short["thinkcli"]} | others, runs)
    for work in others:
        print(f"{work} takes {costs[work].wall / costs['turn'].wall:.1f}x a short turn.")
    print()
