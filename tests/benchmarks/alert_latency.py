"""From a webhook to the end of its investigation, under `ontoscope up` and an ingest load. Then a storm of alerts."""

import argparse
import asyncio
import os
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime

import dagster as dg
import httpx

from resources.lake.home import open_home
from resources.lake.incident_files import outcomes
from resources.lake.tenant import open_tenant
from resources.orchestration.instance import open_instance
from tests.alerts import alert, webhook
from tests.benchmarks.otlp_load import Template
from tests.benchmarks.senders import Http, Load
from tests.commands import json_lines, run
from tests.servers import wait_for
from tests.services import stack
from tests.services.shop import open_shop

STORM, BATCH = 5000, 50
FAILING_SECONDS = 8


@contextmanager
def ingest_load(up, spans_a_second):
    """From another tenant, whose harvests run as usual."""
    run("init", "--tenant", "busy")
    load, ended, began = Load([Template(number) for number in range(20)]), threading.Event(), time.monotonic()

    async def send():
        client, sending = Http(httpx.URL(up.receivers).port, "/t/busy/v1/traces"), []
        while not ended.is_set():
            sending += await load.at_rate(client, spans_a_second, 5)
        await asyncio.gather(*sending)
        await client.close()

    with ThreadPoolExecutor(1) as pool:
        sender = pool.submit(asyncio.run, send())
        try:
            yield
        finally:
            ended.set()
        sender.result()
    print(f"meanwhile {load.spans / (time.monotonic() - began):,.0f} spans a second were acknowledged")


def page(up, instance, tenant, alerts_at):
    """A new tenant's shop fails. Returns the seconds until the answer is stored, and until its run has ended."""
    run("init", "--tenant", tenant)
    with (
        open_shop(f"{up.receivers}/{tenant}/v1/traces", history_minutes=60) as (shop, _),
        ThreadPoolExecutor(4) as pool,
    ):
        shop.broken = "payments"
        time.sleep(FAILING_SECONDS)
        alerts, began = alerts_at(datetime.now(UTC)), time.time()
        bodies = [webhook(*alerts[first : first + BATCH]) for first in range(0, len(alerts), BATCH)]
        replies = pool.map(lambda body: stack.http.post(f"{up.receivers}/{tenant}/alertmanager", json=body), bodies)
        assert all(reply.is_success for reply in replies)
        acknowledged = time.time()
        done = dg.RunsFilter(job_name="investigate", statuses=[dg.DagsterRunStatus.SUCCESS])
        (record, *_) = wait_for(
            lambda: [
                each
                for each in instance.get_run_records(done, ascending=True)
                if each.dagster_run.tags["dagster/partition"].startswith(f"{tenant}:")
            ],
            pause=0.5,
        )
    (incidents,) = json_lines("incidents", "--tenant", tenant)
    found = [(each["alerts"], each["likeliest_cause"]) for each in incidents]
    with open_tenant(tenant) as opened:
        answered = min(each.first_answered.timestamp() for each in outcomes(opened).values())
    moments = {
        "acknowledged": acknowledged,
        "run started": record.start_time,
        "answer stored": answered,
        "run ended": record.end_time,
    }
    print(f"{tenant}: " + ", ".join(f"{name} {moment - began:.1f} s" for name, moment in moments.items()))
    print(f"  incidents, as alerts and likeliest cause: {found}")
    return answered - began, record.end_time - began


def one_alert(now):
    return [alert(now, service="frontend")]


def storm(now):
    services = ("frontend", "payments")
    return [alert(now, name=f"Rule{n % 7}", service=services[n % 2], route=f"/{n}") for n in range(STORM)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--spans-a-second", type=int, default=10_000, help="the load")
    parser.add_argument("--no-storm", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["ONTOSCOPE_HOME"]:
        with stack.up() as up, open_instance(open_home()) as instance, ingest_load(up, options.spans_a_second):
            trials = [page(up, instance, f"shop-{n}", one_alert) for n in range(options.trials)]
            if not options.no_storm:
                page(up, instance, "storm", storm)
        for name, times in zip(("the stored answer", "the run's end"), zip(*trials, strict=True), strict=True):
            print(f"one alert, to {name}: median {statistics.median(times):.1f} s, slowest {max(times):.1f} s")
