"""Proxies on loopback. Whatever name a client asks for, they hand its connection to one test host."""

import socket
import threading
from contextlib import contextmanager, suppress


def _connect_tunnel(connection):
    request = b""
    while not request.endswith(b"\r\n\r\n"):
        request += connection.recv(1)
    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    return request


def _socks5(connection):
    connection.recv(99)
    connection.sendall(b"\x05\x00")
    request = connection.recv(99)
    connection.sendall(b"\x05\x00\x00\x01" + bytes(6))
    return request


HANDSHAKES = {"http": _connect_tunnel, "socks5": _socks5}


@contextmanager
def proxy_to(host, scheme):
    """Gives the proxy's URL, and the list of handshakes that clients make with it."""
    asked = []

    def serve(listener):
        with suppress(OSError):
            while True:
                connection, address = listener.accept()
                asked.append(HANDSHAKES[scheme](connection))
                host.process_request(host.tls.wrap_socket(connection, server_side=True), address)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        yield f"{scheme}://127.0.0.1:{listener.getsockname()[1]}", asked
