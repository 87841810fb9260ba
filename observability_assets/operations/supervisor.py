"""Starts the Dagster UI and its daemon, looks after them, and leaves no process behind."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import dagster as dg
import httpx

from observability_assets.reports.links import WEB_URL_VARIABLE
from resources.config.errors import InputError
from resources.lake.database import named_text
from resources.lake.files import replace_text
from resources.lake.home import Home, open_home
from resources.orchestration import upkeep
from resources.orchestration.instance import dagster_home

HOST = "127.0.0.1"
SHUTDOWN_SECONDS = 15
UPKEEP_SECONDS = 5
_RELOAD = "mutation { reloadWorkspace { __typename } }"
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def dagster_process(home: Home, port: int, web_url: str) -> Iterator[subprocess.Popen[bytes]]:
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
            for stop in STOPS:
                signal.signal(stop, signal.SIG_IGN)
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(dagster.pid, signal.SIGINT)
                dagster.wait(SHUTDOWN_SECONDS)


def watch(
    dagster: subprocess.Popen[bytes], home: Home, instance: dg.DagsterInstance, url: str, say: Callable[[str], None]
) -> None:
    first_hour, suspects = home.first_hour(), set[str]()
    while dagster.poll() is None and not _ask(url, "{ version }"):
        time.sleep(0.5)
    if dagster.poll() is None:
        say(f"The Dagster UI is at {url}. Ctrl-C stops it.")
    while dagster.poll() is None:
        suspects = upkeep.fail_dead_runs(home, instance, suspects)
        upkeep.forget_routine_runs(home, instance, UPKEEP_SECONDS)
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
