"""How much of a deviation lasted. Among thousands of series, chance gives some a bad minute or two, but seldom more."""

import math
from datetime import timedelta

import numpy as np

from observability_assets.detection import thresholds
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow
from resources.config.clock import MINUTE

# So many of the baseline's last columns may hold the start of a run.
LEAD = 12
_MINUTE_US = MINUTE / timedelta.resolution


def held(panel: Panel, comparison: ComparisonWindow, series: int, baselines: Matrix, during: Matrix) -> float:
    """The deviation that a series kept up for some samples in a row.

    `baselines` has its own deviations in the baseline, and then its replicas' on the same scale.
    """
    before = baselines[0, -LEAD:]
    if comparison.baseline.end != comparison.window.start:
        before = np.full_like(before, np.nan)
    earlier = panel.ends_us(comparison.baseline)
    ends = np.concatenate([earlier[len(earlier) - len(before) :], panel.ends_us(comparison.window)])
    sizes = np.concatenate([before, during])
    is_seldom = (gaps := np.diff(ends[np.isfinite(sizes)])).size and gaps.min() >= thresholds.HELD * _MINUTE_US
    is_counted = np.isfinite(sizes) & ~panel.is_warming(series, ends)
    sizes, in_window = sizes[is_counted], int(is_counted[len(before) :].sum())

    def worst_run(length: int) -> float:
        recent: list[float] = sizes[-(in_window + length - 1) :].tolist() if in_window else []
        return max((min(recent[first : first + length]) for first in range(len(recent) - length + 1)), default=0.0)

    length = 2 if is_seldom else thresholds.HELD
    if comparison.window.length < thresholds.HELD * MINUTE:
        length = min(length, len(during))
    size = max(worst_run(length), thresholds.BRIEF * worst_run(2))
    return min(size, worst_run(needed)) if (needed := _beyond_chance(baselines, size)) else size


def _beyond_chance(baselines: Matrix, size: float) -> int:
    """The length of a run that is no accident in a series that often jumps that far, as long polls make a latency.

    It is zero for any other series. An earlier fault is one jump, however long it was.
    """
    rows, samples = np.nonzero(np.isfinite(baselines))
    is_high = baselines[rows, samples] >= thresholds.PRECEDENT * size
    from_low = ~is_high[:-1] & (rows[:-1] == rows[1:])
    jumps = from_low & is_high[1:]
    # Replicas that jump in the same minute do so for one reason.
    if len(np.unique(samples[1:][jumps])) < thresholds.MIN_JUMPS:
        return 0
    return math.ceil(math.log(thresholds.RUN_CHANCE) / math.log(jumps.sum() / (from_low.sum() + 1)))
