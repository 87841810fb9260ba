"""Five simulated days of metrics, sampled every five minutes. The last is the one that is judged."""

import math
import random
import shutil
from datetime import UTC, datetime

import polars as pl
import pytest

from observability_assets.baselines import profiles, thresholds
from observability_assets.detection.anomalies import anomalies_in
from observability_assets.detection.signal import comparison_of
from observability_assets.exam.series import scored
from observability_assets.incidents.episodes import episodes, signals_of
from observability_assets.operations.retention import expire
from observability_assets.ranking.window import Question, rank_window
from observability_assets.registry import GRAPH
from resources.config.clock import HOUR, Window, iso
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from tests import building
from tests.commands import json_lines, run
from tests.telemetry import at, configured, land, series, signals_in, window
from tests.web import served

DAY = 1440
# The minute at which the last day begins. That at which the first does is four days before it.
TODAY = -DAY


def today(hour):
    return TODAY + 60 * hour


def between(minute, start, end):
    return today(start) <= minute < today(end)


def nightly(minute):
    return 120 <= minute % DAY < 140


SHAPES = {
    ("backup", "cpu"): lambda m: 80 if nightly(m) else 10,
    ("backup", "latency_ms"): lambda m: 400 if nightly(m) else 50,
    ("stray", "latency_ms"): lambda m: 400 if nightly(m) or between(m, 6, 6.3) else 50,
    ("shop", "requests"): lambda m: 100 + 80 * math.sin(2 * math.pi * m / DAY),
    ("slow", "latency_ms"): lambda m: 900 if between(m, 8, 11) else 50,
    ("again", "latency_ms"): lambda m: 900 if between(m, 14, 14.3) or between(m, -34, -33.5) else 50,
    ("late", "wait_time_ms"): lambda m: 600 if between(m, 9.5, 9.8) else 20,
    ("idle", "cpu"): lambda m: 5 if between(m, 16, 17) else 60,
    # Another pod takes over for the last day.
    ("cart-7d9f8c6b5-x2x4k", "cpu"): lambda m: None if m >= TODAY else 80 if nightly(m) else 10,
    ("cart-6f7c9d8b5-k2x9p", "cpu"): lambda m: None if m < TODAY else 80 if nightly(m) else 10,
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    noise, rows = random.Random(1), []
    for (component, metric), shape in SHAPES.items():
        values = ((minute, shape(minute)) for minute in range(TODAY - 4 * DAY, today(18), 5))
        rows += [
            {"time": at(minute), "component": component, "metric": metric, "value": value * noise.gauss(1, 0.02)}
            for minute, value in values
            if value is not None
        ]
    with open_lake(open_home(folder := tmp_path_factory.mktemp("days"))) as lake:
        land(tenant := lake.tenant_to_fill("shop"), metrics=rows)
        building.refresh(tenant, profiles.PROFILES)
        for hour in tenant.hours(window(TODAY, 0)):
            building.builder(tenant).refresh(GRAPH["signals"], hour)
    return folder


@pytest.fixture
def days(built, home, tenant):
    shutil.copytree(built, home.path, dirs_exist_ok=True)
    return tenant


def troubles(tenant):
    found = episodes(signals_of(tenant, tenant.hours()))
    return {", ".join(each.components): Window(each.start, each.end) for each in found}


def test_anomalies_are_what_leaves_the_band_in_either_direction(days):
    found = {each.component: each for each in anomalies_in(days, window(TODAY, 0))}
    starts = {"stray": 6, "slow": 8, "late": 9.5, "again": 14, "idle": 16}
    assert {name: each.start for name, each in found.items()} == {name: at(today(n)) for name, n in starts.items()}
    assert found["idle"].detected_at == at(today(16) + 1)
    assert at(today(11) - 5) <= found["slow"].end <= at(today(11.5))


def test_a_nightly_job_opens_no_incident_and_the_same_burst_at_another_time_does(days):
    assert set(troubles(days)) == {"stray", "slow", "late", "again"}
    said = {each.component.owner.name: each.summary for each in signals_in(days, today(2), today(2.2))}
    assert said["backup"].endswith("as is usual at this time of day")


def test_a_long_fault_stays_one_incident_and_first_and_one_that_overlaps_it_is_another(days):
    found = troubles(days)
    assert found["slow"].start == at(today(8)) and at(today(11) - 5) <= found["slow"].end <= at(today(11) + 5)
    assert found["late"].start == at(today(9.5))
    for hour in (8.25, 9, 10.75):
        answer = rank_window(days, Question(comparison_of(window(today(hour), today(hour) + 10))))
        assert answer.likeliest == "slow"


def test_a_profile_knows_nothing_of_its_own_hour(days):
    def band():
        building.refresh(days, profiles.PROFILES)
        return [profiles.read(days, at(today(n))).collect().filter(owner="idle") for n in (4, 17)]

    before = band()
    land(days, metrics=[{"time": at(today(4) + 1), "component": "idle", "metric": "cpu", "value": 1e6}])
    after = band()
    assert after[0].equals(before[0])
    # One wild sample is not normal later either.
    assert after[1]["high"].item() == pytest.approx(before[1]["high"].item(), rel=0.02)


def test_a_daily_shape_narrows_the_band_and_stray_bursts_do_not(days, monkeypatch):
    monkeypatch.setattr(thresholds, "SHAPE_DAYS", 3)
    # The shop's busiest hour. Its quietest has about 20 requests.
    hour = at(today(6))
    rows = pl.concat(profiles.build(days, hour))
    shop, backup = (rows.filter(owner=name).row(0, named=True) for name in ("shop", "backup"))
    assert (shop["low"] < 20, 120 < shop["level_low"] < 170, shop["expected"]) == (
        True,
        True,
        pytest.approx(177, abs=4),
    )
    assert 9 < backup["level_low"] < backup["level_high"] < 11


def test_retention_does_not_have_profiles_built_again_from_less(days):
    tenant = configured(days, f"retention_days = {(datetime.now(UTC) - at(TODAY)).days + 1}")
    assert expire(tenant) > 48
    hour = at(today(2))
    kept = tenant.version(profiles.PROFILES, hour)
    building.refresh(tenant, profiles.PROFILES)
    assert tenant.version(profiles.PROFILES, hour) == kept


def test_the_component_page_draws_the_band_and_the_anomaly(days):
    building.builder(days).refresh(GRAPH["topology_graph"], days.hours()[-1])
    with served(days.home) as client:
        page = client.get("/t/shop/component?name=slow").text
    assert (page.count('<rect class="band"'), page.count('<rect class="anomaly"')) == (25, 1)


def test_with_a_short_history_the_hour_before_is_the_baseline(tenant, tmp_path):
    land(
        tenant, metrics=series("db", "cpu", [4] * 31 + [95] * 5 + [4] * 40) + series("web", "cpu", [60] * 70 + [2] * 6)
    )
    (found,) = json_lines("anomalies", "--tenant", "shop")
    assert [(each["component"], each["metric"]) for each in found] == [("db", "cpu"), ("web", "cpu")]
    assert [found[0][name] for name in ("start", "detected_at")] == [iso(at(31)), iso(at(33))]
    assert json_lines("anomalies", "--tenant", "shop", "--start", iso(at(0)), "--end", iso(at(31))) == [[]]
    key = f"component,scored_from,start,end\ndb,{iso(at(0))},{iso(at(33))},{iso(at(50))}\nweb,{iso(at(0))},,\n"
    (path := tmp_path / "windows.csv").write_text(key)
    # One window found at its start, and one false alarm: (1 - 0.11 + 1) / 2.
    assert "The standard score is 94.5" in run("exam", "--tenant", "shop", "--cases", path).stdout


@pytest.mark.parametrize(
    ("alarms", "points"),
    [([], -1), ([60, 70], 1), ([90], 0.8598), ([10], -1.11), ([60, 150], 1 - 0.11 * 0.8483), ([60, 1000], 0.89)],
)
def test_an_alarm_earns_more_the_earlier_it_is(alarms, points):
    assert scored("a", [Window(at(60), at(60) + HOUR)], list(map(at, alarms))).points == pytest.approx(points, abs=1e-3)
