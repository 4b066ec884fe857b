"""Time thinkcli beside its peers, and at two sizes through each interface. Everything runs on loopback."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench.measure import once, side_by_side

THINKCLI = str(Path(sys.executable).with_name("thinkcli"))
WIRES = {
    "anthropic": ["--wire", "anthropic"],
    "responses": ["--wire", "openai-responses"],
    "gemini": ["--wire", "gemini"],
}
LIBRARY = "import sys, thinkcli\nfor event in thinkcli.chat('hi', 'm', base_url=sys.argv[1]): pass"
SCALING = {
    "piped": (
        *("answer", "fields", "mirrored", "inline", "arguments", "anthropic", "responses", "gemini"),
        *("angles", "backticks", "parts", "event"),
    ),
    "--json": ("fields", "arguments"),
    "library": ("fields",),
    "replay": ("fields", "inline"),
    "--explain": ("fields", "parts"),
    "terminal": ("fields", "markdown", "paragraph", "fence", "table", "angles", "backticks", "parts"),
}


class Bench:
    def __init__(self, folder, port, options):
        self.folder, self.port, self.options = folder, port, options
        # Loopback stands in for the host, so the pipe streams as it does on a default address.
        self.env = {"THINKCLI_HOME": str(folder / "home"), "DEEPSEEK_API_KEY": "sk-not-a-real-key"}

    def make(self, name):
        if not (self.folder / name).exists():  # in another process: a child's peak memory starts from its parent's
            subprocess.run([sys.executable, "-m", "tests.bench.inputs", self.folder, name], check=True)
        return str(self.folder / name)

    def url(self, name, paced=False):
        self.make(name)
        return f"http://127.0.0.1:{self.port}/{name}{'/paced' * paced}/v1"

    def thinkcli(self, *arguments, **env):
        return [THINKCLI, *arguments], self.env | env

    def everyone(self, name, paced=False):
        url, home = self.url(name, paced), self.folder / f"peers-{name}"
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text(f'[hosts.deepseek]\nbase_url = "{url}"\n')
        (home / "extra-openai-models.yaml").write_text(f"- {{model_id: m, model_name: m, api_base: '{url}'}}")
        client = f"{{type: openai-compatible, name: local, api_base: '{url}', models: [{{name: m}}]}}"
        (home / "config.yaml").write_text(f"model: local:m\nclients: [{client}]")
        return {
            "thinkcli": self.thinkcli("chat", "-p", "deepseek", "hi", THINKCLI_HOME=str(home)),
            "llm": ([self.options.llm, "-m", "m", "hi"], {"LLM_USER_PATH": str(home)}),
            "aichat": ([self.options.aichat, "hi"], {"AICHAT_CONFIG_DIR": str(home)}),
            "bare": ([sys.executable, str(Path(__file__).with_name("bare.py")), url, "hi"], {}),
        }

    def peers(self):
        runs = self.options.runs
        print("| Work | thinkcli | llm | aichat | bare script | Ratio |\n|---|---|---|---|---|---|")

        def row(work, costs, measure, unit, against):
            values = {name: getattr(cost, measure) for name, cost in costs.items()}
            cells = [f"{value:.{0 if unit == 'MiB' else 2}f} {unit}" for value in values.values()]
            ratios = ", ".join(f"{values['thinkcli'] / values[peer]:.2f}x {peer}" for peer in against)
            print("|", " | ".join([work, *cells, ratios]), "|", flush=True)

        short = self.everyone("answer-20")
        turn = side_by_side(short, runs * 3)
        row("20-delta turn, piped and saved", turn, "wall", "s", ["llm"])
        helps = {
            name: ([*command[: 2 if name == "bare" else 1], "--help"], env) for name, (command, env) in short.items()
        }
        row("`--help`", side_by_side(helps, runs * 3), "wall", "s", ["llm"])
        long = side_by_side(self.everyone("answer-100000"), runs)
        row("100,000 deltas, piped, CPU", long, "cpu", "s", ["aichat"])
        row("The same, peak memory", long, "mib", "MiB", ["llm"])
        paced = self.everyone("markdown-8000", paced=True)
        row("8,000 Markdown deltas in a terminal, CPU", side_by_side(paced, 1, True), "cpu", "s", ["llm", "aichat"])
        lag = once(*paced["thinkcli"], True).ended - float((self.folder / "last-delta").read_text())
        print(f"\nThe terminal turn exits {lag:.2f} s after its last delta.")
        probes = {"turn": short["thinkcli"], "one": self.thinkcli("probe", "minimax"), "all": self.thinkcli("probe")}
        turn, one, every = (cost.wall for cost in side_by_side(probes, runs).values())
        print(f"An offline probe takes {one / turn:.1f}x a short turn for minimax, and {every / turn:.1f}x for all.\n")

    def command(self, interface, shape, size):
        name = f"{shape}-{size}"
        if interface == "library":
            return [sys.executable, "-c", LIBRARY, self.url(name)], {}
        if interface in ("replay", "--explain"):
            return self.thinkcli("replay", self.make(name), *[interface] * (interface != "replay"))
        flags = WIRES.get(shape, []) + [interface] * (interface == "--json")
        return self.thinkcli("chat", "--base-url", self.url(name), "-m", "m", *flags, "hi")

    def scaling(self):
        size = self.options.size
        print(f"| Interface | Input | CPU, {size // 10:,} deltas | CPU, {size:,} | Memory, {size:,} |")
        print("|---|---|---|---|---|")

        def row(interface, shape, commands):
            small, large = (side_by_side({"it": it}, 1, interface == "terminal")["it"] for it in commands)
            print(
                f"| {interface} | {shape} | {small.cpu:.2f} s | {large.cpu:.2f} s | {large.mib:.0f} MiB |", flush=True
            )

        for interface, shapes in SCALING.items():
            for shape in shapes:
                row(interface, shape, [self.command(interface, shape, count) for count in (size // 10, size)])
        resume = ("chat", "-c", "-p", "deepseek", "--base-url", self.url("answer-20"), "hi")
        row(
            "--continue",
            "100 and 1,000 turns",
            [self.thinkcli(*resume, THINKCLI_HOME=self.make(f"turns-{n}")) for n in (100, 1000)],
        )
        stores = [self.make(f"conversations-{count}") for count in (1000, 10_000)]
        row("sessions", "1,000 and 10,000 stored", [self.thinkcli("sessions", THINKCLI_HOME=home) for home in stores])


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("parts", nargs="*", default=["peers", "scaling"], help="peers, scaling, or both")
    parser.add_argument("--llm", default=shutil.which("llm"), help="the llm command")
    parser.add_argument("--aichat", default=shutil.which("aichat"), help="the aichat command")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--size", type=int, default=100_000, help="deltas in the larger input")
    options = parser.parse_args()
    if "peers" in options.parts and not (options.llm and options.aichat):
        parser.error("the peers need llm and aichat: put them on PATH, or give --llm and --aichat")
    with tempfile.TemporaryDirectory() as folder:
        server = subprocess.Popen([sys.executable, "-m", "tests.bench.server", folder], stdout=subprocess.PIPE)
        try:
            bench = Bench(Path(folder), int(server.stdout.readline()), options)
            for part in options.parts:
                getattr(bench, part)()
        finally:
            server.kill()


main()
