"""A metric that leaves its usual level, in the direction that is bad for its family."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from observability_assets.detection import thresholds
from observability_assets.detection.charts import Candidates, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.deviation import deviations, group_quantile, level_shift, quantile, spread
from observability_assets.detection.expiry import expiries
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow, Component, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.weights import CAUSE, HINT, SYMPTOM
from observability_assets.detection.wording import number
from ontology.vocabulary import METRIC

# The smallest spread of a utilisation, as a share of the whole.
UTILISATION_FLOOR = 0.02
# A utilisation this high is saturated, and is a signal however much it usually varies, unless it is usually near it.
SATURATED = 0.95
USUALLY_BUSY = 0.8
ONE_A_MINUTE = 1 / 60
# Families of which one event is a signal, and those whose gauges may only rise, as counters do.
RARE_EVENTS = (Family.RESTARTS, Family.OOM)
FILLING = (Family.MEMORY, Family.DISK, Family.QUEUE, Family.POOL, Family.EXPIRY)
# A counter rises in this many minutes for each one in which it resets. Unless its name says that it is one, it must
# also have risen in this many minutes of the baseline.
RISES_A_RESET = 8
COUNTER_RISES = 12


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.metrics
    if not panel.covers(comparison):
        return
    node_of = telemetry.nodes_at(comparison.window.end)
    for series, signal in (*_shifts(panel, comparison), *_endings(panel, comparison)):
        # Some collectors repeat a node's metrics on each of its pods.
        if panel.column("about_node")[series] and signal.component.name in node_of:
            yield replace(signal, component=Component(node_of[signal.component.name], None))
        elif not (panel.column("about_node")[series] and signal.component.level == "pod"):
            yield signal


def _shifts(panel: Panel, comparison: ComparisonWindow) -> Iterator[tuple[int, Signal]]:
    counter, baseline, window = _levels(panel, comparison)
    usual = quantile(baseline, 0.5)
    scale = _scale(panel, counter, baseline, window, usual, comparison)
    direction, full, names = panel.column("direction"), panel.column("full"), panel.column("name_group")
    once = panel.among("family", *RARE_EVENTS)
    shift = level_shift(window, usual, _at_limit(full, window, usual, scale), direction, once)

    @cache
    def precedents(group: int) -> Matrix:
        alike = np.flatnonzero(names == group)
        scales = _at_limit(full[alike], baseline[alike], usual[alike], scale[alike])
        return deviations(baseline[alike], usual[alike], scales, direction[alike])

    for series in shift.unusual():
        name, family = panel.column("metric")[series], Family(panel.column("family")[series])
        if family is Family.EXPIRY:
            continue
        unit = " a second" if counter[series] or panel.among("type", "rate")[series] else ""
        times, unit = (60, " a minute") if unit and once[series] else (1, unit)
        change = f"{number(usual[series] * times)} → {number(shift.observed[series] * times)}{unit}"
        summary, alike = f"{_title(panel, series)} {change}", precedents(names[series])
        yield series, shift.signal(series, panel, comparison, DETECTOR.name, family, name, summary, alike)


def _endings(panel: Panel, comparison: ComparisonWindow) -> Iterator[tuple[int, Signal]]:
    for each in expiries(panel, comparison):
        signal = Signal(
            detector=DETECTOR.name,
            family=Family.EXPIRY,
            component=panel.component(each.series),
            subject=panel.key(each.series, "metric"),
            onset=panel.start_of(comparison.window, each.onset),
            detected_at=comparison.window.end,
            severity=each.severity,
            summary=f"{_title(panel, each.series)} {each.words}",
            rose=False,
        )
        yield each.series, signal


def _title(panel: Panel, series: int) -> str:
    name, own_family = panel.column("metric")[series], panel.column("own_family")[series]
    return f"{own_family}: {name}" if own_family else str(name)


def _levels(panel: Panel, comparison: ComparisonWindow) -> tuple[NDArray[np.bool_], Matrix, Matrix]:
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
    last = np.hstack([panel.usual("last", comparison), panel.values("last", comparison.window)])
    sags = last < np.hstack([baseline, window])
    steps = np.diff(last, axis=1, prepend=np.nan)
    rose, falls = steps > 0, ((steps < 0) | sags & (steps != 0)).sum(axis=1)
    # An export may keep a counter's name on what is already a rate, and that falls as often as it rises.
    named = panel.column("counter") & (falls <= 1 + rose.sum(axis=1) / RISES_A_RESET)
    # A gauge that fills up or a queue that backs up only rises too, so an unnamed counter must have done so all along.
    climbs = rose[:, : baseline.shape[1]].sum(axis=1) >= COUNTER_RISES + RISES_A_RESET * falls
    return np.asarray(named | climbs & ~panel.among("family", *FILLING))


def _scale(
    panel: Panel,
    counter: NDArray[np.bool_],
    baseline: Matrix,
    window: Matrix,
    usual: Matrix,
    comparison: ComparisonWindow,
) -> Matrix:
    # A change is small if it is small beside the series' own level, or beside that metric's level elsewhere.
    elsewhere = group_quantile(np.abs(usual), panel.column("name_group"), 0.75)
    floor = np.maximum(panel.column("floor") * np.maximum(np.abs(usual), elsewhere), panel.column("min_spread"))
    # A "utilisation" that never passes 1 is a fraction.
    full, highest = panel.column("full"), np.fmax.reduce(np.abs(window), axis=1)
    floor = np.maximum(floor, np.where((full == 1) | (np.fmax(highest, elsewhere) > 1), UTILISATION_FLOOR * full, 0))
    # A series that was always zero has no scale, so any lasting change gets a medium severity.
    from_zero = highest / thresholds.HALF_SEVERITY
    if (failures := counter & panel.among("family", Family.ERRORS)).any():
        # Failures come whole: a stray one is no news where there were some before, and a burst is news anywhere.
        floor = np.where(failures, np.maximum(floor, np.minimum(np.fmax.reduce(baseline, axis=1), ONE_A_MINUTE)), floor)
        from_zero = np.where(failures, np.minimum(from_zero, ONE_A_MINUTE), from_zero)
    scale = np.maximum(spread(baseline, usual, comparison), floor)
    # A few samples understate how much a series varies.
    scale *= 1 + (thresholds.FEW_SAMPLES / np.maximum(np.isfinite(baseline).sum(axis=1), 1)) ** 2
    return np.asarray(np.where(scale == 0, from_zero, scale))


def _at_limit(full: Matrix, values: Matrix, usual: Matrix, scale: Matrix) -> Matrix:
    """Each sample's scale. A busy resource has little room to rise, so using up all its room is severe in itself."""
    had_room = (full > 0) & (usual < USUALLY_BUSY * full)
    by_room = np.minimum(scale, (full - usual) / thresholds.HALF_SEVERITY)
    return np.where(had_room[:, None] & (values >= SATURATED * full[:, None]), by_room[:, None], scale[:, None])


def _chart(request: ChartRequest) -> Candidates:
    _, baseline, window = _levels(request.telemetry.metrics, request.comparison)
    return Candidates(request.telemetry.metrics, request.of("metric"), baseline, window, "{metric}")


DETECTOR = Detector(
    name="metric",
    version=3,
    detect=detect,
    weights={
        Family.CPU: CAUSE,
        Family.MEMORY: CAUSE,
        Family.DISK: CAUSE,
        Family.NETWORK: CAUSE,
        Family.LIVENESS: CAUSE,
        Family.POOL: CAUSE,
        Family.GC: CAUSE,
        Family.THROTTLING: CAUSE,
        Family.RESTARTS: CAUSE,
        Family.OOM: CAUSE,
        Family.EXPIRY: CAUSE,
        # Work piles up behind any fault, in the consumer or in what it calls.
        Family.QUEUE: SYMPTOM,
        Family.LATENCY: SYMPTOM,
        Family.ERRORS: SYMPTOM,
        Family.TRAFFIC: HINT,
        Family.OTHER: HINT,
    },
    ontology_class=METRIC.Anomaly,
    source="metrics",
    chart=_chart,
    examples={Family.CPU: Example("slowest")},
    inclusive=True,
    discounted_at_leaf=True,
    follows=("config_change",),
)
