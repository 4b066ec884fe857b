"""Usage: python docs/generate.py tables | check | picture [demo] [serve] [explain]

`tables` writes the provider and notice tables, and `check` fails if they are stale. `picture` runs real commands and
saves their screens for the README. The `serve` picture needs Claude Code on the PATH.
"""

import os
import re
import shlex
import shutil
import sys
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from thinkcli.catalog import Catalog
from thinkcli.catalog.abilities import COLUMNS
from thinkcli.core.model.notices import CODES
from thinkcli.ui.plain.models import abilities_of

DOCS = Path(__file__).parent
MARK = "<!-- Below this line, `python docs/generate.py tables` writes the page. -->\n"
WIDTH, HEIGHT = 84, 40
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


def screens(command, pause_at=None, settings=""):
    """Run a command in a pseudo-terminal. Return the first screen that shows `pause_at`, if given, and the last."""
    import pexpect
    import pyte

    screen = pyte.Screen(WIDTH, HEIGHT)
    stream, paused = pyte.Stream(screen), []
    with TemporaryDirectory() as home:
        Path(home, "config.toml").write_text(settings, encoding="utf-8")
        env = {"TERM": "xterm", "PATH": os.environ["PATH"], "PYTHONPATH": str(DOCS.resolve().parent)}
        env |= {"HOME": home, "THINKCLI_HOME": ".", "DEEPSEEK_API_KEY": "example-key"}
        env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        arguments = ["-m", *shlex.split(command)]
        child = pexpect.spawn(
            sys.executable, arguments, dimensions=(HEIGHT, WIDTH), encoding="utf-8", env=env, cwd=home
        )
        while child.expect(["\x1b\\[\\?7h", pexpect.EOF], timeout=90) == 0:  # the end of a frame
            stream.feed(grey_for_dim(child.before))
            if pause_at and not paused and any(pause_at in line for line in screen.display):
                paused.append(styled(screen))
        stream.feed(grey_for_dim(child.before))
        child.close()
    if child.exitstatus != 0:
        sys.exit(f"`{command}` failed:\n{styled(screen)}")
    return [*paused, styled(screen)]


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


def demo():
    captions = ("# while the model thinks", "# and when it is done")
    return zip(captions, screens("thinkcli replay demo --pace 0.03", pause_at="hold back"), strict=True)


def serve():
    """Run Claude Code through the proxy, with the tests' loopback server in place of DeepSeek."""
    if not shutil.which("claude"):
        sys.exit("The serve picture needs Claude Code on the PATH.")
    sys.path.insert(0, str(DOCS.resolve().parent))
    from tests.helpers.hosts import Host
    from tests.helpers.streams import chat, think

    host = Host()
    host.answers(chat(think("7 times 13 is 91."), "No. 91 is 7 times 13, so it is not prime."))
    command = 'thinkcli serve deepseek -- claude -p "Is 91 prime?"'
    return [(f"$ {command}", *screens(command, settings=f'[hosts.deepseek]\nbase_url = "{host.url}"'))]


def explain():
    command = "thinkcli replay minimax/inline-tags --explain"
    return [(f"$ {command}", *screens(command))]


PICTURES = {"demo": demo, "serve": serve, "explain": explain}


def picture(name):
    from rich.console import Console
    from rich.terminal_theme import MONOKAI

    console = Console(record=True, width=WIDTH, file=StringIO())
    for caption, text in PICTURES[name]():
        console.print(caption, style="green", highlight=False)
        console.print(text, end="\n\n")
    print(console.export_text(clear=False))  # so that you can check what was captured
    svg = console.export_svg(title="", theme=MONOKAI, code_format=SVG, unique_id=name)
    (DOCS / f"{name}.svg").write_text(svg, encoding="utf-8")


if sys.argv[1:2] == ["picture"] and set(sys.argv[2:]) <= set(PICTURES):
    for name in sys.argv[2:] or PICTURES:
        picture(name)
elif sys.argv[1:] == ["tables"]:
    for path, text in list(pages()):
        path.write_text(text, encoding="utf-8")
elif sys.argv[1:] != ["check"]:
    sys.exit(__doc__)
elif stale := [path.name for path, text in pages() if path.read_text(encoding="utf-8") != text]:
    sys.exit(f"Stale: {', '.join(stale)}. Run `python docs/generate.py tables`.")
