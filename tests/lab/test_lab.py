"""The lab in brief. One fault is investigated, and every fault lasts until it has left its mark on the telemetry."""

import json
import time
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from observability_assets import on_demand
from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question
from resources.config.clock import Window
from resources.lake.tenant import open_tenant
from tests.lab import programs
from tests.lab.deployment import TENANT, deployed
from tests.lab.errors import LabError
from tests.lab.faults import FAULTS
from tests.lab.network import HOSTS
from tests.lab.traffic import Reply, customers
from tests.lab.trials import MINUTE, Period, Trial, investigate, next_minutes, sleep_until
from tests.servers import wait_for

RATE = 15
BASELINE = timedelta(seconds=12)
BY_NAME = {fault.name: fault for fault in FAULTS}
ORDER_PLACED, ORDER_FAILED, PAGE_FAILED = Reply("POST", 201), Reply("POST", 502), Reply("GET", 502)
# What the customers see of each fault.
SYMPTOMS = {
    "failing-api": [ORDER_FAILED],
    "bad-input": [ORDER_FAILED],
    "stalled-consumer": [ORDER_PLACED],
    "exhausted-pool": [PAGE_FAILED],
    "locked-table": [ORDER_FAILED, PAGE_FAILED],
    "stopped-redis": [ORDER_FAILED],
}


@pytest.mark.system
def test_real_faults_reach_ontoscope_and_a_bad_version_is_named(tmp_path):
    try:
        programs.require_all()
    except LabError as missing:
        pytest.skip(str(missing))
    with deployed(tmp_path) as lab:
        started = [program.process for program in lab.programs.values()]
        trial, requests = release_a_bad_version(lab)
        wait_for(lambda: all_arrived(requests), pause=2)
        answer = investigate(lab.home, trial)
        periods = {name: cause_briefly(lab, name) for name in SYMPTOMS}
        wait_for(lambda: "db_pool_requests_waiting" in "".join(stored("metrics")["metric"].unique()), pause=2)

    assert all(process.returncode is not None for process in started)
    assert not any(address.accepts() for address in lab.at.values())
    assert (answer["verdict"], answer["causes"][0]["service"]) == ("cause_found", "checkout")

    spans = stored("spans")

    def failed(period, service, kind):
        return during(spans, period).filter("failed", service=service, kind=kind)

    release = Period(trial.window.start, min(period.start for period in periods.values()))
    assert values(failed(release, "checkout", "server")["resource"], "service.version") == {"2.4.1"}
    charges = failed(periods["failing-api"], "checkout", "client")["attributes"]
    assert HOSTS["payments"] in values(charges, "server.address")
    assert 503 in values(charges, "http.response.status_code")
    assert "initech" in values(failed(periods["bad-input"], "checkout", "server")["attributes"], "customer.id")
    assert "PoolTimeout" in "".join(failed(periods["exhausted-pool"], "catalog", "server")["events"].drop_nulls())
    for name, server in (("locked-table", "postgres"), ("stopped-redis", "redis")):
        assert HOSTS[server] in values(failed(periods[name], "catalog", "client")["attributes"], "net.peer.name")
        assert HOSTS[server] in values(failed(periods[name], "checkout", "client")["attributes"], "server.address")
    stall = periods["stalled-consumer"]
    queued = during(spans, stall).filter(kind="producer")["span_id"]
    received = spans.filter(pl.col("parent_id").is_in(queued.implode()), kind="consumer")
    assert received["time"].min() >= stall.end
    assert set(stored("logs")["service"]) == {"storefront", "catalog", "checkout", "mailer"}


def test_missing_programs_are_named_with_their_packages(monkeypatch):
    monkeypatch.setattr(programs, "find", lambda program: program not in ("nginx", "initdb"))
    with pytest.raises(LabError, match=r"needs nginx, initdb\..* install nginx postgresql$"):
        programs.require_all()


def release_a_bad_version(lab):
    """Detectors count by the minute. So the baseline is the end of one, and the fault the start of the next."""
    lead = BASELINE + timedelta(seconds=2)
    sleep_until((datetime.now(UTC) + lead).replace(second=0, microsecond=0) + MINUTE - lead)
    start = datetime.now(UTC).replace(second=0, microsecond=0)
    with customers(lab.at["nginx"], RATE) as before:
        time.sleep(BASELINE.total_seconds())
    baseline = Period(start, next_minutes(1).start)
    sleep_until(baseline.end)
    fault = BY_NAME["bad-version"]
    with fault.cause(lab, None), customers(lab.at["nginx"], RATE) as after:
        wait_for(lambda: after.replies.count(ORDER_FAILED) >= 20)
    return Trial(fault, Period(baseline.end, next_minutes(1).start), baseline), before.replies + after.replies


def cause_briefly(lab, name):
    with customers(lab.at["nginx"], RATE) as traffic, BY_NAME[name].cause(lab, traffic):
        start = datetime.now(UTC)
        wait_for(lambda: all(traffic.replies.count(reply) >= 3 for reply in SYMPTOMS[name]))
        return Period(start, datetime.now(UTC))


def all_arrived(requests):
    """Each request is served by the storefront, and by one service behind it."""
    return len(stored("spans").filter(kind="server")) >= 2 * len(requests)


def stored(table):
    with open_tenant(TENANT) as tenant:
        now = datetime.now(UTC)
        on_demand.evidence_for(tenant, [Question(comparison_of(Window(now - MINUTE, now)))])
        return pl.read_parquet(tenant.files(table, tenant.hours()))


def during(rows, period):
    return rows.filter(pl.col("time").is_between(period.start, period.end))


def values(column, key):
    return {json.loads(each).get(key) for each in column}
