"""`thinkcli serve` beside `aichat --serve` and LiteLLM. Each figure is the proxy's own, read from /proc."""

import http.client
import json
import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tests.bench.measure import USUAL
from tests.bench.scaling import WIRES
from tests.bench.workplace import print_header, print_row

TOKEN = "sk-not-a-real-token"
PROXIES = ("thinkcli", "aichat", "litellm")
HI = [{"role": "user", "content": "hi"}]
CLIENTS = {
    "chat": ("/v1/chat/completions", {"messages": HI}),
    "anthropic": ("/v1/messages", {"messages": HI, "max_tokens": 99}),
    "responses": ("/v1/responses", {"input": "hi"}),
}


class Proxy:
    def __init__(self, process, port, began):
        self.process, self.port = process, port
        while not self._listens():
            assert process.poll() is None, f"{process.args} ended"
            time.sleep(0.005)
        self.ready = time.perf_counter() - began

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    @property
    def cpu(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    @property
    def megabytes(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def ask(self, times, client="chat", fields=None):
        path, body = CLIENTS[client]
        body = json.dumps(body | (fields or {}) | {"model": "local:m", "stream": True}).encode()
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)) as connection:
            for _ in range(times):
                connection.request(
                    "POST", path, body, {"authorization": f"Bearer {TOKEN}", "content-type": "application/json"}
                )
                response = connection.getresponse()
                text = response.read()
                assert response.status == 200, text[:400]
                assert any(end in text for end in (b"[DONE]", b"message_stop", b"response.completed")), text[-400:]

    def milliseconds_each(self, times, *request):
        self.ask(1, *request)
        before = self.cpu
        self.ask(times, *request)
        return (self.cpu - before) / times * 1000


@contextmanager
def running(place, name, reply, pace=0, wire=None):
    home, options = place.home(reply, pace), place.options
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    provider = (
        ["openai-compatible:m", "--base-url", place.url(reply), "--wire", wire] if wire else ["deepseek:deepseek-flash"]
    )
    command = {
        "thinkcli": [options.thinkcli, "serve", *provider, "--port", str(port)],
        "aichat": [options.aichat, "--serve", f"127.0.0.1:{port}"],
        "litellm": [options.litellm, "--config", f"{home}/litellm.yaml", "--host", "127.0.0.1", "--port", str(port)],
    }[name]
    env = os.environ | USUAL | place.env | {"THINKCLI_HOME": home, "AICHAT_CONFIG_DIR": home}
    env |= {"THINKCLI_SERVE_TOKEN": TOKEN, "LITELLM_MASTER_KEY": TOKEN, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    began = time.perf_counter()
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield Proxy(process, port, began)
        finally:
            process.kill()


def beside_peers(place):
    history = json.loads(Path(place.make("chat_request-1000000")).read_text())
    figures = {}

    def note(work, unit, value):
        figures.setdefault((work, unit), []).append(value)

    for name in PROXIES:
        fewer = 10 if name == "litellm" else 1  # it takes that much longer
        with running(place, name, "fields-20") as proxy:
            note("Ready", "ms", proxy.ready * 1000)
            note("Memory at rest", "MB", proxy.megabytes)
            note("20 deltas, CPU", "ms", proxy.milliseconds_each(2000 // fewer))
            note("The same after a 1 MB history, CPU", "ms", proxy.milliseconds_each(50 // fewer, "chat", history))
        with running(place, name, "fields-10000") as proxy:
            note("10,000 deltas at once, CPU", "ms", proxy.milliseconds_each(20 // fewer))
        with running(place, name, "fields-2000", pace=1) as proxy:
            note("2,000 deltas 1 ms apart, CPU", "ms", proxy.milliseconds_each(4))

    print_header("Work", "thinkcli", "aichat", "LiteLLM", "Ratio to aichat")
    for (work, unit), values in figures.items():
        cells = [f"{value:,.{2 if value < 10 else 0}f} {unit}" for value in values]
        print_row(work, *cells, f"{values[0] / values[1]:.2f}x")
    print()


def between_wires(place):
    print_header("Provider's wire", *(f"{client} client" for client in CLIENTS))
    for shape, wire in {"answer": "openai-chat", **WIRES}.items():
        with running(place, "thinkcli", f"{shape}-10000", wire=wire) as proxy:
            print_row(wire, *(f"{proxy.milliseconds_each(10, client):.0f} ms" for client in CLIENTS))
    with running(place, "thinkcli", "fields-20") as proxy:
        histories = {
            client: json.loads(Path(place.make(f"{client}_request-1000000")).read_text()) for client in CLIENTS
        }
        print_row("a 1 MB history", *(f"{proxy.milliseconds_each(30, *it):.0f} ms" for it in histories.items()))
    print()


def under_load(place):
    with running(place, "thinkcli", "fields-100", pace=50) as proxy, ThreadPoolExecutor(500) as pool:
        began = time.perf_counter()
        list(pool.map(proxy.ask, [1] * 500))
        seconds = time.perf_counter() - began
        print(f"500 streams of 5 s each, at once, end after {seconds:.1f} s, in {proxy.megabytes:.0f} MB.")
    with running(place, "thinkcli", "fields-20") as proxy:
        sizes = []
        for _ in range(4):
            proxy.ask(2500)
            sizes.append(f"{proxy.megabytes:.0f}")
        print(f"After each 2,500 of 10,000 requests, it holds {', '.join(sizes)} MB.\n")


def run(place):
    beside_peers(place)
    between_wires(place)
    under_load(place)
