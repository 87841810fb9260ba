"""Intervals and tests for a few dozen paired cases."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np
import scipy
from pydantic import BaseModel

CONFIDENCE = 0.95
RESAMPLES = 2000


class Estimate(BaseModel, frozen=True):
    value: float
    low: float
    high: float
    cases: int


class Comparison(BaseModel, frozen=True):
    """Of the claim that ours puts the cause first more often than another arm."""

    against: str
    wins: int
    losses: int
    p: float
    p_holm: float
    verdict: Literal["supported", "not supported", "inconclusive"]


def place_of(causes: Collection[str], scores: Mapping[str, float]) -> int | None:
    """Of the best-placed cause, behind every bystander that ties with it."""
    best = max((scores[name] for name in causes if name in scores), default=None)
    return None if best is None else 1 + sum(score >= best for name, score in scores.items() if name not in causes)


def share(hits: Sequence[bool]) -> Estimate | None:
    if not hits:
        return None
    interval = scipy.stats.binomtest(sum(hits), len(hits)).proportion_ci(CONFIDENCE, "wilson")
    return Estimate(value=sum(hits) / len(hits), low=interval.low, high=interval.high, cases=len(hits))


def mean(values: Sequence[float]) -> Estimate | None:
    """With a seeded percentile bootstrap."""
    if not values:
        return None
    if len(values) == 1:
        # SciPy refuses to resample a single case.
        return Estimate(value=values[0], low=values[0], high=values[0], cases=1)
    interval = scipy.stats.bootstrap(
        (np.asarray(values, dtype=float),),
        np.mean,
        n_resamples=RESAMPLES,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(value=float(np.mean(values)), low=float(interval.low), high=float(interval.high), cases=len(values))


def compare(ours: Sequence[bool], others: Mapping[str, Sequence[bool]]) -> list[Comparison]:
    """Exact two-sided McNemar tests, with Holm's correction for making several."""
    tests = []
    for name, theirs in others.items():
        pairs = list(zip(ours, theirs, strict=True))
        wins, losses = pairs.count((True, False)), pairs.count((False, True))
        tests.append(
            (float(scipy.stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0, name, wins, losses)
        )
    comparisons, corrected = {}, 0.0
    for position, (p, name, wins, losses) in enumerate(sorted(tests)):
        corrected = max(corrected, min(1.0, p * (len(tests) - position)))
        comparisons[name] = Comparison(
            against=name,
            wins=wins,
            losses=losses,
            p=p,
            p_holm=corrected,
            verdict="inconclusive" if corrected > 1 - CONFIDENCE else "supported" if wins > losses else "not supported",
        )
    return [comparisons[name] for name in others]
