"""Operations that fail or are slow, in the words that the detectors of work and of calls share."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from observability_assets.detection import thresholds
from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.deviation import excess, severity_of, share_of_severity, slowdown
from observability_assets.detection.harm import Harm, failures, tail
from observability_assets.detection.panel import Panel
from observability_assets.detection.pooling import rises
from observability_assets.detection.signal import ComparisonWindow, Component, Family, Measured, Signal
from observability_assets.detection.wording import duration, number

MIN_SLOW_CALLS = 5
# Only the summary of a slow tail has these words.
_TAIL = " → about "


@dataclass(frozen=True)
class Trouble:
    family: Family
    # The series that shows it best.
    series: int
    component: Component
    onset: datetime
    severity: float
    # The operations, and what happened to them.
    where: str
    change: str
    measured: Measured
    held: float = 1.0
    growth: float = 0.0

    def signal(self, detector: str, panel: Panel, comparison: ComparisonWindow, summary: str) -> Signal:
        subject, end = panel.key(self.series, "operation"), comparison.window.end
        told = subject, self.onset, end, self.severity, summary
        return Signal(
            detector, self.family, self.component, *told, held=self.held, growth=self.growth, measured=self.measured
        )


def failing(
    panel: Panel, comparison: ComparisonWindow, groups: NDArray[np.intp], name: str = "failed_first"
) -> tuple[list[Trouble], Harm]:
    harm, found = failures(panel, comparison, name), []
    for rise in rises(panel, comparison, harm.harmed, harm.expected, groups, panel.values(name, comparison.baseline)):
        spans, usual = number(harm.spans[rise.series].sum()), number(round(rise.usual))
        change = f"{number(rise.seen)} of {spans} failed, where {usual} would be usual"
        if retries := np.nansum(panel.values("retries", comparison.window)[rise.series]):
            change += f"; {number(retries)} were retries"
        where = _operations(panel, rise.series)
        told = rise.onset, rise.severity, where, change, Measured(tuple(rise.series), name), rise.held
        found.append(Trouble(Family.ERRORS, rise.worst, rise.component, *told))
    return found, harm


def slow(panel: Panel, comparison: ComparisonWindow, groups: NDArray[np.intp]) -> tuple[list[Trouble], Harm]:
    """Series whose median has moved, and groups in which many more spans than usual are very slow."""
    shift, precedents = slowdown(panel, "self_us", comparison)
    medians, timed = (np.nan_to_num(panel.values(name, comparison.window)) for name in ("self_us", "timed"))
    slower = timed * (medians > 2 * shift.usual[:, None]) * (shift.size >= thresholds.MIN_DEVIATION)[:, None]
    operations, found = panel.groups("operation"), []
    for series in shift.unusual():
        # Among hundreds of thin series, one always has a stray slow call or two.
        if panel.column("target")[series] and panel.among_replicas(slower.sum(axis=1))[series] < MIN_SLOW_CALLS:
            continue
        onset = panel.start_of(comparison.window, shift.onset[series])
        severity = shift.severity(series, precedents[operations == operations[series]])
        where = _operations(panel, np.array([series]))
        change = f"{duration(shift.usual[series])} → {duration(shift.observed[series])}"
        lasted = shift.held(series, panel, comparison), shift.growth(series)
        told = onset, severity, where, change, shift.measured(series)
        found.append(Trouble(Family.LATENCY, series, panel.component(series), *told, *lasted))
    slowest = tail(panel, comparison)
    for rise in rises(panel, comparison, slowest.harmed, slowest.expected, groups):
        members = rise.series
        # One pause, as for garbage collection, holds up whatever is running.
        if np.count_nonzero(slowest.harmed[members].sum(axis=0)) < 2:
            continue
        spans = slowest.spans[members].sum()
        noticeable = np.fmax(thresholds.TIMING_FLOOR * shift.usual[members], thresholds.TIMING_FLOOR_US)
        delay = slowest.lost_us[members].sum() / (noticeable * slowest.spans[members].sum(axis=1)).sum()
        # It is as severe as it is both surely there and large, and less so if the baseline had such minutes.
        worst_minute = slowest.harmed[members].sum(axis=0).max()
        before = slowest.harmed_before[members].sum(axis=0) >= thresholds.PRECEDENT * worst_minute
        severity = round(severity_of(min((rise.size * delay) ** 0.5, delay)) / (1 + before.sum()) ** 0.5, 4)
        typical = duration(slowest.lost_us[members].sum() / rise.seen)
        change = f"{duration(shift.usual[rise.worst])}{_TAIL}{typical} for {number(rise.seen)} of {number(spans)}"
        where = _operations(panel, members)
        held = share_of_severity(_lasting_tail(panel, comparison, slowest, members), rise.size)
        told = rise.onset, severity, where, change, Measured(tuple(members))
        found.append(Trouble(Family.LATENCY, rise.worst, rise.component, *told, held))
    # Half of a minute's spans are at least as slow as its median.
    return found, Harm(slowest.spans, np.maximum(slowest.harmed, slower / 2), slowest.expected)


def slowness_chart(request: ChartRequest, panel: Panel, which: pl.Expr, label: str) -> ChartData | None:
    """The median, which `label` is for. A slow tail leaves that where it was, so its slow spans are counted."""
    if _TAIL not in request.signal.summary:
        return request.milliseconds(panel, which, "self_us", label)
    # A stored signal had another baseline, and so another limit.
    if not (rows := list(request.signal.measured.series)):
        return None
    slowest = tail(panel, request.comparison)
    counts = slowest.harmed_before[rows].sum(axis=0), slowest.harmed[rows].sum(axis=0)
    return request.rate(panel, *counts, "such slow spans a minute")


def _lasting_tail(panel: Panel, comparison: ComparisonWindow, slowest: Harm, members: NDArray[np.intp]) -> float:
    """Without new pods' slow spans, and for less if the rest fall in fewer than a few minutes."""
    is_warm = ~np.array([panel.is_warming(each, panel.ends_us(comparison.window)) for each in members])
    seen, expected = ((each[members] * is_warm).sum(axis=0) for each in (slowest.harmed, slowest.expected))
    is_brief = np.count_nonzero(seen > expected) < min(thresholds.HELD, len(seen))
    return float(excess(seen[None], expected[None]).size[0] * (thresholds.BRIEF if is_brief else 1))


def _operations(panel: Panel, series: NDArray[np.intp]) -> str:
    first, *others = dict.fromkeys(panel.column("operation")[series])
    more = f" and {len(others)} other operation{'s' if len(others) > 1 else ''}" if others else ""
    return f"{first or 'its spans'}{more}"


def worst_of(found: list[Trouble], groups: NDArray[np.intp]) -> Iterator[Trouble]:
    """Of each group."""
    by_severity = sorted(found, key=lambda each: each.severity)
    yield from {groups[each.series]: each for each in by_severity}.values()
