"""What `ontoscope up` takes while nothing arrives, once it has investigated an alert for each tenant."""

import argparse
import os
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime

import dagster as dg
import psutil

from resources.lake.home import open_home
from resources.orchestration.instance import open_instance
from tests.alerts import alert, webhook
from tests.servers import wait_for
from tests.services import stack

UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]
# Longer than `refresh_seconds`, after which the last harvest is due.
SETTLING_SECONDS = 140
NAMES = {"ontoscope up": "web app", "code_server": "code server", "-daemon": "daemon", "-webserver": "Dagster UI"}


def name_of(process):
    command = " ".join(process.cmdline())
    return next((name for mark, name in NAMES.items() if mark in command), process.name())


def cpu_seconds(process):
    """With that of its children that have ended, such as runs."""
    return sum(process.cpu_times()[:4])


def settle(instance):
    quiet_since = time.monotonic()
    while time.monotonic() - quiet_since < SETTLING_SECONDS:
        time.sleep(1)
        if instance.get_runs_count(dg.RunsFilter(statuses=UNFINISHED)):
            quiet_since = time.monotonic()


def measure(up, instance, seconds):
    server, before, rows = psutil.Process(up.process.pid), {}, {}
    for process in (server, *server.children(recursive=True)):
        # The last run's processes may still be ending.
        with suppress(psutil.NoSuchProcess):
            before[process] = cpu_seconds(process)
    runs = instance.get_runs_count()
    time.sleep(seconds)
    for process, cpu in before.items():
        with suppress(psutil.NoSuchProcess):
            memory, share = process.memory_full_info(), (cpu_seconds(process) - cpu) / seconds
            rows[f"{process.pid} {name_of(process)}"] = share, memory.pss / 1e6, memory.rss / 1e6
    rows["all"] = tuple(map(sum, zip(*rows.values(), strict=True)))
    for name, (share, pss, rss) in rows.items():
        print(f"{name:20} {share:5.1%} of a core, {pss:5.0f} MB ({rss:.0f} MB if shared pages count in each process)")
    print(f"{instance.get_runs_count() - runs} scheduled runs fell within the {seconds} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenants", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=120)
    options = parser.parse_args()
    names = [f"shop-{number}" for number in range(options.tenants)]
    with tempfile.TemporaryDirectory() as os.environ["ONTOSCOPE_HOME"]:
        open_home().settings_file.write_text("".join(f"[tenants.{name}]\n" for name in names))
        with stack.up() as up, open_instance(open_home()) as instance:
            for name in names:
                firing = webhook(alert(datetime.now(UTC), service="cart"))
                stack.http.post(f"{up.receivers}/{name}/alertmanager", json=firing).raise_for_status()
            done = dg.RunsFilter(job_name="investigate", statuses=[dg.DagsterRunStatus.SUCCESS])
            wait_for(lambda: instance.get_runs_count(done) >= len(names), seconds=600, pause=1)
            settle(instance)
            measure(up, instance, options.seconds)
