import polars as pl
import pytest

from observability_assets.lake import compaction, pieces, placing
from observability_assets.lake.merging import Merger
from observability_assets.registry import GRAPH
from tests.building import builder
from tests.telemetry import at, call, land, line, series, stored


def land_minutes(tenant, minutes):
    spans, logs = [each for n in minutes for each in call(n, "web", "db")], [line(n, "db", "fine") for n in minutes]
    samples = [
        {"time": at(n), "component": "db", "metric": "cpu", "value": n + len(minutes) * minutes[0]} for n in minutes
    ]
    land(tenant, spans=spans, logs=logs, metrics=samples)


@pytest.mark.parametrize("table", ["spans", "logs", "metrics"])
def test_an_hour_in_pieces_has_the_rows_of_one_kept_whole(tenant, monkeypatch, table):
    land_minutes(tenant, range(39, -1, -1))
    land_minutes(tenant, range(20, 60))
    whole = stored(tenant, table)
    monkeypatch.setattr(pieces, "ROWS_A_PIECE", 15)
    builder(tenant, rebuild=True).materialize(GRAPH[table], at(0))
    assert len(tenant.files(table, [at(0)])) > 4
    assert stored(tenant, table).rows() == whole.rows()
    account = compaction.account(table, tenant, at(0))
    assert (account.balances, account.duplicates) == (True, {"spans": 60, "logs": 20, "metrics": 0}[table])


@pytest.mark.parametrize("table", ["spans", "logs", "metrics"])
def test_new_rows_cost_only_their_own_pieces_and_give_the_files_of_a_rebuild(tenant, monkeypatch, table):
    monkeypatch.setattr(pieces, "ROWS_A_PIECE", 12)
    land_minutes(tenant, range(50))
    stored(tenant, table)
    merged, rows_of = [], Merger.rows_of
    monkeypatch.setattr(Merger, "rows_of", lambda self, piece: merged.append(piece.rows) or rows_of(self, piece))
    for late in (50, 3.5):
        land_minutes(tenant, [late])
        stored(tenant, table)
    assert 0 < sum(merged) <= 3 * 12
    extended = tenant.files(table, [at(0)])
    builder(tenant, rebuild=True).materialize(GRAPH[table], at(0))
    assert tenant.files(table, [at(0)]) == extended


def test_the_limit_on_series_is_for_the_hour_however_it_is_cut(tenant, monkeypatch):
    monkeypatch.setattr(pieces, "ROWS_A_PIECE", 4)
    monkeypatch.setattr(placing, "MAX_SERIES", 1)
    land(tenant, metrics=series("db", "cpu", [1] * 10, attributes='{"core": "0"}'))
    assert stored(tenant, "metrics")["dropped"].null_count() == 10
    land(tenant, metrics=series("db", "cpu", [2] * 60, attributes='{"core": "1"}')[40:])
    assert stored(tenant, "metrics").filter(series="overflow")["value"].to_list() == [1] * 10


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
    pl.read_parquet(path := tenant.file(table, at(0))).sort("time", "^span_id$")[rows].write_parquet(path)
    monkeypatch.delattr(compaction, "placed_rows")
    assert compaction.account(table, tenant, at(0)).balances is balances


def test_series_whose_names_differ_only_in_every_eighth_byte_stay_apart(tenant):
    names = [f"service{first}-7d9f8c6b5-2222{last}" for first in range(10) for last in range(10)]
    land(
        tenant, metrics=[{"time": at(1), "component": name, "metric": "up", "value": n} for n, name in enumerate(names)]
    )
    assert stored(tenant, "metrics").sort("value")["component"].to_list() == names
