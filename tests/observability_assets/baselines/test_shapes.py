"""How a simulated service's metrics follow the week, and its traffic."""

import math
import random

import pytest

from observability_assets.baselines import profiles
from observability_assets.registry import GRAPH
from tests import building
from tests.telemetry import at, land, signals_in

DAY = 1440


def sampled(minutes, **shapes):
    noise = random.Random(1)
    return [
        {"time": at(minute), "component": "shop", "metric": name, "value": shape(minute) * noise.gauss(1, 0.02)}
        for name, shape in shapes.items()
        for minute in minutes
    ]


@pytest.mark.parametrize(("is_weekend", "level"), [(True, 40), (False, 100)])
def test_a_day_is_expected_to_be_like_that_day_of_the_last_two_weeks(tenant, is_weekend, level):
    weekend = (0, 1) if is_weekend else (3, 4)
    # One hour of each day is enough. The incident was a week ago.
    minutes = [minute - days * DAY for days in range(15) for minute in range(-30, 60, 5)]
    shapes = {
        "orders": lambda m: 40 if round(m / DAY) % 7 in weekend else 100,
        "steady": lambda m: 300 if round(m / DAY) == -7 else 100,
    }
    land(tenant, metrics=sampled([*minutes, *range(60 - DAY, -30, 30)], **shapes))
    building.refresh(tenant, profiles.HOURS, profiles.DAYS)
    building.builder(tenant).refresh(GRAPH[profiles.PROFILES], at(0))
    orders, steady = profiles.read(tenant, at(0)).sort("metric").collect().to_dicts()
    assert (orders["expected"], steady["expected"]) == pytest.approx((level, 100), rel=0.03)
    assert level - 30 < orders["level_low"] < level < orders["level_high"] < level + 30


def test_what_follows_traffic_is_expected_to_follow_a_surge_but_not_to_rise_alone(tenant):
    def requests(minute):
        return 1500 if 30 <= minute < 45 else 100 + 60 * math.sin(2 * math.pi * minute / DAY)

    shapes = {
        "requests": requests,
        "db_connections_active": lambda m: 2 + requests(m) / 10 + (140 if m >= 110 else 0),
        "latency_ms": lambda m: 20 + requests(m) / 10,
        "memory_bytes": lambda m: 3e9 if 30 <= m < 45 else 1e9,
    }
    land(tenant, metrics=sampled([*range(-3 * DAY, -60, 30), *range(-60, 120)], **shapes))
    building.refresh(tenant, profiles.HOURS, profiles.DAYS)
    for hour in (0, 60):
        building.builder(tenant).refresh(GRAPH["signals"], at(hour))
    surge = {each.subject: each for each in signals_in(tenant, 30, 40)}
    excused = {name for name, each in surge.items() if each.summary.endswith("as is usual for this much traffic")}
    assert (set(surge), excused) == (set(shapes), {"db_connections_active"})
    (alone,) = signals_in(tenant, 110, 120)
    assert alone.subject == "db_connections_active" and "usual" not in alone.summary
    assert alone.severity > 3 * surge[alone.subject].severity
