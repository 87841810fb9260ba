"""The series behind a piece of evidence, over its baseline and its window."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from observability_assets.detection.detectors import metric
from observability_assets.detection.deviation import quantile
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow, Family
from observability_assets.detection.telemetry import Telemetry
from observability_assets.ranking.answer import Evidence
from observability_assets.reports.report import Points, Series
from resources.config.clock import Window

# Of a long baseline or window, its last points.
MAX_POINTS = 240


@dataclass(frozen=True)
class Candidates:
    """The series that a signal may be of. The one that moved most is shown."""

    panel: Panel
    which: pl.Expr
    baseline: Matrix
    window: Matrix
    # May name the series' keys, in braces.
    label: str


@dataclass(frozen=True)
class Asked:
    evidence: Evidence
    telemetry: Telemetry
    comparison: ComparisonWindow

    def here(self, column: str = "component") -> pl.Expr:
        """A node stands for the pods on it."""
        name, placed = self.evidence.component, self.telemetry.nodes_at(self.comparison.window.end)
        return pl.col(column).is_in([name, *(pod for pod, node in placed.items() if node == name)])

    def of(self, column: str) -> pl.Expr:
        return self.here() & (pl.col(column).cast(pl.String).fill_null("None") == self.evidence.subject)

    def milliseconds(self, panel: Panel, which: pl.Expr, name: str, label: str) -> Candidates:
        baseline, window = panel.usual(name, self.comparison), panel.values(name, self.comparison.window)
        return Candidates(panel, which, baseline / 1000, window / 1000, label)

    def a_minute(self, panel: Panel, which: pl.Expr, name: str, label: str) -> Candidates:
        baseline, window = (
            np.nan_to_num(values) / np.maximum(panel.minutes(period), 0.5)
            for values, period in (
                (panel.usual(name, self.comparison), self.comparison.baseline),
                (panel.values(name, self.comparison.window), self.comparison.window),
            )
        )
        return Candidates(panel, which, baseline, window, label)


def _metric(asked: Asked) -> Candidates:
    _, baseline, window = metric.levels(asked.telemetry.metrics, asked.comparison)
    return Candidates(asked.telemetry.metrics, asked.of("metric"), baseline, window, "{metric}")


def _operation(asked: Asked) -> Candidates:
    outbound = asked.evidence.detector == "outbound_call"
    panel, which = asked.telemetry.operations, asked.of("operation") & (pl.col("outbound") == outbound)
    if asked.evidence.family == Family.ERRORS:
        return asked.a_minute(panel, which, "failed_first", "failures a minute")
    return asked.milliseconds(panel, which, "self_us", "median wait, ms" if outbound else "median own time, ms")


def _network(asked: Asked) -> Candidates:
    label = "median time lost from {caller_service} to {callee_service}, ms"
    return asked.milliseconds(asked.telemetry.calls, asked.here("caller") | asked.here("callee"), "gap_us", label)


def _shape(asked: Asked) -> Candidates:
    of_children = asked.evidence.detector == "span_shape"
    panel, measure = (asked.telemetry.children, "children") if of_children else (asked.telemetry.log_lines, "log_lines")
    short = pl.col(measure) < pl.col(measure).max().over("service", "operation")
    label = "spans a minute with a " + ("child count of {children}" if of_children else "line count of {log_lines}")
    return asked.a_minute(panel, asked.of("operation") & short, "spans", label)


CHARTS: dict[str, Callable[[Asked], Candidates]] = {
    "metric": _metric,
    "self_time": _operation,
    "failed_spans": _operation,
    "outbound_call": _operation,
    "network_delay": _network,
    "span_shape": _shape,
    "skipped_log": _shape,
    "error_log": lambda asked: asked.a_minute(
        asked.telemetry.logs, asked.of("template") & pl.col("is_error"), "lines", "such lines a minute"
    ),
    "request_rate": lambda asked: asked.a_minute(asked.telemetry.requests, asked.here(), "spans", "spans a minute"),
    "silence": lambda asked: asked.a_minute(
        asked.telemetry.reporters[asked.evidence.subject], asked.here(), "rows", "rows received a minute"
    ),
}


def series_of(evidence: Evidence, telemetry: Telemetry, comparison: ComparisonWindow) -> Series | None:
    if evidence.detector not in CHARTS:
        return None
    found = CHARTS[evidence.detector](Asked(evidence, telemetry, comparison))
    rows = found.panel.keys.with_row_index("row").filter(found.which)["row"].to_numpy()
    if not (len(rows) and found.panel.covers(comparison)):
        return None
    usual = quantile(found.baseline[rows], 0.5)
    moved = np.nan_to_num(np.abs(found.window[rows] - usual[:, None])).max(axis=1)
    row = int(rows[best := moved.argmax()])
    return Series(
        label=found.label.format_map(found.panel.keys.row(row, named=True)),
        baseline=_points(found.panel, comparison.baseline, found.baseline[row]),
        window=_points(found.panel, comparison.window, found.window[row]),
        usual=float(usual[best]) if np.isfinite(usual[best]) else None,
    )


def _points(panel: Panel, period: Window, values: Matrix) -> Points:
    columns = np.flatnonzero(np.isfinite(values))[-MAX_POINTS:]
    return [(panel.start_of(period, column), float(f"{values[column]:.5g}")) for column in columns]
