"""A metric that leaves its usual level, in the direction that is bad for its family."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from observability_assets.signals import thresholds
from observability_assets.signals.deviation import deviations, level_shift, quantile, spread
from observability_assets.signals.panel import Matrix, Panel
from observability_assets.signals.signal import Component, Family, Look, Signal
from observability_assets.signals.telemetry import Telemetry
from observability_assets.signals.wording import number
from resources.clock import microseconds


def detect(telemetry: Telemetry, look: Look) -> Iterator[Signal]:
    panel = telemetry.metrics
    if not panel.covers(look):
        return
    baseline, window = panel.usual("value", look), panel.values("value", look.window)
    usual = quantile(baseline, 0.5)
    # A change is small if it is small beside the series' own level, or beside that metric's level elsewhere.
    level = np.maximum(np.abs(usual), _across_components(panel, np.abs(usual)))
    floor = np.maximum(panel.keys["floor"].to_numpy() * level, panel.keys["absolute_floor"].to_numpy())
    scale = np.maximum(spread(baseline, usual, look), floor)
    # From a flat zero no unit says how much is much, so any lasting change is of middling severity.
    scale = np.where(scale == 0, quantile(np.abs(window), 1) / thresholds.HALF_SEVERITY, scale)
    direction = panel.keys["direction"].to_numpy()
    shift = level_shift(window, usual, scale, direction)
    precedents, metrics = deviations(baseline, usual, scale, direction), panel.keys["metric"].rank("dense").to_numpy()
    placed = telemetry.placements.filter(pl.col("from_us") < microseconds(look.window.end))
    node_of = dict(placed.select("component", "node").iter_rows())
    nodes, reported = set(placed["node"]), set()
    for series in sorted(shift.unusual(), key=lambda series: -shift.size[series]):
        component, name = panel.component(series), panel.key(series, "metric")
        if component.name in nodes:
            component = Component(component.name, None)
        elif panel.keys["about_node"][series]:
            # Some collectors repeat a node's metrics on each of its pods.
            if component.name in node_of:
                component = Component(node_of[component.name], None)
            elif component.level == "pod":
                continue
        if (component, name) not in reported:
            reported.add((component, name))
            unit = " a second" if panel.keys["counter"][series] else ""
            yield Signal(
                detector="metric",
                family=Family(panel.key(series, "family")),
                component=component,
                subject=name,
                onset=panel.start_of(look.window, shift.onset[series]),
                detected_at=look.window.end,
                severity=shift.severity(series, precedents[metrics == metrics[series]]),
                summary=f"{name} {number(usual[series])} → {number(shift.observed[series])}{unit}",
            )


def _across_components(panel: Panel, values: Matrix) -> Matrix:
    """For each series, the upper quartile over all series of its metric."""
    table = panel.keys.select("metric", value=pl.Series(values, nan_to_null=True))
    return table.select(pl.col("value").quantile(0.75, "linear").over("metric")).to_series().to_numpy()
