"""Time thinkcli beside its peers, and at two sizes through each interface. Everything runs on loopback."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench import peers, scaling, serving, session
from tests.bench.workplace import Workplace

PARTS = {"peers": peers.run, "scaling": scaling.run, "serve": serving.run, "session": session.run}
NEEDS = {"peers": ("llm", "aichat"), "scaling": (), "serve": ("aichat", "litellm"), "session": ("aichat",)}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"any of {', '.join(PARTS)}")
    for peer in ("llm", "aichat", "litellm"):
        parser.add_argument(f"--{peer}", default=shutil.which(peer), help=f"the {peer} command")
    parser.add_argument(
        "--thinkcli", default=Path(sys.executable).with_name("thinkcli"), help="another release to time"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--size", type=int, default=100_000, help="deltas in the larger input")
    parser.add_argument("--only", default="", help="only the scaling rows with this text in their name")
    options = parser.parse_args()
    for peer in {peer for part in options.parts for peer in NEEDS[part] if not getattr(options, peer)}:
        parser.error(f"{peer} is needed: put it on PATH, or give --{peer}")
    with tempfile.TemporaryDirectory() as folder:
        server = subprocess.Popen([sys.executable, "-m", "tests.bench.server", folder], stdout=subprocess.PIPE)
        try:
            place = Workplace(Path(folder), int(server.stdout.readline()), options)
            for part in options.parts:
                PARTS[part](place)
        finally:
            server.kill()


main()
