import polars as pl
import pyarrow.parquet as pq
import pytest

from observability_assets.lake import compaction
from observability_assets.registry import GRAPH
from tests.building import builder
from tests.telemetry import at, call, land, line, series, stored


@pytest.mark.parametrize("table", ["spans", "logs", "metrics"])
def test_an_hour_sorted_in_slices_is_the_same_as_one_sorted_whole(tenant, monkeypatch, table):
    for minutes in (range(39, -1, -1), range(20, 60)):
        spans = [each for n in minutes for each in call(n, "web", "db")]
        land(tenant, spans=spans, logs=[line(n, "db", "fine") for n in minutes], metrics=series("db", "cpu", minutes))
    # The same span again, with a time in another slice.
    land(tenant, spans=[{**spans[0], "time": at(1)}])
    whole = stored(tenant, table)
    monkeypatch.setattr(compaction, "ROWS_A_MEGABYTE", 0.01)
    builder(tenant, rebuild=True).materialize(GRAPH[table], at(0))
    assert pq.read_metadata(tenant.file(table, at(0))).num_row_groups > 4
    assert stored(tenant, table).rows() == whole.rows()
    assert compaction.account(table, tenant, at(0)).balances


@pytest.mark.parametrize("table", ["spans", "logs", "metrics"])
@pytest.mark.parametrize(("rows", "balances"), [([0, 1], True), ([0], False), ([0, 0], False), ([0, 0, 1], False)])
def test_the_account_finds_a_lost_or_doubled_row_without_placing(tenant, monkeypatch, table, rows, balances):
    first, second = {
        "spans": call(0, "web", "db")[:2],
        "logs": [line(0, "db", "a"), line(1, "db", "b")],
        "metrics": series("db", "cpu", [1, 2], attributes='{"core": "0"}'),
    }[table]
    land(tenant, **{table: [first, second]})
    land(tenant, **{table: [second]})
    stored(tenant, table)
    pl.read_parquet(path := tenant.file(table, at(0)))[rows].write_parquet(path)
    monkeypatch.delattr(compaction, "placed_rows")
    assert compaction.account(table, tenant, at(0)).balances is balances
