"""Runs the web app with its receivers, the Dagster UI and its daemon, until it is told to stop."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import dagster as dg
import httpx
from filelock import FileLock, Timeout

from observability_assets.interfaces.web.access import is_loopback
from observability_assets.interfaces.web.app import serving
from observability_assets.reports.links import WEB_URL_VARIABLE
from resources.config.errors import InputError
from resources.config.source_settings import secret
from resources.lake.database import named_text
from resources.lake.files import replace_text
from resources.lake.home import Home, open_home
from resources.orchestration import upkeep
from resources.orchestration.instance import dagster_home, open_instance

HOST = "127.0.0.1"
SHUTDOWN_SECONDS = 15
UPKEEP_SECONDS = 5
_RELOAD = "mutation { reloadWorkspace { __typename } }"
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def serve(
    home: Home, port: int, web_host: str, web_port: int, say: Callable[[str], None], on_web: Callable[[str], None]
) -> None:
    """`on_web` hears the web app's URL as soon as it answers."""
    _check_tokens(home, web_host)
    url, web_url = f"http://{HOST}:{port}", str(httpx.URL(scheme="http", host=web_host, port=web_port))
    _listen(HOST, port, "--port").close()
    for stop in _STOPS:
        signal.signal(stop, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        _alone(home),
        _listen(web_host, web_port, "--web-port") as listener,
        open_instance(home) as instance,
        serving(home, listener, instance, url),
    ):
        on_web(web_url)
        say(f"Incidents are at {web_url}, and the receivers at {web_url}/t/<tenant>/. Starting Dagster…")
        if not home.settings.cluster:
            upkeep.fail_unstarted_runs(instance)
        with _dagster(home, port, web_url) as dagster:
            _watch(dagster, home, instance, url, say)
        raise InputError(f"Dagster stopped; see {dagster_home(home) / 'server.log'}")


def _check_tokens(home: Home, host: str) -> None:
    tokens = [secret(each.token_env) for each in home.settings.tenants.values() if each.token_env]
    if (variable := home.settings.self_telemetry.token_env) and secret(variable) in tokens:
        raise InputError(f"a tenant has the same token as {variable}; give each its own")
    if len(set(tokens)) < len(tokens):
        raise InputError("two tenants have the same token; give each its own")
    if not tokens and not is_loopback(host):
        raise InputError(f"on {host}, a tenant needs a token; set its token_env in {home.settings_file}")


@contextlib.contextmanager
def _alone(home: Home) -> Iterator[None]:
    lock = FileLock(dagster_home(home) / "up.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"`ontoscope up` is already running for {home.path}") from None
    try:
        yield
    finally:
        lock.release()


def _listen(host: str, port: int, flag: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = str(error).split("] ")[-1].split(" (")[0]
        raise InputError(f"port {port} cannot be used on {host} ({cause}); choose one with {flag}") from None


@contextlib.contextmanager
def _dagster(home: Home, port: int, web_url: str) -> Iterator[subprocess.Popen[bytes]]:
    folder = dagster_home(home)
    replace_text(folder / "workspace.yaml", named_text("resources.orchestration", "workspace.yaml"))
    with (folder / "server.log").open("w") as log:
        dagster = subprocess.Popen(
            [sys.executable, "-m", "dagster", "dev", "--host", HOST, "--port", str(port)],
            cwd=folder,
            env={
                **os.environ,
                "DAGSTER_HOME": str(folder),
                "ONTOSCOPE_HOME": str(home.path),
                WEB_URL_VARIABLE: web_url,
            },
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            # Its own process group, so that everything it starts can be stopped together.
            start_new_session=True,
        )
    # The pipe closes however this process ends, even by kill -9, and then nothing of Dagster is left.
    last_word = ["sh", "-c", 'read _; kill -s KILL -- "-$0" 2>/dev/null', str(dagster.pid)]
    with dagster, subprocess.Popen(last_word, stdin=subprocess.PIPE, start_new_session=True):
        try:
            yield dagster
        finally:
            for stop in _STOPS:
                signal.signal(stop, signal.SIG_IGN)
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(dagster.pid, signal.SIGINT)
                dagster.wait(SHUTDOWN_SECONDS)


def _watch(
    dagster: subprocess.Popen[bytes], home: Home, instance: dg.DagsterInstance, url: str, say: Callable[[str], None]
) -> None:
    first_hour, suspects = home.first_hour(), set[str]()
    while dagster.poll() is None and not _ask(url, "{ version }"):
        time.sleep(0.5)
    if dagster.poll() is None:
        say(f"The Dagster UI is at {url}. Ctrl-C stops it.")
    while dagster.poll() is None:
        suspects = upkeep.fail_dead_runs(home, instance, suspects)
        upkeep.forget_routine_runs(home, instance)
        # Older data moves the first partition back, which a running UI learns only by reloading.
        with contextlib.suppress(InputError):
            if (now := open_home(home.path).first_hour()) != first_hour and _ask(url, _RELOAD):
                first_hour = now
        time.sleep(UPKEEP_SECONDS)


def _ask(url: str, query: str) -> bool:
    try:
        return httpx.post(f"{url}/graphql", json={"query": query}, timeout=120, trust_env=False).is_success
    except httpx.HTTPError:
        return False
