import itertools
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import dagster as dg
import httpx
import polars as pl
import psutil
import pytest

from resources.lake import inbox
from resources.lake.incident_files import entries, outcomes
from resources.orchestration.instance import open_instance
from tests.alerts import alert, webhook
from tests.otlp import otlp_span, request
from tests.servers import wait_for
from tests.services import stack

pytestmark = pytest.mark.system


def span_ids(tenant):
    files = tenant.files("spans", tenant.hours())
    return sorted(int(each, 16) for each in pl.read_parquet(files)["span_id"]) if files else []


def send_span(up, now, number):
    reply = stack.http.post(f"{up.receivers}/shop/v1/traces", json=request("Spans", [otlp_span(now, number)]))
    assert reply.status_code == 200


def test_what_was_acknowledged_before_a_kill_is_there_once_after_a_restart(tenant):
    now, acknowledged = datetime.now(UTC), []
    firing = webhook(alert(now, service="cart"))

    def send_until_refused(up):
        with suppress(httpx.TransportError):
            for number in itertools.count(1):
                send_span(up, now, number)
                acknowledged.append(number)

    with stack.up() as up, ThreadPoolExecutor() as pool:
        sending = pool.submit(send_until_refused, up)
        wait_for(lambda: len(acknowledged) >= 20)
        started = psutil.Process(up.process.pid).children(recursive=True)
        assert stack.http.post(f"{up.receivers}/shop/alertmanager", json=firing).is_success
        up.process.kill()
        sending.result()
    assert stack.survivors(started) == []

    with stack.up() as up:
        wait_for(lambda: outcomes(tenant))
        # A sender repeats what it is unsure of.
        for number in (acknowledged[-1], acknowledged[-1] + 1):
            send_span(up, now, number)
        assert stack.http.post(f"{up.receivers}/shop/alertmanager", json=firing).is_success
        wait_for(lambda: not inbox.waiting(tenant) and len(span_ids(tenant)) > len(acknowledged))
    assert span_ids(tenant) == [*acknowledged, acknowledged[-1] + 1]
    assert len(entries(tenant)) == 1
    assert pl.read_parquet(tenant.files("alerts", tenant.hours())).height == 1


def test_a_killed_run_is_run_again_and_doubles_nothing(tenant):
    harvests = dg.RunsFilter(job_name="harvest", tags={"dagster/sensor_name": "new_data"})
    with stack.up() as up, open_instance(tenant.home) as instance:
        send_span(up, datetime.now(UTC), 1)
        killed = wait_for(lambda: instance.get_runs(harvests))[0].run_id
        step = wait_for(lambda: instance.all_logs(killed, dg.DagsterEventType.STEP_SUCCESS))[0]
        os.kill(step.dagster_event.pid, signal.SIGKILL)
        retries = dg.RunsFilter(tags={"dagster/parent_run_id": killed}, statuses=[dg.DagsterRunStatus.SUCCESS])
        wait_for(lambda: instance.get_runs(retries))
        assert instance.get_run_by_id(killed).is_failure
    assert span_ids(tenant) == [1]
    assert len(tenant.files("chain_ranking", tenant.hours())) == 1
