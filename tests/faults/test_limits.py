import duckdb
import pytest

from resources.config.clock import iso
from resources.config.errors import InputError, shortage
from resources.graph.store import GraphStore
from tests.commands import error_of, json_lines
from tests.telemetry import at, land, land_texts, series

AGES = "--start", "2000-01-02", "--end", "2199-01-01"


def test_ages_are_refused_where_each_hour_costs_and_cost_nothing_elsewhere(tenant):
    land(tenant, metrics=series("web", "cpu", [4]))
    assert "longer than 92 days" in error_of("investigate", "--tenant", "shop", *AGES)
    assert "up to 92 days" in error_of("ask", "--tenant", "shop", "alerted", *AGES)
    assert json_lines("query", "--tenant", "shop", *AGES, "ASK {}")[0]["boolean"]


def test_too_many_windows_are_refused_before_any_is_investigated(tenant, tmp_path):
    land(tenant, metrics=series("web", "cpu", [4]))
    (path := tmp_path / "w.csv").write_text("start,end\n" + f"{iso(at(0))},{iso(at(1))}\n" * 100_001)
    assert "over 100,000 rows" in error_of("investigate", "--tenant", "shop", "--windows", path)


@pytest.mark.parametrize("query", ["ASK {}" + " " * 100_000, "ASK { FILTER " + "(" * 20_000])
def test_a_query_that_is_too_long_or_deep_is_refused(tenant, query):
    with pytest.raises(InputError, match="100,000 characters, and brackets 100 deep"):
        GraphStore([]).query(query)


def test_an_endless_name_costs_only_its_row(tenant):
    rows = "".join(f"{iso(at(0))},{'x' * length},cpu,1\n" for length in (16_384, 16_385))
    landed = land_texts(tenant, "metrics", {"m.csv": "time,component,metric,value\n" + rows})
    assert (landed.rejected, landed.first_reject.partition(", ")[2]) == (1, "line 3: a name is over 16,384 bytes")


def test_running_out_of_memory_names_the_setting(lake):
    lake.db.run("SET memory_limit = '8MB'")
    with pytest.raises(duckdb.OutOfMemoryException) as raised:
        lake.db.run("SELECT list(range::VARCHAR) FROM range(10_000_000)")
    assert "raise memory_limit_mb" in shortage(raised.value)
