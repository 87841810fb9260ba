"""A metric that leaves its usual level, in the direction that is bad for its family."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from observability_assets.detection import thresholds
from observability_assets.detection.deviation import deviations, level_shift, quantile, spread
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow, Component, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.wording import number


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.metrics
    if not panel.covers(comparison):
        return
    counter, baseline, window = levels(panel, comparison)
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
        summary = f"{name} {number(usual[series])} → {number(shift.observed[series])}" + " a second" * bool(
            counter[series]
        )
        signal = shift.signal(series, panel, comparison, "metric", family, name, summary, precedents(name))
        # Some collectors repeat a node's metrics on each of its pods.
        if panel.keys["about_node"][series] and signal.component.name in node_of:
            yield replace(signal, component=Component(node_of[signal.component.name], None))
        elif not (panel.keys["about_node"][series] and signal.component.level == "pod"):
            yield signal


def levels(panel: Panel, comparison: ComparisonWindow) -> tuple[Matrix, Matrix, Matrix]:
    """Which series are counters, then the baseline and the window, with each counter as its rate."""
    level, rate = panel.usual("mean", comparison), panel.usual("rate", comparison)
    last = np.hstack([panel.usual("last", comparison), panel.values("last", comparison.window)])
    sags = last < np.hstack([level, panel.values("mean", comparison.window)])
    steps = np.diff(last, axis=1, prepend=np.nan)
    rises, falls = (steps > 0).sum(axis=1), ((steps < 0) | sags & (steps != 0)).sum(axis=1)
    # An export may keep a counter's name on what is already a rate, and that falls as often as it rises.
    named = panel.keys["counter"].to_numpy() & (falls <= 1 + rises / thresholds.RISES_A_RESET)
    # A gauge that fills up or a queue that backs up only rises too, so an unnamed counter must have done so all along.
    fills = panel.keys["family"].is_in([Family.MEMORY.value, Family.DISK.value]).to_numpy()
    climbs = (steps[:, : level.shape[1]] > 0).sum(axis=1) >= thresholds.COUNTER_RISES + thresholds.RISES_A_RESET * falls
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
    floor = np.maximum(floor, percent * thresholds.PERCENT_FLOOR)
    scale = np.maximum(spread(baseline, usual, comparison), floor)
    # A few samples understate how much a series varies.
    scale *= 1 + (thresholds.FEW_SAMPLES / np.maximum(np.isfinite(baseline).sum(axis=1), 1)) ** 2
    # From a flat zero no unit says how much is much, so any lasting change is of middling severity.
    return np.where(scale == 0, quantile(np.abs(window), 1) / thresholds.HALF_SEVERITY, scale)


def _at_limit(percent: NDArray[np.bool_], values: Matrix, usual: Matrix, scale: Matrix) -> Matrix:
    """Each sample's scale. A busy resource has little room to rise, so using up all its room is severe in itself."""
    had_room = percent & (usual < thresholds.USUALLY_BUSY)
    by_room = np.minimum(scale, (100 - usual) / thresholds.HALF_SEVERITY)
    return np.where(had_room[:, None] & (values >= thresholds.SATURATED), by_room[:, None], scale[:, None])
