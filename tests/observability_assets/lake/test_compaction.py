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
