"""Memory, a disk or a queue that has been filling for hours, too slowly to stand out from the hour before."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from observability_assets.baselines.thresholds import MIN_DAYS
from observability_assets.detection.deviation import quantile
from observability_assets.detection.metric_history import Bands
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import Family
from observability_assets.detection.wording import in_minutes, number
from resources.config.clock import HOUR

# The severity with so many hours left until it is full. With more, it is no alarm.
HOURS_LEFT, SEVERITIES = (0, 1, 6), (0.9, 0.6, 0.3)
# It is a signal from this many, so that an incident does not close when the estimate wavers.
HOURS_WATCHED = 8
# With no known limit it must have left its band, and grown to this many times what is usual.
GROWN = 1.5


@dataclass(frozen=True)
class Drift:
    series: int
    severity: float
    words: str
    is_urgent: bool = True


def drifts(panel: Panel, bands: Bands, window: Matrix) -> Iterator[Drift]:
    rising = panel.among("family", Family.MEMORY, Family.DISK, Family.QUEUE) & (bands.slope > 0)
    for series, now in zip(map(int, np.flatnonzero(rising)), quantile(window[rising], 0.5), strict=True):
        # A service's pods share a profile, and one that has restarted is not the one that is filling.
        if not now >= bands.reached[series] - bands.slope[series] or now <= bands.recurring_high[series]:
            continue
        slope, full = bands.slope[series], panel.column("full")[series]
        # A "utilisation" under 1 may be a fraction.
        full = 1 if full and now <= 1 else full
        words = f"is {number(now)}, and has risen steadily by {number(slope)} an hour"
        if full and now <= full and (left := (full - now) / slope) <= HOURS_WATCHED:
            time = f"{left:.1f} hours" if left >= 1 else in_minutes(float(left) * HOUR)
            severity = round(float(np.interp(left, HOURS_LEFT, SEVERITIES)), 4)
            yield Drift(series, severity, f"{words}. It will be full in {time}", left <= HOURS_LEFT[-1])
        elif (
            not full
            and bands.days[series] >= MIN_DAYS
            and now > max(bands.high[series], GROWN * bands.expected[series])
        ):
            yield Drift(series, SEVERITIES[-1], f"{words}, from a usual {number(bands.expected[series])}")
