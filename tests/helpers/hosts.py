"""A loopback host that does exactly what a test tells it to, right or wrong."""

import json
import select
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATIENCE = 30
CUT = object()
"""Among a response's pieces: drop the connection here."""
HANG = object()
"""Among a response's pieces: say nothing more until the client leaves."""


@dataclass
class Response:
    """A piece is bytes for one HTTP chunk, a threading.Event to wait for, CUT or HANG."""

    pieces: object
    status: int | None = 200
    headers: dict = field(default_factory=dict)
    raw: bool = False


def whole(value, status=200, **headers):
    headers = {name.replace("_", "-"): text for name, text in headers.items()}
    return Response([json.dumps(value).encode()], status, {"content-type": "application/json"} | headers)


def refusal(message, status=400, code=None, **headers):
    return whole({"error": {"message": message, "code": code}}, status, **headers)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.close_connection = True
        self._send(whole({"data": [{"id": model} for model in self.server.models]}))

    def do_POST(self):
        host = self.server
        self.close_connection = not host.keeps_alive
        self.body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        host.requests.append(self)
        response = host.script[min(len(host.requests), len(host.script)) - 1]
        response = response(self.body) if callable(response) else response
        with suppress(OSError):
            self._send(response if isinstance(response, Response) else Response(response))

    def _send(self, response):
        if not response.raw:
            self.send_response(response.status)
            for name, value in ({"content-type": "text/event-stream"} | response.headers).items():
                self.send_header(name, value)
            self.send_header("transfer-encoding", "chunked")
            if self.close_connection:
                self.send_header("connection", "close")
            self.end_headers()
        for piece in response.pieces:
            if piece is CUT:
                return
            if piece is HANG:
                self.server.hanging.set()
                if select.select([self.connection], [], [], PATIENCE)[0]:
                    self.server.client_left.set()
                return
            if isinstance(piece, threading.Event):
                piece.wait(PATIENCE)
            elif piece:
                self.wfile.write(piece if response.raw else b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"" if response.raw else b"0\r\n\r\n")


class Host(ThreadingHTTPServer):
    request_queue_size = 128
    models = ()
    keeps_alive = False

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.tls = tls
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.flags = ["--provider", "deepseek", "--base-url", self.url]
        self.script, self.requests = [], []
        self.hanging, self.client_left = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def answers(self, *script):
        """Each is a Response, a list of pieces, or a function from a request body to either. The last repeats."""
        self.script, self.requests = script, []

    @property
    def bodies(self):
        return [request.body for request in self.requests]

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
