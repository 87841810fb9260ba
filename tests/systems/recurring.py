"""One simulated system over weeks, in which some faults come back."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question
from resources.config.clock import MINUTE, Window
from tests.systems.cases import NOT_BESIDE, ORIGIN, catalogue_of, tables_of
from tests.systems.conditions import Conditions
from tests.systems.faults import FAULTS, slow, strike
from tests.systems.harmless import HARMLESS, happen
from tests.systems.system import between, draw_system

WEAKNESSES, ONE_OFF_SHARE = 6, 0.25
# Of the weaknesses, those that also slow a service that nothing connects them to, as a shared disk would.
COUPLED_SHARE = 1 / 3
BASELINE_MINUTES = 20
# Never the same time of day, which would make a fault routine.
APART = timedelta(hours=5)


@dataclass(frozen=True)
class Weakness:
    fault: str
    service: str
    coupled: str | None
    delay_minutes: int


@dataclass(frozen=True)
class Event:
    question: Question
    cause: str
    # None for a fault that comes once.
    weakness: int | None


def draw_history(seed, count):
    """The incidents, each of which raised an alert, and the tables. A fault's strength is drawn anew each time."""
    rng = np.random.default_rng([seed, 2])
    system = draw_system(rng, round(between(rng, 8, 25)))
    weaknesses, step = [_weakness(rng, system) for _ in range(WEAKNESSES)], system.habits.minutes_a_sample
    start, length, events, tables = BASELINE_MINUTES * min(step, 2), max(10, 3 * step), [], []
    for origin in (ORIGIN + number * APART for number in range(count)):
        conditions = Conditions(rng, system, start + length)
        if rng.random() < 0.5:
            happen(rng, conditions, rng.choice([each for each in HARMLESS if each not in NOT_BESIDE]), start)
        which = None if rng.random() < ONE_OFF_SHARE else int(rng.integers(WEAKNESSES))
        if which is None:
            cause = strike(rng, conditions, rng.choice(list(FAULTS)), start)
        else:
            cause = _recur(rng, conditions, weaknesses[which], start)
        window = Window(origin + start * MINUTE, origin + (start + length) * MINUTE)
        events.append(Event(Question(comparison_of(window), alerted=True), cause, which))
        tables += tables_of(rng, conditions, origin)
    names = dict.fromkeys(name for name, _ in tables)
    joined = [
        (name, pl.concat([rows for own, rows in tables if own == name], how="diagonal_relaxed")) for name in names
    ]
    return system, events, [*joined, ("catalogue", catalogue_of(system))]


def _weakness(rng, system):
    inner = sorted(list(system.services.values())[1:], key=lambda each: -each.share)
    service, other = rng.choice([each.name for each in inner[: max(len(inner) * 2 // 3, 2)]], 2, replace=False).tolist()
    coupled = other if rng.random() < COUPLED_SHARE else None
    return Weakness(str(rng.choice(list(FAULTS))), service, coupled, int(rng.integers(2, 6)))


def _recur(rng, conditions, weakness, minute):
    states = conditions.states
    cause = FAULTS[weakness.fault](rng, conditions, states[weakness.service], conditions.since(minute))
    if weakness.coupled:
        slow(rng, conditions, states[weakness.coupled], conditions.since(minute + weakness.delay_minutes))
    return cause or weakness.service
