"""Countdowns and end dates. Their steady fall is normal, and the trouble is being near or past the end."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow, Family
from observability_assets.detection.wording import in_minutes
from resources.config.clock import Window

# In seconds. What ended long before the baseline is not in use, or its trouble would not be new.
NEAR = 3600
LONG_AGO = 86400
NEAR_SEVERITY = 0.25
PAST_SEVERITY = 0.9
# A value above these is a Unix time, in seconds or in milliseconds.
EPOCH_SECONDS, EPOCH_MILLISECONDS = 1e9, 1e12


@dataclass(frozen=True)
class Expiry:
    series: int
    # A column of the window.
    onset: int
    severity: float
    words: str


def expiries(panel: Panel, comparison: ComparisonWindow) -> Iterator[Expiry]:
    rows = np.flatnonzero(panel.among("family", Family.EXPIRY))
    if not len(rows):
        return
    before, during = (seconds_left(panel, rows, period) for period in (comparison.baseline, comparison.window))
    # A zero that was always there stands for "not set".
    in_use = ((before > -LONG_AGO) & (before != 0)).any(axis=1)
    # What is renewed every so often is always near its end, and what stands still is a setting.
    runs_down = ~(during > np.fmin.reduce(before, axis=1)[:, None]).any(axis=1) & ~(np.diff(before) > 0).any(axis=1)
    has_unit = (panel.column("seconds")[rows] > 0) | (
        panel.values("last", comparison.window)[rows] > EPOCH_SECONDS
    ).any(1)
    past = (during <= 0) & in_use[:, None]
    near = (during > 0) & (during < np.fmin.reduce(before, axis=1, initial=NEAR)[:, None])
    near &= (in_use & runs_down & has_unit)[:, None]
    for row in np.flatnonzero((past | near).any(axis=1)):
        if past[row].any():
            yield Expiry(int(rows[row]), int(past[row].argmax()), PAST_SEVERITY, "has expired")
        else:
            words = f"expires in {in_minutes(timedelta(seconds=np.nanmin(during[row])))}"
            yield Expiry(int(rows[row]), int(near[row].argmax()), NEAR_SEVERITY, words)


def seconds_left(panel: Panel, rows: np.ndarray, period: Window) -> Matrix:
    values, now = panel.values("last", period)[rows], panel.ends_us(period) / 1e6
    unit = panel.column("seconds")[rows, None]
    countdown = values * np.where(unit > 0, unit, 1)
    in_seconds = (values > EPOCH_SECONDS) & np.isin(unit, (0, 1))
    left = np.where(in_seconds, values - now, countdown)
    return np.asarray(np.where((values > EPOCH_MILLISECONDS) & np.isin(unit, (0, 1e-3)), values / 1e3 - now, left))
