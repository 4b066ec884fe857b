"""The real command, run as a process of its own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.helpers.systems import WINDOWS

KEY = "sk-test-0123456789abcdef"
COMMAND = [sys.executable, "-m", "thinkcli"]
ROOT = Path(__file__).parents[2]
SCALE = int(os.environ.get("THINKCLI_FUZZ", "1"))
SHARED = Path(os.environ.get("THINKCLI_TEST_SHARED", ""))
needs_shared = pytest.mark.skipif(not SHARED.name, reason="THINKCLI_TEST_SHARED is not set")


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def codes(self):
        return [notice["code"] for notice in self.json["notices"]]


def _as_text(output):
    return output.decode().replace("\r\n", "\n") if WINDOWS else output.decode()


class Cli:
    """The real command, in a folder and a home of its own, with no key but the test's."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        foreign = ("_KEY", "_PROXY", "NO_COLOR", "COLUMNS", "LINES")
        self.env = {k: v for k, v in os.environ.items() if not k.upper().endswith(foreign) and "THINKCLI" not in k}
        self.env |= {"THINKCLI_HOME": str(self.home), "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        self.env |= {
            f"{name}_API_KEY": KEY for name in ("DEEPSEEK", "MINIMAX", "ZHIPU", "ANTHROPIC", "OPENAI", "GEMINI")
        }

    def start(self, *arguments, env=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen([*COMMAND, *map(str, arguments)], env=self.env | (env or {}), cwd=self.folder, **pipes)

    def __call__(self, *arguments, input=b"", **options):
        process = self.start(*arguments, stdin=subprocess.PIPE, **options)
        return self.finish(process, input.encode() if isinstance(input, str) else input)

    def finish(self, process, input=None):
        try:
            out, err = process.communicate(input, timeout=300)
        finally:
            process.kill()
        assert b"Traceback" not in err, err.decode()
        return Done(process.returncode, _as_text(out or b""), _as_text(err))

    def body(self, *arguments, request=None):
        """What a dry run would send."""
        prompt = ["--request", "-"] if request else ["hi"]
        done = self("chat", *prompt, "--dry-run", "--json", *arguments, input=json.dumps(request) if request else "")
        assert done.code == 0, done.err
        return done.json["body"]

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def settings(self, text):
        return self.write("home/config.toml", text)
