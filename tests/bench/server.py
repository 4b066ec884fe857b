"""Serve the bodies in a folder on loopback, one HTTP chunk an event: /NAME/MS/... sends one every MS milliseconds."""

import sys
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])


@cache
def chunks(name):
    events = (FOLDER / name).read_bytes().split(b"\n\n")[:-1]
    return [b"%x\r\n%s\n\n\r\n" % (len(event) + 2, event) for event in events] + [b"0\r\n\r\n"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        _, name, pace, *_ = self.path.split("/")
        pieces = chunks(name)
        self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")
        if pace == "0":
            self.wfile.write(b"".join(pieces))
            return
        began = time.monotonic()
        for number, piece in enumerate(pieces[:-2]):
            time.sleep(max(0, began + number * int(pace) / 1000 - time.monotonic()))
            self.wfile.write(piece)
        sent = time.time()
        self.wfile.write(b"".join(pieces[-2:]))
        (FOLDER / "last-delta").write_text(str(sent))


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        pass  # a client has left


server = Server(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
