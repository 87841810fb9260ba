"""A metric that leaves its usual level, in the direction that is bad for its family."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from observability_assets.detection import thresholds
from observability_assets.detection.charts import Candidates, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.deviation import deviations, level_shift, quantile, spread
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow, Component, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.weights import CAUSE, HINT, SYMPTOM
from observability_assets.detection.wording import number
from ontology.vocabulary import METRIC

# The smallest spread of a utilisation in per cent.
PERCENT_FLOOR = 2.0
# A utilisation this high is saturated, and is a signal however much it usually varies, unless it is usually near it.
SATURATED = 95.0
USUALLY_BUSY = 80.0
# A counter rises in this many minutes for each one in which it resets. Unless its name says that it is one, it must
# also have risen in this many minutes of the baseline.
RISES_A_RESET = 8
COUNTER_RISES = 12


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.metrics
    if not panel.covers(comparison):
        return
    counter, baseline, window = _levels(panel, comparison)
    usual = quantile(baseline, 0.5)
    scale = _scale(panel, baseline, window, usual, comparison)
    direction, percent = panel.keys["direction"].to_numpy(), panel.keys["percent"].to_numpy()
    shift = level_shift(window, usual, _at_limit(percent, window, usual, scale), direction)

    @cache
    def precedents(name: str) -> Matrix:
        alike = (panel.keys["metric"] == name).to_numpy()
        scales = _at_limit(percent[alike], baseline[alike], usual[alike], scale[alike])
        return deviations(baseline[alike], usual[alike], scales, direction[alike])

    node_of = telemetry.nodes_at(comparison.window.end)
    for series in shift.unusual():
        name, family = panel.key(series, "metric"), Family(panel.key(series, "family"))
        unit = " a second" if counter[series] else ""
        summary = f"{name} {number(usual[series])} → {number(shift.observed[series])}{unit}"
        signal = shift.signal(series, panel, comparison, DETECTOR.name, family, name, summary, precedents(name))
        # Some collectors repeat a node's metrics on each of its pods.
        if panel.keys["about_node"][series] and signal.component.name in node_of:
            yield replace(signal, component=Component(node_of[signal.component.name], None))
        elif not (panel.keys["about_node"][series] and signal.component.level == "pod"):
            yield signal


def _levels(panel: Panel, comparison: ComparisonWindow) -> tuple[Matrix, Matrix, Matrix]:
    """Which series are counters, then the baseline and the window, with each counter as its rate."""
    level, rate = panel.usual("mean", comparison), panel.usual("rate", comparison)
    last = np.hstack([panel.usual("last", comparison), panel.values("last", comparison.window)])
    sags = last < np.hstack([level, panel.values("mean", comparison.window)])
    steps = np.diff(last, axis=1, prepend=np.nan)
    rises, falls = (steps > 0).sum(axis=1), ((steps < 0) | sags & (steps != 0)).sum(axis=1)
    # An export may keep a counter's name on what is already a rate, and that falls as often as it rises.
    named = panel.keys["counter"].to_numpy() & (falls <= 1 + rises / RISES_A_RESET)
    # A gauge that fills up or a queue that backs up only rises too, so an unnamed counter must have done so all along.
    fills = panel.keys["family"].is_in([Family.MEMORY.value, Family.DISK.value]).to_numpy()
    climbs = (steps[:, : level.shape[1]] > 0).sum(axis=1) >= COUNTER_RISES + RISES_A_RESET * falls
    counter = named | climbs & ~fills
    window = np.where(
        counter[:, None], panel.values("rate", comparison.window), panel.values("mean", comparison.window)
    )
    return counter, np.where(counter[:, None], rate, level), window


def _scale(panel: Panel, baseline: Matrix, window: Matrix, usual: Matrix, comparison: ComparisonWindow) -> Matrix:
    # A change is small if it is small beside the series' own level, or beside that metric's level elsewhere.
    levels = panel.keys.select("metric", level=pl.Series(np.abs(usual), nan_to_null=True))
    elsewhere = levels.select(pl.col("level").quantile(0.75, "linear").over("metric")).to_series().to_numpy()
    floor = panel.keys["floor"].to_numpy() * np.maximum(np.abs(usual), elsewhere)
    # A "utilisation" that never passes 1 is a fraction.
    percent = panel.keys["percent"].to_numpy() & (np.fmax(quantile(window, 1), elsewhere) > 1)
    floor = np.maximum(floor, np.where(percent, PERCENT_FLOOR, 0))
    scale = np.maximum(spread(baseline, usual, comparison), floor)
    # A few samples understate how much a series varies.
    scale *= 1 + (thresholds.FEW_SAMPLES / np.maximum(np.isfinite(baseline).sum(axis=1), 1)) ** 2
    # A series that was always zero has no scale, so any lasting change gets a medium severity.
    return np.where(scale == 0, quantile(np.abs(window), 1) / thresholds.HALF_SEVERITY, scale)


def _at_limit(percent: NDArray[np.bool_], values: Matrix, usual: Matrix, scale: Matrix) -> Matrix:
    """Each sample's scale. A busy resource has little room to rise, so using up all its room is severe in itself."""
    had_room = percent & (usual < USUALLY_BUSY)
    by_room = np.minimum(scale, (100 - usual) / thresholds.HALF_SEVERITY)
    return np.where(had_room[:, None] & (values >= SATURATED), by_room[:, None], scale[:, None])


def _chart(request: ChartRequest) -> Candidates:
    _, baseline, window = _levels(request.telemetry.metrics, request.comparison)
    return Candidates(request.telemetry.metrics, request.of("metric"), baseline, window, "{metric}")


DETECTOR = Detector(
    name="metric",
    detect=detect,
    weights={
        Family.CPU: CAUSE,
        Family.MEMORY: CAUSE,
        Family.DISK: CAUSE,
        Family.NETWORK: CAUSE,
        Family.LIVENESS: CAUSE,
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
