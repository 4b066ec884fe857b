"""`thinkcli serve` as a process of its own."""

import json
import re
import signal

import httpx

from tests.helpers.children import wait_for
from tests.helpers.sdk_clients import CLIENTS

TOKEN = "tk-test-token"
HELLO = {"model": "any", "max_tokens": 99, "messages": [{"role": "user", "content": "Hi"}]}


def events_in(response):
    lines = response.text.split("\n")
    return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]


class Server:
    def __init__(self, cli, *arguments, env=None):
        self._log = cli.folder / "serve.log"
        with self._log.open("ab") as log:
            self.process = cli.start(
                "serve", *arguments, "--port", "0", env={"THINKCLI_SERVE_TOKEN": TOKEN} | (env or {}), stderr=log
            )
        first = self.process.stdout.readline().decode()
        assert first, self.log
        self.url = re.search(r"http://[\d.:]+", first)[0]
        self.http = httpx.Client(base_url=self.url, headers={"authorization": f"Bearer {TOKEN}"}, timeout=60)

    @property
    def log(self):
        return self._log.read_text("utf-8")

    def logged(self, text):
        """A request's line is written after its reply."""
        wait_for(lambda: text in self.log)
        return self.log

    def client(self, wire, **options):
        return CLIENTS[wire](self.url, TOKEN, **options)

    def post(self, body=HELLO, path="/v1/chat/completions", **options):
        return self.http.post(path, json=body, **options)

    def stop(self):
        self.http.close()
        self.process.send_signal(signal.SIGTERM)
        self.process.communicate(timeout=60)
        assert "Traceback" not in self.log, self.log
        return self.process.returncode
