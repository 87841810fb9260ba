"""The values by which metrics are judged: a gauge's own, and a counter's rate."""

import numpy as np
from numpy.typing import NDArray

from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow, Family
from observability_assets.detection.thresholds import STEADY_REPORTS

# Families of which one event is a signal, and those whose gauges may only rise, as counters do.
RARE_EVENTS = (Family.RESTARTS, Family.OOM)
FILLING = (Family.MEMORY, Family.DISK, Family.QUEUE, Family.POOL, Family.EXPIRY)
# A counter rises in this many minutes for each one in which it resets. Unless its name says that it is one, it must
# also have risen in this many minutes of the baseline.
RISES_A_RESET = 8
COUNTER_RISES = 12


def levels(panel: Panel, comparison: ComparisonWindow) -> tuple[NDArray[np.bool_], Matrix, Matrix]:
    """Which series are counters, then the baseline and the window, with each counter as its rate."""
    baseline, window = panel.usual("mean", comparison), panel.values("mean", comparison.window)
    counter = panel.column("counter")
    if (untyped := panel.column("untyped")).any():
        counter = np.where(untyped, _behaves_as_counter(panel, comparison, baseline, window), counter)
    if counter.any():
        baseline = np.where(counter[:, None], panel.usual("rate", comparison), baseline)
        window = np.where(counter[:, None], panel.values("rate", comparison.window), window)
    counted = panel.among("family", Family.ERRORS, *RARE_EVENTS) & (counter | panel.among("type", "delta", "rate"))
    if counted.any():
        # The series for one status appears with its first failure. It was zero if its service reported anything
        # else, or if that metric was collected from others.
        known = np.isfinite(baseline).any(axis=1)
        watched = (
            np.bincount(groups, known)[groups] > 0 for groups in map(panel.column, ("owner_group", "bare_group"))
        )
        unborn = counted & ~known & np.logical_or(*watched)
        baseline = np.where(unborn[:, None], 0, baseline)
    return counter, baseline, window


def _behaves_as_counter(
    panel: Panel, comparison: ComparisonWindow, baseline: Matrix, window: Matrix
) -> NDArray[np.bool_]:
    rises, falls = (panel.steps("last", comparison.baseline, sign) for sign in (1, -1))
    is_new = panel.samples("last", comparison.baseline) < STEADY_REPORTS
    # Most series are plainly gauges, and are not looked at closely.
    found = panel.column("counter") | is_new | (rises >= COUNTER_RISES + RISES_A_RESET * falls)
    rows = np.flatnonzero(found)
    last = np.hstack([panel.usual("last", comparison)[rows], panel.values("last", comparison.window)[rows]])
    sags = last < np.hstack([baseline[rows], window[rows]])
    steps = np.diff(last, axis=1, prepend=np.nan)
    rose, falls = steps > 0, ((steps < 0) | sags & (steps != 0)).sum(axis=1)
    # An export may keep a counter's name on what is already a rate, and that falls as often as it rises.
    named = panel.column("counter")[rows] & (falls <= 1 + rose.sum(axis=1) / RISES_A_RESET)
    # A gauge that fills up or a queue that backs up only rises too, so an unnamed counter must have done so all along.
    climbs = rose[:, : baseline.shape[1]].sum(axis=1) >= COUNTER_RISES + RISES_A_RESET * falls
    found[rows] = named | climbs & ~panel.among("family", *FILLING)[rows]
    return np.asarray(found)
