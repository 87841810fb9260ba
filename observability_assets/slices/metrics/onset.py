"""Finds the baseline's intervals that the fault had already reached. A window seldom starts with its fault."""

import numpy as np

from observability_assets.slices.metrics import thresholds
from observability_assets.slices.metrics.departure import Yardstick
from observability_assets.slices.metrics.forecast import forecast_of
from observability_assets.slices.metrics.table import MetricTable, quotient

MIN_CALM_INTERVALS = 2


def calm_columns(table: MetricTable, direction: int) -> list[int]:
    """The window, and the intervals that are fit to judge it by."""
    everything, baseline = list(range(len(table.minutes))), np.arange(1, len(table.minutes))
    rates = quotient(table.amounts[:, 1:].sum(axis=1), table.exposures[:, 1:].sum(axis=1))
    # Each column's level, allowing for its mix of rows.
    levels = direction * quotient(table.amounts.sum(axis=0), rates @ table.exposures, 1)
    calmest = sorted(baseline[np.argsort(levels[1:], kind="stable")][: max(len(baseline) // 2, MIN_CALM_INTERVALS)])
    calm = table.only([0, *calmest])
    whole = Yardstick(calm, forecast_of(calm), direction).departure(np.ones(len(rates), bool))
    if whole.score <= thresholds.MOVED or whole.change < thresholds.MIN_CHANGE:
        return everything
    usual = levels[calmest].mean()
    # The calmest half understates the noise, so the distance between the quartiles below the middle is a floor.
    noise = max((levels[0] - usual) / whole.score, float(np.ptp(levels[calmest])) / 2)
    disturbed = levels > usual + max(thresholds.MOVED * noise, thresholds.MIN_CHANGE * abs(usual))
    disturbed[calmest] = False
    # What leads up to the window without a break is the same episode.
    episode = np.cumprod(disturbed[:0:-1])[::-1].astype(bool) & table.follows_baseline
    # An earlier one that was as bad as the window makes the window a habit.
    if levels[1:][~episode].max() < levels[0]:
        episode = disturbed[1:]
    return [0, *baseline[~episode].tolist()]
