from datetime import UTC, datetime

import dagster as dg
import pytest

from observability_assets.operations import progress
from observability_assets.operations.progress import Progress, ProgressWatch
from resources.lake import inbox
from resources.lake.home import open_home
from resources.orchestration.instance import open_instance
from tests import building
from tests.telemetry import land

STATUS = dg.DagsterRunStatus
UNANSWERED = "an incident has not been investigated"
STALLED = "every tenant's work is late or failing"


@pytest.fixture
def instance(home):
    home.settings_file.write_text("[tenants.shop]\n[tenants.bank]\n")
    with open_instance(open_home()) as opened:
        yield opened


@pytest.fixture
def look(instance):
    watch = ProgressWatch(instance)
    return lambda: watch.look(open_home())


def harvest(instance, status, **tags):
    return instance.add_run(dg.DagsterRun("harvest", status=STATUS[status], tags=tags))


def with_incident(lake, name):
    land(tenant := lake.tenant_to_fill(name), alerts=[{"time": datetime.now(UTC), "name": "Down"}])
    building.harvest(tenant)
    building.incidents(tenant)


def test_work_is_stalled_only_when_every_tenant_is_behind(lake, instance, look, monkeypatch):
    with_incident(lake, "shop")
    assert look() == Progress()
    monkeypatch.setattr(progress, "LATE_SECONDS", -3600)
    assert look() == Progress("", {"shop": UNANSWERED})
    with_incident(lake, "bank")
    assert look() == Progress(STALLED, {"shop": UNANSWERED, "bank": UNANSWERED})
    instance.report_engine_event("working", harvest(instance, "STARTED", **{"dagster/backfill": "abc"}))
    assert look().stalled == STALLED


def test_data_that_waits_is_a_stall_unless_a_backfill_is_moving(tenant, instance, look, monkeypatch, tmp_path):
    tenant.home.settings_file.write_text("[tenants.shop]")
    (draft := tmp_path / "batch").touch()
    inbox.put(tenant, inbox.InboxBatch(datetime(2020, 1, 1, tzinfo=UTC), "spans", "otlp", "abc", draft), 0)
    assert look() == Progress()
    monkeypatch.setattr(progress, "LATE_SECONDS", -3600)
    behind = {"shop": "received data has not been collected"}
    assert look() == Progress(STALLED, behind)
    instance.report_engine_event("working", harvest(instance, "STARTED", **{"dagster/backfill": "abc"}))
    assert look() == Progress("", behind)
    monkeypatch.setattr(progress, "EVENT_SECONDS", 0)
    assert look() == Progress(STALLED, behind)


def test_a_tenant_is_behind_while_its_harvests_keep_failing(instance, look):
    for _ in range(2):
        harvest(instance, "FAILURE", tenant="shop")
    assert look() == Progress()
    last = harvest(instance, "FAILURE", tenant="shop")
    assert look() == Progress("", {"shop": f"its harvests fail; see run {last.run_id[:8]}"})
    harvest(instance, "SUCCESS", tenant="shop")
    assert look() == Progress()


def test_one_tenants_damaged_files_are_its_own_trouble(lake, look):
    with_incident(lake, "shop")
    lake.tenant_to_fill("shop").undated.manifest_path.write_text("{")
    found = look()
    assert (found.stalled, list(found.behind)) == ("", ["shop"])


def test_work_is_stalled_when_a_sensor_does_not_tick(look, monkeypatch):
    monkeypatch.setattr(progress, "TICK_SECONDS", -1)
    assert look().stalled == "the sensor new_data is off or failing"
