"""A simulated system, what happens in it, and the question that its owners would ask."""

import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question
from resources.config.clock import MINUTE, Window
from tests.systems import metrics
from tests.systems.conditions import Conditions
from tests.systems.faults import FAULTS, strike
from tests.systems.harmless import HARMLESS, differ_from_the_baseline, happen
from tests.systems.requests import served
from tests.systems.system import Habits, draw_system
from tests.systems.traces import spans_of
from tests.telemetry import land_file

ORIGIN = datetime(2024, 5, 10, 8, tzinfo=UTC)
OLD_BASELINE = Window(ORIGIN - timedelta(days=3, hours=2), ORIGIN - timedelta(days=3))
# Beside a fault, it could hide all that there is to see.
NOT_BESIDE = ("late_telemetry",)


@dataclass(frozen=True)
class Case:
    seed: int
    event: str
    # None if the system is healthy.
    cause: str | None
    question: Question
    habits: Habits
    services: int
    requests_a_minute: float


def draw_case(seed, healthy):
    """The case, and its tables. Faults and harmless events take turns, and each seed has a system of its own."""
    rng, events = np.random.default_rng([seed, healthy]), list(HARMLESS if healthy else FAULTS)
    system, event = draw_system(rng), events[seed % len(events)]
    habits, step = system.habits, system.habits.minutes_a_sample
    # Some tenants are new.
    start = 10 if habits.names_baseline else int(rng.choice([15, 30, 60, 60, 60, 60]))
    length = int(rng.integers(3, 5) * step if step > 1 else rng.integers(4, 11))
    conditions, onset = Conditions(rng, system, start + length), start + int(rng.integers(0, 2)) * step
    if healthy:
        happen(rng, conditions, event, onset)
    else:
        if habits.names_baseline:
            differ_from_the_baseline(rng, conditions)
        if rng.random() < 0.5:
            happen(rng, conditions, rng.choice([each for each in HARMLESS if each not in NOT_BESIDE]), start)
    cause = None if healthy else strike(rng, conditions, event, onset)
    tables = tables_of(rng, conditions, ORIGIN)
    if habits.names_baseline:
        old = Conditions(rng, system, OLD_BASELINE.length // MINUTE)
        old.states[system.entrance.name].long_polls[:] = conditions.states[system.entrance.name].long_polls[0]
        tables += tables_of(rng, old, OLD_BASELINE.start)
    window = Window(ORIGIN + start * MINUTE, ORIGIN + (start + length) * MINUTE)
    is_noticed = habits.names_symptom and (healthy or _reaches_users(rng, conditions, onset))
    comparison = comparison_of(window, OLD_BASELINE if habits.names_baseline else None)
    question = Question(comparison, system.entrance.name if is_noticed else None)
    case = Case(seed, event, cause, question, habits, len(system.services), system.requests_a_minute)
    return case, [*tables, ("catalogue", catalogue_of(system))]


def tables_of(rng, conditions, origin):
    habits = conditions.system.habits
    requests = metrics.requests_of(rng, conditions) if habits.requests or habits.logs else None
    tables = [("spans", spans_of(rng, conditions))] if habits.traces else []
    tables += [("metrics", metrics.request_metrics(habits, requests))] if habits.requests else []
    tables += [("metrics", metrics.resource_metrics(rng, conditions))] if habits.resources else []
    tables += [("logs", metrics.log_lines(rng, conditions, requests))] if habits.logs else []
    if conditions.changes:
        changes = pl.DataFrame(conditions.changes, ["at", "component", "kind", "summary"], orient="row")
        tables.append(("changes", changes.with_columns(pl.col("at") * 60_000)))
    time = pl.lit(origin) + pl.duration(microseconds=pl.col("at") * 1000)
    return [(name, table.with_columns(time=time).drop("at")) for name, table in tables]


def catalogue_of(system):
    calls = [";".join(each.calls) or None for each in system.services.values()]
    return pl.DataFrame({"name": list(system.services), "kind": "service", "calls": calls})


def land_tables(tenant, tables):
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, table) in enumerate(tables):
            table.write_parquet(path := Path(folder) / f"{number}.parquet")
            if rejected := land_file(tenant, name, path).rejected:
                raise RuntimeError(f"{rejected} rows of {name} were rejected")


def _reaches_users(rng, conditions, onset, count=200):
    _, ms, failed = served(rng, conditions, count)[conditions.system.entrance.name]
    before, after = slice(onset * count), slice(onset * count, None)
    return ms[after].mean() > 1.2 * ms[before].mean() or failed[after].mean() > failed[before].mean() + 0.005
