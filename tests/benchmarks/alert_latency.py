"""From an alert's webhook to the end of its investigation's run, under `ontoscope up`. Then a storm of alerts."""

import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import dagster as dg

from resources.lake.home import open_home
from resources.orchestration.instance import open_instance
from tests.alerts import alert, webhook
from tests.commands import json_lines, run
from tests.servers import wait_for
from tests.services import stack
from tests.services.shop import open_shop

TRIALS, STORM, BATCH = 5, 5000, 50
FAILING_SECONDS = 8


def page(up, instance, tenant, alerts_at):
    """A new tenant's shop fails. Returns the seconds until all is acknowledged and until it is investigated."""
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
    print(f"{tenant}: acknowledged in {acknowledged - began:.1f} s, investigated in {record.end_time - began:.1f} s")
    print(f"  incidents, as alerts and likeliest cause: {found}")
    return record.end_time - began


def one_alert(now):
    return [alert(now, service="frontend")]


def storm(now):
    services = ("frontend", "payments")
    return [alert(now, name=f"Rule{n % 7}", service=services[n % 2], route=f"/{n}") for n in range(STORM)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["ONTOSCOPE_HOME"]:
        with stack.up() as up, open_instance(open_home()) as instance:
            times = [page(up, instance, f"shop-{n}", one_alert) for n in range(TRIALS)]
            page(up, instance, "storm", storm)
        print(f"one alert: median {statistics.median(times):.1f} s, slowest {max(times):.1f} s")
