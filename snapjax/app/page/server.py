"""Serves the page to this computer's own browser, and to no other page in it.

Every address starts with a secret. Another site cannot guess it, and a request is refused too if it comes from another
origin, or names a host that merely resolves to this computer.
"""

import json
import secrets
import socket
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

import numpy as np

from snapjax.app import colours
from snapjax.app.page.address import Address
from snapjax.app.page.session import Session
from snapjax.errors import SnapjaxError

LOOPBACK = "127.0.0.1"
LARGEST_REQUEST = 4_000_000
"""A stroke has a bit for each shown point."""
RAMPS = {"ramps/height": colours.HEIGHT, "ramps/confidence": colours.CONFIDENCE}
TYPES = {".html": "text/html; charset=utf-8", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class PageServer(ThreadingHTTPServer):
    request_queue_size = 64  # the page asks for all its scripts at once
    # On Windows, reuse would let two programs share the port.
    allow_reuse_address = not hasattr(socket, "SO_EXCLUSIVEADDRUSE")

    def __init__(self, session: Session, port: int, address: Address) -> None:
        """With port 0, it is the one of the last run if that is free, or else any."""
        self.session, self.run = session, address.run
        self.invitations: set[str] = set()
        self.files = {path.name: path for path in (Path(__file__).parent / "static").iterdir()}
        for choice in (port or address.last_port, port):
            try:
                super().__init__((LOOPBACK, choice), Request)
                break
            except (OSError, OverflowError) as error:
                if choice == port:
                    raise SnapjaxError(
                        f"cannot listen on port {port}: {error}. Give another --port, or none."
                    ) from error
        address.settle_on(self.server_address[1])
        self.secret, self.key = address.secret, address.key

    def server_bind(self) -> None:
        # HTTPServer would look up the computer's name, which can take half a minute with no network.
        TCPServer.server_bind(self)

    def address(self, secret: str | None = None) -> str:
        return f"http://{LOOPBACK}:{self.server_address[1]}/{secret or self.secret}/"

    def invite(self) -> str:
        """An address that works once, to start a browser with: other users can read a program's command line."""
        invitation = secrets.token_urlsafe(18)
        self.invitations.add(invitation)
        return self.address(invitation)


class Request(BaseHTTPRequestHandler):
    server: PageServer

    def do_GET(self) -> None:
        if (name := self._admit()) is None:
            return
        if name == "state":
            after = parse_qs(urlsplit(self.path).query).get("after", [""])[0]
            self._send_json(
                self.server.session.state(int(after) if after.isdecimal() else -1) | {"key": self.server.key}
            )
        elif name == "labels":
            self._send_json(self.server.session.labels())
        elif path := self.server.files.get(name or "index.html"):
            self._send(HTTPStatus.OK, path.read_bytes(), TYPES[path.suffix])
        elif (array := self._array(name.removeprefix("bytes/"))) is not None:
            self._send(HTTPStatus.OK, array.tobytes(), "application/octet-stream")
        else:
            self._send(HTTPStatus.NOT_FOUND, b"No such address.")

    def do_POST(self) -> None:
        if (name := self._admit()) is None:
            return
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > LARGEST_REQUEST:
            return self._send(HTTPStatus.BAD_REQUEST, b"That is too long.")
        try:
            self._send_json(self.server.session.act(name, json.loads(self.rfile.read(int(length)))))
        except (SnapjaxError, OSError, json.JSONDecodeError) as error:
            self._send(HTTPStatus.BAD_REQUEST, str(error).encode(errors="replace"))

    def _array(self, name: str) -> np.ndarray | None:
        if name in RAMPS:
            return colours.by_value(np.linspace(0, 1, 256), RAMPS[name])
        layers = self.server.session.layers.shown
        return {f"{layer.id}/{each}": array for layer in layers for each, (_, array) in layer.arrays.items()}.get(name)

    def _admit(self) -> str | None:
        """What follows the secret in the address, or None for a request that has been turned away."""
        secret, slash, name = self.path.partition("?")[0].removeprefix("/").partition("/")
        host = self.headers.get("Host", "")
        # Any port will do, so that the page also works through `ssh -L`.
        ours = host.partition(":")[0] in (LOOPBACK, "localhost")
        ours = ours and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
        known = secrets.compare_digest(secret.encode(), self.server.secret.encode())
        if ours and known and slash:
            return name
        if ours and self.path == "/run":
            self._send_json({"run": self.server.run})
        elif ours and (known or secret in self.server.invitations):
            self.server.invitations.discard(secret)
            self._send(HTTPStatus.SEE_OTHER, b"", Location=f"/{self.server.secret}/")
        else:
            self._send(HTTPStatus.FORBIDDEN, b"Open the whole address that `snapjax label` printed.")
        return None

    def _send_json(self, answer: object) -> None:
        self._send(HTTPStatus.OK, json.dumps(answer).encode(), "application/json")

    def _send(self, status: HTTPStatus, body: bytes, kind: str = "text/plain; charset=utf-8", **headers: str) -> None:
        self.send_response(status)
        for name, value in {**HEADERS, **headers, "Content-Type": kind, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        # A page that is closed or reloaded hangs up on its wait for the next state.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not worth a line each, and their addresses hold the secret."""
