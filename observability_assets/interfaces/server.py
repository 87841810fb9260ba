"""Runs the Dagster UI and daemon until it is told to stop."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable

from resources.database import named_text
from resources.errors import InputError
from resources.files import replace_text
from resources.home import Home, open_home
from resources.orchestration.instance import dagster_home, open_instance

HOST = "127.0.0.1"
SHUTDOWN_SECONDS = 15
_RELOAD = "mutation { reloadWorkspace { __typename } }"


def serve(home: Home, port: int, say: Callable[[str], None]) -> None:
    _check_free(port)
    say("Starting Dagster…")
    open_instance(home).dispose()
    folder = dagster_home(home)
    replace_text(folder / "workspace.yaml", named_text("resources.orchestration", "workspace.yaml"))
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    with (folder / "server.log").open("w") as log:
        dagster = subprocess.Popen(
            [sys.executable, "-m", "dagster", "dev", "--host", HOST, "--port", str(port)],
            cwd=folder,
            env={**os.environ, "DAGSTER_HOME": str(folder), "ONTOSCOPE_HOME": str(home.path)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            # Its own process group, so that everything it starts can be stopped together.
            start_new_session=True,
        )
    try:
        _watch(dagster, home, f"http://{HOST}:{port}", say)
        raise InputError(f"Dagster stopped; see {folder / 'server.log'}")
    except KeyboardInterrupt:
        pass
    finally:
        _stop(dagster)


def _check_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}); choose one with --port"
        ) from None


def _watch(dagster: subprocess.Popen[bytes], home: Home, url: str, say: Callable[[str], None]) -> None:
    first_hour = home.first_hour()
    while dagster.poll() is None and not _ask(url, "{ version }"):
        time.sleep(0.5)
    if dagster.poll() is None:
        say(f"The Dagster UI is at {url}. Ctrl-C stops it.")
    while dagster.poll() is None:
        time.sleep(3)
        # Older data moves the first partition back, which a running UI learns only by reloading.
        with contextlib.suppress(InputError):
            if (now := open_home(home.path).first_hour()) != first_hour and _ask(url, _RELOAD):
                first_hour = now


def _ask(url: str, query: str) -> bool:
    body = json.dumps({"query": query}).encode()
    request = urllib.request.Request(f"{url}/graphql", body, {"Content-Type": "application/json"})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120):
            return True
    except OSError:
        return False


def _stop(dagster: subprocess.Popen[bytes]) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)
    with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(dagster.pid, signal.SIGINT)
        dagster.wait(SHUTDOWN_SECONDS)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(dagster.pid, signal.SIGKILL)
    dagster.wait()
