"""However data, settings and builds are interleaved, the files end up as those of one clean build."""

import random

import polars as pl
import pytest

from observability_assets.datasets.declaration import Dataset
from observability_assets.datasets.planning import Planner
from observability_assets.incidents import register
from observability_assets.ranking import hourly
from observability_assets.registry import GRAPH
from resources.lake.home import open_home
from resources.lake.partition import UNDATED
from resources.lake.tenant import open_lake
from tests import building
from tests.telemetry import at, call, configured, land, land_file, line, series

HOURLY = [each for each in GRAPH.hourly if isinstance(each, Dataset)]
SETTINGS = [
    "",
    'pod_patterns = ["^(db)_[a-z]$"]',
    'switched_off = ["changes", "chat"]',
    'metric_families = { cpu = ["^strain$"] }',
]


def late_files(dice, folder):
    """A fault on db_a near an hour's edge, with its record, cut by table and time into files in a random order."""
    onset = dice.choice([58, 61, 64])
    minutes, is_sick = range(onset - 25, onset + 9), range(onset, onset + 5).__contains__
    tables = {
        "spans": [each for n in minutes for each in call(n, "web", "db_a", work_ms=900 if is_sick(n) else 10)],
        "metrics": series("db_a", "strain", [(95 if is_sick(n) else 4) if n in minutes else None for n in range(80)]),
        "logs": [line(n, "db_a", "ERROR slow" if is_sick(n) else "fine") for n in minutes],
        "changes": [{"time": at(n), "component": "db_a", "summary": f"Deploy {n}"} for n in (-130, onset - 3)],
        "alerts": [{"time": at(n), "end_time": at(n + 2), "name": "Slow", "component": "web"} for n in (55, onset + 2)],
        "chat": [{"time": at(n), "message": "site is down"} for n in (56, onset + 3)],
        "catalogue": [{"name": name, "kind": "service", "team": "all"} for name in ("web", "db")],
    }
    files = []
    for table, rows in tables.items():
        cut = dice.randrange(1, len(rows))
        for number, part in enumerate([rows[:cut], rows[cut:]]):
            pl.DataFrame(part).write_csv(path := folder / f"{table}-{number}.csv")
            files.append((table, path))
    return dice.sample(files, len(files))


def run_what_is_due(tenant, cursor):
    """As the daemon does: the catalogue by its automation condition, then one run over the sensor's plan."""
    building.refresh(tenant, "catalogue_graph")
    plan, cursor = Planner(GRAPH).due(tenant, [], cursor)
    selected = plan.assets(plan.hours)
    for dataset in (each for each in HOURLY if each.name in selected):
        builder = building.builder(tenant)
        builder.refresh_earlier(dataset, plan.hours)
        for hour in plan.hours:
            builder.materialize(dataset, hour)
    return cursor


def files_of(tenant):
    """A file's name holds the hash of its content."""
    found = {
        (place, name): version.file
        for place in (UNDATED, *tenant.hours())
        for name, version in tenant.partition(place).manifest().matching("*").items()
    }
    # An incident keeps the id that it was first given.
    del found[UNDATED, "incidents"]
    return found, [each.model_dump(exclude={"id", "merged"}) for each in register.stored(tenant)]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 6))])
def test_any_order_of_late_data_settings_and_builds_ends_as_one_clean_build(tenant, tmp_path, monkeypatch, seed):
    dice, settings, cursor = random.Random(seed), "", ""
    files = late_files(dice, tmp_path)
    for table, path in files:
        land_file(tenant, table, path)
        if dice.random() < 0.3:
            tenant = configured(tenant, settings := dice.choice(SETTINGS))
        way, hours = dice.choice(["alone", "with its inputs", "by the daemon", "incidents"]), tenant.hours()
        if way == "by the daemon":
            cursor = run_what_is_due(tenant, cursor)
        elif way == "incidents":
            building.incidents(tenant)
        elif hours:
            for dataset in dice.sample(HOURLY, 8):
                builder = building.builder(tenant)
                (builder.materialize if way == "alone" else builder.refresh)(dataset, dice.choice(hours))
    if seed % 2:
        building.harvest(tenant)
    else:
        run_what_is_due(tenant, cursor)
        building.incidents(tenant)

    monkeypatch.setenv("ONTOSCOPE_HOME", str(tmp_path / "clean"))
    with open_lake(open_home()) as lake:
        clean = configured(lake.tenant_to_fill("shop"), settings)
        for table, path in files:
            land_file(clean, table, path)
        building.harvest(clean)
        assert any(hourly.read(clean, hour) for hour in clean.hours())
        assert files_of(tenant) == files_of(clean)
    assert Planner(GRAPH).plan(tenant, tenant.hours()).hours == []


def test_a_late_change_makes_the_rankings_of_the_next_seven_days_stale(tenant):
    day = 24 * 60
    for start in (0, -4 * day, -9 * day):
        rows = series("db", "cpu", [4] * 30 + [90] * 4)
        land(tenant, metrics=[{**row, "time": at(start + number)} for number, row in enumerate(rows)])
    building.harvest(tenant)
    land(tenant, changes=[{"time": at(-8 * day), "component": "db", "summary": "Deploy"}])
    plan, _ = Planner(GRAPH).due(tenant, [], "")
    assert [hour for hour in plan.hours if "chain_ranking" in plan.by_hour[hour]] == [at(-4 * day)]
