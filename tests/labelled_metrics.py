"""Simulated metrics with labels, with or without a fault planted in some slices."""

import itertools
from dataclasses import dataclass

import numpy as np
import polars as pl

from observability_assets.slices.metrics.table import MetricTable
from observability_assets.slices.search import Attributes

KINDS = ("failure ratio", "event count", "mean latency", "gauge")
SITUATIONS = ("quiet", "all alike", "one slice", "several slices", "slice began early")


@dataclass(frozen=True)
class Case:
    table: MetricTable
    planted: set[frozenset]


def attributes_of(labels: list[dict[str, str]]) -> Attributes:
    pairs = [(row, key, value) for row, each in enumerate(labels) for key, value in each.items()]
    return Attributes(pl.DataFrame(pairs, ["row", "key", "value"], orient="row"), len(labels))


def simulate(kind: str, situation: str, seed: int) -> Case:
    """The sizes, skew, noise and length of history all vary with the seed."""
    random = np.random.default_rng([seed, KINDS.index(kind), SITUATIONS.index(situation)])
    sizes = random.integers(2, 9, random.integers(2, 6))
    cells = np.array(list(itertools.product(*map(range, sizes))))
    columns = 1 + random.choice([4, 12, 60])

    def by_label(spread, *shape):
        return np.exp(sum(random.normal(0, spread, (size, *shape))[cells[:, key]] for key, size in enumerate(sizes)))

    traffic = by_label(1.0) * random.lognormal(0, 0.7, len(cells))
    traffic *= 10 ** random.uniform(3.3, 5.5) / traffic.sum()
    kept = np.argsort(-traffic)[: min(max((traffic > 1).sum(), 4), 600)]
    cells, traffic = cells[kept], traffic[kept]
    shape = (len(cells), columns)
    requests = random.poisson(traffic[:, None] * random.lognormal(0, 0.03, columns)).astype(float)
    usual = by_label(0.3) * random.lognormal(0, 0.3, len(cells))
    # Noise of each series' own, noise that series with a label share, and noise that all share.
    noise = random.lognormal(0, random.uniform(0.02, 0.25), shape) * by_label(random.uniform(0, 0.04), columns)
    rates = usual[:, None] * noise * random.lognormal(0, 0.05, columns)

    planted, taken = set(), np.zeros(len(cells), bool)
    falls = kind in ("event count", "gauge") and random.random() < 0.3
    adds = kind in ("failure ratio", "mean latency") and random.random() < 0.5
    wanted = {"one slice": 1, "slice began early": 1, "several slices": random.integers(2, 4)}.get(situation, 0)
    faults = [(~taken, taken)] if situation == "all alike" else []
    for _ in range(200 * wanted):
        keys = random.choice(len(sizes), random.integers(1, min(len(sizes), 3) + 1), replace=False)
        same = cells[:, keys] == cells[random.choice(len(cells), p=traffic / traffic.sum()), keys]
        rows = same.all(axis=1)
        is_minimal = all(np.delete(same, n, axis=1).all(axis=1).sum() > rows.sum() for n in range(len(keys)))
        share = traffic[rows].sum() / traffic.sum()
        fits = (0.06 if falls else 0.01) < share < 0.7 / wanted and not (rows & taken).any()
        if len(planted) < wanted and is_minimal and fits:
            planted.add(frozenset((f"k{key}", str(cells[rows][0, key])) for key in keys))
            faults.append((rows, same[:, 1:].all(axis=1) & ~rows & (len(keys) > 1)))
            taken |= rows
    growth = 10 ** random.uniform(-0.6, 0.5)
    course = np.eye(columns)[0]
    if situation == "slice began early":
        early = random.integers(1, columns // 2 + 1)
        course[-early:] = random.uniform(0.2, 1.1, early)
    for rows, near in faults:
        size = max(growth * random.uniform(0.6, 1.6) * traffic.sum() / traffic[rows].sum(), 1)
        # A fault hits some series harder than others, and some labels too.
        uneven = random.lognormal(0, random.uniform(0.05, 0.9 if wanted else 0.4), len(cells))
        uneven = (uneven * by_label(random.uniform(0, 0.5) if wanted else 0))[rows]
        effect = np.outer(size * uneven / np.average(uneven, weights=traffic[rows]), course)
        before = rates[rows]
        rates[rows] = before / (1 + effect) if falls else before + effect * (usual.mean() if adds else before)
        # It may leak a little into the series beside it.
        rates[near] *= (1 + course * min(size * random.uniform(0, 0.04), 0.5)) ** (-1 if falls else 1)

    minutes, burst = np.ones(columns), random.uniform(1, 2)
    if kind == "failure ratio":
        chances = rates * 10 ** random.uniform(-2.5, -1.5)
        amounts = np.minimum(random.negative_binomial(requests * chances / (burst - 1) + 1e-9, 1 / burst), requests)
    elif kind == "event count":
        amounts = random.poisson(traffic[:, None] * rates)
    elif kind == "mean latency":
        amounts = random.gamma(requests / burst, rates * burst * 0.05)
    else:
        wander = np.roll(np.cumsum(random.normal(0, random.uniform(0, 0.02), shape), axis=1), 1, axis=1)
        amounts = traffic[:, None] * rates * np.exp(wander) * 1e6
    is_ratio, is_whole = kind in ("failure ratio", "mean latency"), kind in ("failure ratio", "event count")
    labels = [{f"k{key}": str(value) for key, value in enumerate(each)} for each in cells]
    exposures = requests if is_ratio else np.ones(shape)
    table = MetricTable(
        attributes_of(labels), amounts.astype(float), exposures, minutes, is_ratio, is_whole, kind != "gauge"
    )
    return Case(table, planted)


def f1(answers: list[tuple[set, set]]) -> float:
    """Over all cases' slices, from what was found and what was true in each. Only exact matches count."""
    return 2 * sum(len(found & true) for found, true in answers) / sum(len(a) + len(b) for a, b in answers)
