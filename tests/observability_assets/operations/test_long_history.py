"""`ingest` of many small hours."""

import dagster as dg
import polars as pl
import pytest

from observability_assets import runs
from observability_assets.datasets import step
from observability_assets.registry import GRAPH
from observability_assets.workers import sharing_hours
from resources.config.errors import InputError
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import key_of
from tests import commands
from tests.building import refresh
from tests.telemetry import land_file, series


@pytest.fixture
def samples(tmp_path):
    """Twenty-six hours. The latency is ten times as high for half of the twenty-first."""
    values = [800 if 242 <= step < 248 else 80 + step % 3 for step in range(26 * 12)]
    pl.DataFrame(series("web", "latency_ms", values, every=5)).write_parquet(path := tmp_path / "samples.parquet")
    return path


def files_of(tenant):
    """A file's name holds the hash of its content."""
    manifests = {hour: tenant.partition(hour).manifest() for hour in tenant.hours()}
    return {(hour, name): each.file for hour, found in manifests.items() for name, each in found.matching("*").items()}


def test_workers_build_what_one_process_does_and_each_hour_is_in_dagster(home, tenant, samples, tmp_path):
    (done,) = commands.json_lines("ingest", "--tenant", "shop", "--format", "metrics", samples)
    assert (done["rows"], done["hours"]) == ({"metrics": 312}, 26)
    assert tenant.version("signals", tenant.hours()[20]).rows
    with open_lake(open_home(tmp_path / "alone")) as lake:
        land_file(alone := lake.tenant_to_fill("shop"), "metrics", samples)
        refresh(alone, *(each.name for each in GRAPH.hourly))
        assert files_of(tenant) == files_of(alone)
    assert not list(tenant.folder.rglob(".lock*"))
    keys = [key_of("shop", hour) for hour in tenant.hours()]
    with open_instance(home) as instance:
        for asset in map(dg.AssetKey, ("metrics", "signals", "coverage")):
            assert instance.get_materialized_partitions(asset) == set(keys)
            assert instance.get_latest_materialization_event(asset).asset_materialization.partition == keys[-1]
        records = instance.fetch_materializations(dg.AssetKey("metrics"), limit=100).records
        assert {instance.get_run_by_id(each.run_id).status for each in records} == {dg.DagsterRunStatus.SUCCESS}
        assert len(instance.all_logs(records[0].run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)) >= 26
    assert {each.asset_materialization.metadata["dagster/partition_row_count"].value for each in records} == {12}
    assert sum("preview" in each.asset_materialization.metadata for each in records) == step.LATEST_PREVIEWED


def test_a_workers_error_names_its_cause(tenant, samples):
    land_file(tenant, "metrics", samples)
    (segment,) = tenant.segments("metrics", hour := tenant.hours()[3])
    tenant.segment_file(segment, hour).unlink()
    with sharing_hours(tenant), pytest.raises(InputError, match=r"metrics failed .* is missing or cut short"):
        runs.materialize(tenant, tenant.hours(), ["metrics"])


@pytest.mark.parametrize(("first", "is_told"), [("2021-03-04", True), ("2023-12-01", False)])
def test_a_file_that_spans_years_says_first_what_it_will_cost(tmp_path, first, is_told):
    rows = [f"{day}T10:00,web,deployment,Release" for day in (first, "2024-01-02")]
    (path := tmp_path / "changes.csv").write_text("\n".join(["time,component,kind,summary", *rows]))
    done = commands.run("ingest", "--tenant", "shop", "--format", "changes", path)
    assert done.returncode == 0
    assert done.stderr.startswith(f"These rows fall in 2 hours, from {first} to 2024-01-02. Building") == is_told
