"""Starts and stops what the receivers need beside the web server."""

import ssl
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from observability_assets.interfaces.web.receivers import Receivers
from resources.config.errors import InputError
from resources.lake.home import Home


@contextmanager
def receiving(home: Home, receivers: Receivers, host: str) -> Iterator[None]:
    """Leave it after the web server has stopped."""
    settings = home.settings.server
    with closing(receivers), ExitStack() as stack:
        if settings.grpc_port:
            from observability_assets.interfaces.web.grpc_receiver import serving_grpc

            stack.enter_context(serving_grpc(receivers, host, settings.grpc_port, settings.tls))
        yield


def tls_options(home: Home) -> dict[str, Any]:
    """For uvicorn, which would find a bad certificate only in its own thread."""
    if not (tls := home.settings.server.tls):
        return {}
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(tls.certificate, tls.key, password="")
    except OSError as error:
        cause = "they are not a PEM certificate and its unencrypted key" if isinstance(error, ssl.SSLError) else None
        raise InputError(f"{tls.certificate} and {tls.key} cannot be used for TLS: {cause or error.strerror}") from None
    return {"ssl_certfile": tls.certificate, "ssl_keyfile": tls.key}
