"""How far a window lies from its baseline, for many series at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from observability_assets.detection import persistence, thresholds
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow, Family, Measured, Signal


@dataclass(frozen=True)
class Deviation:
    """One entry a series. `size` is in spreads, and `onset` is a column of the window."""

    size: Matrix
    usual: Matrix
    observed: Matrix
    onset: NDArray[np.intp]
    # The size of each sample's deviation in the window.
    during: Matrix | None = None
    # The same in the baseline, for the first rows' values beside the usual level and spread of the second.
    before: Callable[[NDArray[np.intp], NDArray[np.intp]], Matrix] | None = None

    def held(self, series: int, panel: Panel, comparison: ComparisonWindow, sample: float = 1) -> float:
        """The share of its severity that lasted. `sample` is its requests, as a share of what would be enough."""
        if self.during is None or self.before is None:
            return 1.0
        replicas = np.flatnonzero(panel.kin == panel.kin[series])
        baselines = self.before(np.append(series, replicas[replicas != series]), np.full_like(replicas, series))
        size = persistence.held(panel, comparison, series, baselines, self.during[series])
        return share_of_severity(size * min(sample, 1) ** 0.5, self.size[series])

    def growth(self, series: int) -> float:
        return float(self.observed[series] / self.usual[series]) if self.usual[series] > 0 else 0.0

    def measured(self, series: int) -> Measured:
        return Measured((series,), usual=float(self.usual[series]))

    def unusual(self) -> list[int]:
        return [int(series) for series in np.flatnonzero(self.size >= thresholds.MIN_DEVIATION)]

    def severity(self, series: int, precedents: Matrix | None = None) -> float:
        """A spike that was already common in the baseline gets a lower severity.

        `precedents` are the baseline's own deviations in similar series.
        """
        severity = _saturated(self.size[series])
        if precedents is not None:
            as_severe = _saturated(precedents) >= thresholds.PRECEDENT * severity
            at_a_time = as_severe.sum() / max(np.isfinite(precedents).any(axis=0).sum(), 1)
            severity = severity / (1 + at_a_time) ** 2
        return round(float(severity), 4)

    def signal(
        self,
        series: int,
        panel: Panel,
        comparison: ComparisonWindow,
        detector: str,
        family: Family,
        subject: str,
        summary: str,
        precedents: Matrix | None = None,
    ) -> Signal:
        onset, severity = panel.start_of(comparison.window, self.onset[series]), self.severity(series, precedents)
        rose = bool(self.observed[series] > self.usual[series])
        told = subject, onset, comparison.window.end, severity, summary, rose
        held, growth, measured = self.held(series, panel, comparison), self.growth(series), self.measured(series)
        return Signal(detector, family, panel.component(series), *told, held=held, growth=growth, measured=measured)


def severity_of(size: float) -> float:
    return round(float(_saturated(np.asarray(size))), 4)


def share_of_severity(part: float, size: float) -> float:
    return round(min(severity_of(part) / severity_of(size), 1.0), 4)


def _saturated(size: Matrix) -> Matrix:
    """Severity saturates, so that one loud series cannot bury the rest."""
    return size / (size + thresholds.HALF_SEVERITY)


def quantile(values: Matrix, share: float) -> Matrix:
    """Of each row's numbers; NaN for a row with none. Several times faster than `nanquantile`."""
    return _of_ordered(np.sort(values, axis=1), share)


def finite_counts(values: Matrix) -> NDArray[np.intp]:
    """Of each row. Most rows have no gap."""
    counts, has_gaps = np.full(len(values), values.shape[1]), ~np.isfinite(np.einsum("ij->i", values))
    counts[has_gaps] = np.isfinite(values[has_gaps]).sum(axis=1)
    return counts


def _of_ordered(ordered: Matrix, share: float) -> Matrix:
    position = np.maximum(finite_counts(ordered) - 1, 0) * share
    rows = np.arange(len(ordered))
    low, high = ordered[rows, np.floor(position).astype(int)], ordered[rows, np.ceil(position).astype(int)]
    return np.asarray(low + (high - low) * (position % 1))


def group_quantile(values: Matrix, groups: NDArray[np.intp], share: float) -> Matrix:
    """For each value, the quantile of its group's numbers; NaN for a group with none."""
    ordered, sizes = values[np.lexsort((values, groups))], np.bincount(groups)
    start = (sizes.cumsum() - sizes)[groups]
    position = np.maximum(np.bincount(groups, ~np.isnan(values))[groups] - 1, 0) * share
    low, high = ordered[start + np.floor(position).astype(int)], ordered[start + np.ceil(position).astype(int)]
    return np.asarray(low + (high - low) * (position % 1))


def spread(baseline: Matrix, usual: Matrix, comparison: ComparisonWindow) -> Matrix:
    """The standard deviation that would explain the baseline's normal share."""
    share = thresholds.NORMAL_SHARE_KNOWN_GOOD if comparison.known_good else thresholds.NORMAL_SHARE
    distances = baseline - usual[:, None]
    np.abs(distances, out=distances).sort(axis=1)
    return _of_ordered(distances, share) / NormalDist().inv_cdf((1 + share) / 2)


def deviations(values: Matrix, usual: Matrix, scale: Matrix, direction: Matrix | float = 1) -> Matrix:
    """In units of `scale`, which is for each series or each sample. `direction` is 1 up, -1 down, or 0 either way."""
    change = (values - usual[:, None]) / np.where(scale > 0, scale, np.inf).reshape(len(values), -1)
    sense = np.broadcast_to(direction, usual.shape)[:, None]
    return np.maximum(np.where(sense == 0, np.abs(change), change * sense), 0)


def level_shift(
    window: Matrix, usual: Matrix, scale: Matrix, direction: Matrix | float = 1, once: NDArray[np.bool_] | None = None
) -> Deviation:
    """The worst two successive samples, or the worst one of a series for which `once` is enough."""
    sizes = deviations(window, usual, scale, direction)
    # Averaged as logarithms, one wild sample counts for much less than two bad ones.
    present_first = np.argsort(np.isnan(sizes), axis=1, kind="stable")
    logs = np.nan_to_num(np.log1p(np.take_along_axis(sizes, present_first, axis=1)))
    pairs = (logs + np.pad(logs[:, 1:], ((0, 0), (0, 1)))) / 2
    size = np.expm1((pairs if once is None else np.where(once[:, None], logs, pairs)).max(axis=1))
    known = np.nan_to_num(sizes)
    observed = window[np.arange(len(window)), known.argmax(axis=1)]
    return Deviation(size, usual, observed, np.argmax(known >= size[:, None] / 2, axis=1), sizes)


def excess(counts: Matrix, expected: Matrix) -> Deviation:
    """Events beyond those expected in each column, from the column where the excess is clearest."""
    seen = np.nan_to_num(counts)[:, ::-1].cumsum(axis=1)[:, ::-1]
    due = np.nan_to_num(expected)[:, ::-1].cumsum(axis=1)[:, ::-1]
    sizes = (seen - due) / np.sqrt(1 + due + (thresholds.COUNT_FLOOR * due) ** 2)
    sizes = np.where(counts > 0, sizes, 0)
    rows, onset = np.arange(len(counts)), sizes.argmax(axis=1)
    return Deviation(np.maximum(sizes[rows, onset], 0), due[rows, onset], seen[rows, onset], onset)


def lasting_excess(counts: Matrix, expected: Matrix, comparison: ComparisonWindow, before: Matrix | None) -> float:
    """The largest of the rows' excesses. `before` has the first row's counts in the baseline, if they are known.

    A single burst counts for little if nobody asked about it, or if the baseline often had the like.
    """
    counts, expected = np.nan_to_num(counts), np.nan_to_num(expected)
    whole = float(excess(counts, expected).size.max())
    is_bursty = before is not None and before.size and (before >= counts[0].max() / 2).mean() >= thresholds.BURSTY
    if counts.shape[1] < 2 or not (comparison.is_routine or is_bursty):
        return whole
    others = np.arange(counts.shape[1]) != (counts - expected).argmax(axis=1)[:, None]
    return max(float(excess(counts * others, expected * others).size.max()), thresholds.ONE_BURST * whole)


def slowdown(
    panel: Panel, timing: str, comparison: ComparisonWindow, floor_us: float = thresholds.TIMING_FLOOR_US
) -> tuple[Deviation, Matrix]:
    """Of a column of median microseconds. Also returns the baseline's own deviations."""
    baseline = panel.usual(timing, comparison)
    usual = quantile(baseline, 0.5)
    floor = np.maximum(thresholds.TIMING_FLOOR * usual, floor_us)
    scale = np.maximum(spread(baseline, usual, comparison), floor)[:, None]
    # The median of one or two spans is noisy, so it is allowed a wider spread.
    before, during = (
        1 + thresholds.FEW_SAMPLES / np.fmax(timed, 1)
        for timed in (panel.usual("timed", comparison), panel.values("timed", comparison.window))
    )
    once = np.full(len(usual), comparison.one_is_enough)
    shift = level_shift(panel.values(timing, comparison.window), usual, scale * during, once=once)

    def earlier(rows: NDArray[np.intp], like: NDArray[np.intp]) -> Matrix:
        return deviations(baseline[rows], usual[like], scale[like] * before[rows])

    return replace(shift, before=earlier), deviations(baseline, usual, scale * before)
