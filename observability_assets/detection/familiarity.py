"""How much of a metric's shift is left once its profile has been consulted."""

import numpy as np

from observability_assets.baselines.thresholds import MIN_DAYS, TRAFFIC_MARGIN
from observability_assets.detection.metric_history import Bands
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.request_counts import traffic_of
from observability_assets.detection.signal import Family
from observability_assets.detection.thresholds import NEARLY_FULL
from observability_assets.detection.wording import AS_USUAL

# What is left of a shift that is expected just now, and of one that the series has had at other times.
EXPECTED, FAMILIAR = 0.2, 0.6
# Waiting hurts however well it was foreseen, and traffic cannot account for itself.
_NEVER_EXCUSED = (Family.LATENCY, Family.QUEUE, Family.THROTTLING, Family.TRAFFIC)


def ceilings(panel: Panel, bands: Bands, window: Matrix) -> Matrix:
    """The most that the window's traffic accounts for. It is NaN for a series that does not follow traffic."""
    if np.isnan(bands.per_request).all():
        return bands.per_request
    peak, full = np.fmax.reduce(traffic_of(panel, window), axis=1), panel.column("full")
    most = (1 + TRAFFIC_MARGIN) * (bands.idle + bands.per_request * peak)
    most = np.minimum(most, np.where(full > 0, NEARLY_FULL * full, np.inf))
    return np.where(panel.among("family", *_NEVER_EXCUSED) | (panel.column("direction") < 0), np.nan, most)


def familiarity(bands: Bands, series: int, usual: float, value: float, ceiling: float) -> tuple[float, str]:
    """The share of its severity that it keeps, and the words that say why."""
    if bands.recurring_low[series] <= value <= bands.recurring_high[series]:
        return EXPECTED, AS_USUAL
    if usual < value <= ceiling:
        return EXPECTED, ", as is usual for this much traffic"
    if bands.days[series] >= MIN_DAYS and bands.low[series] <= value <= bands.high[series]:
        return FAMILIAR, ", as on other days"
    return 1, ""
