"""Decides whether a candidate is better than the version in use."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from observability_assets.learning import statistics
from observability_assets.learning.statistics import Estimate

MIN_CASES = 5
# The most that a gain's chance of being luck may be. Three cases better and none worse are just enough.
MAX_CHANCE = 0.15
SHUFFLES = 10_000


class Trial(BaseModel, frozen=True):
    """Both were scored on the same cases, from which neither had learnt. A higher score is better."""

    measure: str
    cases: int
    current: float
    candidate: float
    gain: Estimate | None
    wins: int
    losses: int
    # Why the candidate is held back. It is empty if it is promoted.
    objection: str

    @property
    def summary(self) -> str:
        verdict = f"Held back: {self.objection}." if self.objection else "Promoted."
        if not self.gain:
            return verdict
        return (
            f"{verdict} On {self.cases:,} held-out cases, {self.measure} was {self.candidate:.2f}, against "
            f"{self.current:.2f} before (95% interval of the gain: {self.gain.low:+.2f} to {self.gain.high:+.2f})."
        )


def trial(measure: str, current: Sequence[float], candidate: Sequence[float], objection: str = "") -> Trial:
    """`objection` holds the candidate back, whatever it scored."""
    gains = [round(new - old, 9) for old, new in zip(current, candidate, strict=True)]
    return Trial(
        measure=measure,
        cases=len(gains),
        current=fmean(current or [0]),
        candidate=fmean(candidate or [0]),
        gain=statistics.mean(gains),
        wins=sum(gain > 0 for gain in gains),
        losses=sum(gain < 0 for gain in gains),
        objection=objection or _objection(gains),
    )


def _objection(gains: Sequence[float]) -> str:
    if len(gains) < MIN_CASES:
        return f"a trial takes {MIN_CASES} new cases, and it has {len(gains)}"
    if sum(gains) <= 0:
        return "it is no better than what is in use"
    # If the two were as good as each other, each difference would be as likely to have the other sign.
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (SHUFFLES, len(gains)))
    return "its gain could be luck" if np.mean(signs @ gains >= sum(gains) - 1e-9) > MAX_CHANCE else ""
