"""Where each part listens. A dependency that sends no telemetry is named by its host, so each has its own."""

import socket
from typing import NamedTuple

from tests.lab.errors import LabError

HOSTS = {
    "nginx": "127.0.0.10",
    "checkout": "127.0.0.11",  # nginx again, in front of the two replicas
    "storefront-1": "127.0.0.21",
    "catalog-1": "127.0.0.22",
    "checkout-1": "127.0.0.23",
    "checkout-2": "127.0.0.24",
    "postgres": "127.0.0.31",
    "redis": "127.0.0.32",
    "payments": "127.0.0.41",
    "prometheus": "127.0.0.51",
    "celery-exporter": "127.0.0.52",
}


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self):
        return f"{self.host}:{self.port}"

    def accepts(self):
        with socket.socket() as client:
            return client.connect_ex(self) == 0


def free_address(host):
    try:
        with socket.create_server((host, 0)) as listener:
            return Address(*listener.getsockname())
    except OSError as error:
        raise LabError(f"Cannot listen on {host}. On macOS, run `sudo ifconfig lo0 alias {host}`.") from error
