"""How the web app tells the investigator of a tenant's new alerts: one line over a Unix socket."""

import json
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

TIMEOUT_SECONDS = 2


def ask(address: Path, tenant: str = "", traceparent: str = "", seconds: float = TIMEOUT_SECONDS) -> bool:
    """Whether the investigator is well, and has taken on the tenant's new alerts if one is named."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(seconds)
        connection.connect(str(address))
        connection.sendall(json.dumps([tenant, traceparent]).encode() + b"\n")
        return bool(connection.recv(1))
    return False


def listen(address: Path, accept: Callable[[str, str], bool]) -> None:
    """In the background, for as long as the process lasts."""

    class Handler(socketserver.StreamRequestHandler):
        timeout = TIMEOUT_SECONDS

        def handle(self) -> None:
            with suppress(OSError, ValueError):
                if accept(*json.loads(self.rfile.readline())):
                    self.wfile.write(b"\n")

    address.unlink(missing_ok=True)
    server = socketserver.UnixStreamServer(str(address), Handler)
    threading.Thread(target=server.serve_forever, args=(3600,), daemon=True).start()
