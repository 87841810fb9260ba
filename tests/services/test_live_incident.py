import dagster as dg
import polars as pl
import pytest

from resources.lake.incident_files import entries, outcomes
from resources.orchestration.instance import open_instance
from tests.commands import json_lines
from tests.servers import wait_for
from tests.services import stack
from tests.services.shop import open_shop

pytestmark = pytest.mark.system

RULE = {"alert": "PagesFailing", "expr": 'sum by (service) (rate(requests_total{code="500"}[10s])) > 1', "for": "5s"}


def test_a_failing_backend_is_named_while_the_alert_on_the_frontend_is_firing(tenant, tmp_path, model):
    model.plays("no idea")
    with (
        stack.up() as up,
        open_shop(f"{up.receivers}/shop/v1/traces") as (shop, metrics),
        stack.alertmanager(tmp_path, f"{up.receivers}/shop/alertmanager") as alertmanager,
        stack.prometheus(tmp_path, metrics, [RULE], alertmanager),
        open_instance(tenant.home) as instance,
    ):
        shop.broken = "payments"
        wait_for(lambda: outcomes(tenant))
        ((incident,),) = json_lines("incidents", "--tenant", "shop")
        assert (incident["origin"], incident["status"], incident["alerts"]) == ("alert", "open", 1)
        assert incident["likeliest_cause"] == "payments"
        tags = instance.get_runs(dg.RunsFilter(job_name="investigate"))[0].tags
        assert (tags["dagster/sensor_name"], tags["dagster/partition"]) == ("new_evidence", f"shop:{incident['id']}")
        wait_for(lambda: outcomes(tenant)[incident["id"]].evidence)
        (story,) = json_lines("trace", incident["id"])
        assert [(step["depth"], step["name"]) for step in story["steps"] if step["layer"] == "span"][:7] == [
            (0, "webhook alertmanager"),
            (1, "open incident"),
            (2, "sensor new_evidence"),
            (3, "run investigate"),
            (4, "asset evidence_bundle"),
            (4, "asset investigation"),
            (5, "chat scripted"),
        ]
        assert up.health().json()["status"] == "ok"

        shop.broken = None
        wait_for(lambda: "resolved" in pl.read_parquet(tenant.files("alerts", tenant.hours()))["status"])
        assert [entry.id for entry in entries(tenant)] == [incident["id"]]
