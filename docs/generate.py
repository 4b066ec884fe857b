"""Make the generated docs: `tables`, `check` (fail if the tables are stale) or `picture`."""

import re
import sys
from io import StringIO
from pathlib import Path

from thinkcli.catalog import Catalog
from thinkcli.catalog.abilities import COLUMNS
from thinkcli.core.model.notices import CODES
from thinkcli.ui.plain.models import abilities_of

DOCS = Path(__file__).parent
MARK = "<!-- Below this line, `python docs/generate.py tables` writes the page. -->\n"
WIDTH = 84
SVG = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">
<style>.{unique_id}-matrix {{ font: {char_height}px/{line_height}px Menlo, "DejaVu Sans Mono", monospace; }}
{styles}</style>
<defs>{lines}</defs>{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def providers():
    catalog = Catalog()
    every = [catalog.provider(name) for name in catalog.names]
    overview = [
        [
            f"`{provider.name}`",
            provider.facts.title,
            " or ".join(f"`{name}`" for name in provider.facts.keys) + " (optional)" * provider.facts.key_optional
            or "none",
            ", ".join(provider.wires),
            f"as `{provider.lineage[-1]}`"
            if len(provider.lineage) > 1 and not provider.facts.serves
            else f"[below](#{provider.name})",
        ]
        for provider in every
    ]
    page = "\n" + table(["provider", "name", "key", "wires", "models"], overview)
    for provider in every:
        if len(provider.lineage) == 1 or provider.facts.serves:
            alike = {}
            for model in abilities_of(provider):
                name = f"`{model.model}`" + " (default)" * (model.model == provider.facts.default_model)
                alike.setdefault(tuple(model.cells()), []).append(name)
            rows = [[", ".join(names), *cells] for cells, names in alike.items()]
            page += f"\n## {provider.name}\n\n" + table(["models", *COLUMNS], rows)
    return page


def notices():
    rows = [[f"`{code}`", entry.level, entry.effect, entry.cure] for code, entry in CODES.items()]
    return "\n" + table(["code", "level", "effect", "cure"], rows)


def pages():
    for name, make in (("providers.md", providers), ("notices.md", notices)):
        path = DOCS / name
        yield path, path.read_text(encoding="utf-8").partition(MARK)[0] + MARK + make()


def screens():
    """Two moments of a real run in a pseudo-terminal: in mid-thought, and at the end."""
    import pexpect
    import pyte

    screen = pyte.Screen(WIDTH, 30)
    stream, thinking = pyte.Stream(screen), None
    arguments = ["-m", "thinkcli", "replay", "demo", "--pace", "0.03"]
    child = pexpect.spawn(sys.executable, arguments, dimensions=(30, WIDTH), encoding="utf-8", env={"TERM": "xterm"})
    while child.expect(["\x1b\\[\\?7h", pexpect.EOF]) == 0:  # the end of a frame
        stream.feed(grey_for_dim(child.before))
        if not thinking and any("hold back" in line for line in screen.display):
            thinking = styled(screen)
    stream.feed(grey_for_dim(child.before))
    return thinking, styled(screen)


def grey_for_dim(output):
    """pyte has no dim."""
    return re.sub(r"\x1b\[2(?=m|;)", "\x1b[90", output)


def styled(screen):
    from rich.text import Text

    text = Text()
    for row in range(screen.lines):
        for cell in (screen.buffer[row][column] for column in range(WIDTH)):
            colour = cell.fg.replace("brown", "yellow").replace("bright", "bright_")
            if re.fullmatch("[0-9a-f]{6}", colour):
                colour = f"#{colour}"
            text.append(cell.data, f"{colour} bold" if cell.bold else colour)
        text.append("\n")
    text.rstrip()
    return text


def picture():
    from rich.console import Console
    from rich.terminal_theme import MONOKAI

    console = Console(record=True, width=WIDTH, file=StringIO())
    for caption, text in zip(("while the model thinks", "and when it is done"), screens(), strict=True):
        console.print(f"# {caption}", style="green")
        console.print(text, end="\n\n")
    svg = console.export_svg(title="", theme=MONOKAI, code_format=SVG, unique_id="demo")
    (DOCS / "demo.svg").write_text(svg, encoding="utf-8")


if sys.argv[1:] == ["picture"]:
    picture()
elif sys.argv[1:] == ["tables"]:
    for path, text in list(pages()):
        path.write_text(text, encoding="utf-8")
elif sys.argv[1:] != ["check"]:
    sys.exit(__doc__)
elif stale := [path.name for path, text in pages() if path.read_text(encoding="utf-8") != text]:
    sys.exit(f"Stale: {', '.join(stale)}. Run `python docs/generate.py tables`.")
