import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import dagster as dg
import duckdb
import httpx
import pytest

from observability_assets import runs
from observability_assets.datasets import builder
from observability_assets.interfaces.cli import entry, main
from observability_assets.interfaces.web import app, routing
from observability_assets.interfaces.web.site import Done
from resources.orchestration.instance import open_instance
from tests.commands import ONTOSCOPE
from tests.model import busy_database
from tests.servers import wait_for
from tests.web import served

LONG_QUERY = "CREATE TABLE total AS SELECT sum(hash(range)) FROM range(1e8::BIGINT)"


@pytest.fixture(autouse=True)
def as_in_a_terminal():
    earlier = {stop: signal.signal(stop, signal.default_int_handler) for stop in (signal.SIGINT, signal.SIGTERM)}
    yield
    for stop, handler in earlier.items():
        signal.signal(stop, handler)


@contextmanager
def started(*arguments, program=ONTOSCOPE):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([program, *arguments], text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def press_ctrl_c(process):
    """A terminal signals the whole group, and leaves standard input open."""
    os.killpg(process.pid, signal.SIGINT)
    return process.wait(120), process.stderr.read()


def interrupted_query(*_):
    with duckdb.connect() as db:
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        db.execute(LONG_QUERY)


@pytest.mark.system
def test_mcp_stops_while_it_waits_for_input(tenant):
    busy_database(tenant)
    with started("mcp", "--tenant", "shop") as process:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["id"] == 1
        assert press_ctrl_c(process) == (-signal.SIGINT, "")


@pytest.mark.system
@pytest.mark.parametrize("work", ["time.sleep(900)", "raise KeyboardInterrupt"], ids=["busy", "a stopped run"])
def test_work_in_a_subprocess_does_not_hold_up_the_exit(work):
    script = f"""
import contextlib, functools, threading, time
from observability_assets.interfaces.subprocess import in_subprocess
from resources.config.errors import InputError

def ask():
    with contextlib.suppress(InputError):
        in_subprocess("it", 900, functools.partial(exec, "import time; print(flush=True); {work}"))

with contextlib.suppress(KeyboardInterrupt):
    threading.Thread(target=ask).start()
    time.sleep(900)
"""
    with started("-c", script, program=sys.executable) as process:
        process.stdout.readline()
        assert press_ctrl_c(process) == (0, "")


@pytest.mark.system
def test_the_demo_stops_in_the_middle_of_a_run(home):
    with open_instance(home) as instance, started("demo", "--no-ui") as process:

        def is_building():
            harvests = instance.get_runs(dg.RunsFilter(job_name="harvest"))
            return any(instance.all_logs(run.run_id, dg.DagsterEventType.STEP_SUCCESS) for run in harvests)

        wait_for(is_building, pause=0.5)
        status, said = press_ctrl_c(process)
    assert (status, "Traceback" in said, "error" in said) == (130, False, False), said


def test_a_command_stops_in_the_middle_of_a_query_but_other_errors_show(monkeypatch):
    monkeypatch.setattr(main, "main", interrupted_query)
    with pytest.raises(SystemExit, match="130"):
        entry.main()
    monkeypatch.setattr(main, "main", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        entry.main()


def test_a_run_that_stops_in_the_middle_of_a_query_is_not_reported_as_a_failure(tenant):
    busy_database(tenant)
    with pytest.raises(KeyboardInterrupt):
        runs.materialize(tenant, tenant.hours(), ["spans"], on_step=interrupted_query)
    builder.on_step_done.set(lambda step: None)


def test_a_request_that_outlasts_the_server_leaves_no_traceback(tenant, monkeypatch, capfd):
    busy_database(tenant)
    asked, released = threading.Event(), threading.Event()
    monkeypatch.setattr(app, "SHUTDOWN_SECONDS", 0.1)
    monkeypatch.setitem(routing.VIEWS, ("GET", "slow"), lambda visit: Done("/", [asked.set(), released.wait(60)]))
    with ThreadPoolExecutor() as pool:
        with served(tenant.home) as client:
            reply = pool.submit(httpx.get, f"{client.base_url}/api/t/shop/slow", trust_env=False, timeout=60)
            assert asked.wait(60)
        released.set()
        assert reply.result().status_code == 500
    assert "Traceback" not in capfd.readouterr().err
