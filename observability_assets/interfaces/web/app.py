import asyncio
import logging
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import dagster as dg
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Route

from observability_assets.interfaces.web import pagerduty, slack
from observability_assets.interfaces.web.access import is_loopback
from observability_assets.interfaces.web.assistants import Assistants
from observability_assets.interfaces.web.follow_up import FollowUp
from observability_assets.interfaces.web.health import Health
from observability_assets.interfaces.web.receivers import Receivers
from observability_assets.interfaces.web.receiving import receiving, tls_options
from observability_assets.interfaces.web.routing import Pages
from observability_assets.operations.service import Service
from resources.lake.home import Home

SHUTDOWN_SECONDS = 5
# SDKs send spans every five seconds, which is just when uvicorn would close their connections.
KEEP_ALIVE_SECONDS = 20
# An alert's thread lets go of the interpreter hundreds of times. In a flood it would wait 5 ms to get it back.
SWITCH_SECONDS = 0.0005


@contextmanager
def serving(
    home: Home,
    listener: socket.socket,
    instance: dg.DagsterInstance,
    dagster_url: str | None = None,
    service: Service | None = None,
) -> Iterator[None]:
    """Serve on the socket, in the background."""
    sys.setswitchinterval(SWITCH_SECONDS)
    follow_up = FollowUp(home, service)
    on_loopback = is_loopback(listener.getsockname()[0])
    receivers, health = Receivers(home, on_loopback, follow_up.on_rows), Health(home, on_loopback, instance, service)
    assistants = Assistants(home, on_loopback)
    app = Starlette(
        routes=[
            *Pages(home, on_loopback, dagster_url).routes(),
            Route("/t/{tenant}/mcp", assistants),
            Route("/slack", partial(slack.receive, home.path), methods=["POST"]),
            Route("/t/{tenant}/pagerduty", partial(pagerduty.receive, home.path, follow_up.on_rows), methods=["POST"]),
            Route("/t/{tenant}/{receiver:path}", receivers.receive, methods=["POST"]),
            Route("/metrics", health.metrics),
            Route("/health", health.health),
        ],
        lifespan=lambda _: assistants.running(),
    )
    config = uvicorn.Config(
        app,
        log_level="error",
        proxy_headers=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        **tls_options(home),
    )
    logging.getLogger("uvicorn.error").addFilter(_is_not_cut_short)
    server = uvicorn.Server(config)
    threads = [threading.Thread(target=server.run, args=([listener],)), threading.Thread(target=follow_up.run)]
    with receiving(home, receivers, listener.getsockname()[0]):
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            follow_up.stop()
            for thread in threads:
                thread.join()


def _is_not_cut_short(record: logging.LogRecord) -> bool:
    """uvicorn logs a traceback for each request that is still under way when it stops."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
