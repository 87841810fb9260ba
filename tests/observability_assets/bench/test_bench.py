import pyarrow.compute as pc
import pytest

from observability_assets.bench import replay
from observability_assets.bench.load import TABLES
from observability_assets.rollups.streaming import tallied
from resources.config.errors import InputError
from resources.lake.row_groups import row_groups
from tests import building
from tests.commands import error_of, json_lines
from tests.estate import files_in, landed


@pytest.fixture
def shop(tenant, tmp_path):
    building.harvest(landed(tenant, files_in(tmp_path / "files")))
    return tenant


@pytest.mark.system
def test_replay_measures_every_side_on_a_tenants_own_lake(shop):
    (found,) = json_lines("bench", "replay", "--tenant", "shop", "--seconds", "0.02", "--rate", "1000000000")
    assert all(found[table][side] > 0 for table in TABLES for side in ("ours", "duckdb", "baseline", "decode"))
    assert [(found[table]["simulated"], found[table]["by_workers"][0]["workers"]) for table in TABLES] == [
        (False, 1)
    ] * 3
    projection = found["projection"]
    assert projection["is_projection"]
    assert projection["machines_for_json"] > projection["machines_for_parquet"] >= 1e9 / found["spans"]["ours"]
    assert (shop.home.tenants(), list(shop.home.path.glob("scratch/*/tenants"))) == (["shop"], [])


def test_replay_refuses_a_rollup_that_differs_from_the_baseline(shop, monkeypatch):
    def miscounted(tally, group):
        table = tallied(tally, group)
        return table.set_column(table.column_names.index("lines"), "lines", pc.add(table["lines"], 1))

    replay.check("logs", groups := row_groups(shop.files("logs", shop.hours())))
    monkeypatch.setattr(replay, "tallied", miscounted)
    with pytest.raises(InputError, match="differs from the baseline"):
        replay.check("logs", groups)


def test_replay_names_a_tenant_that_does_not_exist():
    assert "nobody" in error_of("bench", "replay", "--tenant", "nobody")


@pytest.mark.system
def test_the_pipeline_goes_through_every_stage_and_leaves_nothing(home):
    (found,) = json_lines("bench", "pipeline", "--spans", "40000")
    stages = {row["stage"]: row for row in found["stages"]}
    assert {"landing CSV", "span joins", "log templates", "detectors", "gate", "load", "investigation"} <= set(stages)
    assert 0 < found["dagster_seconds"] < found["harvest_seconds"] < found["total_seconds"]
    assert found["floor_seconds"] > 0
    assert (bool(found["likeliest_cause"]), home.tenants()) == (True, [])
