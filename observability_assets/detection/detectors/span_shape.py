"""Spans that do less than their operation usually does: they are returning early."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.deviation import excess
from observability_assets.detection.panel import Panel
from observability_assets.detection.pooling import rises
from observability_assets.detection.signal import ComparisonWindow, Family, Measured, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.thresholds import MIN_DEVIATION
from observability_assets.detection.weights import CAUSE
from observability_assets.detection.wording import number
from ontology.vocabulary import E2E


def fewer_children(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    for each in _short_spans(
        FEWER_CHILDREN.name, telemetry.children, comparison, ["operation"], "children", "child spans"
    ):
        # A call has no child while the callee's spans are on their way. If it failed, that is a signal of its own.
        is_call = telemetry.outbound.among("operation", each.subject)
        is_own = telemetry.outbound.column("service") == each.component.service
        yield replace(each, held=0) if (is_call & is_own).any() else each


def fewer_lines(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    """Among spans with as many children, so a failure further down cannot be the reason."""
    return _short_spans(
        FEWER_LINES.name, telemetry.log_lines, comparison, ["operation", "children"], "log_lines", "log lines"
    )


def _short_spans(
    detector: str, panel: Panel, comparison: ComparisonWindow, alike: Sequence[str], measure: str, noun: str
) -> Iterator[Signal]:
    if not panel.covers(comparison):
        return
    window = panel.values("spans", comparison.window)
    before = pl.col("before")
    # A service's pods share one baseline, so a new pod is judged too.
    group = ["service", *alike]
    shapes = panel.keys.with_columns(before=np.nansum(panel.values("spans", comparison.baseline), axis=1)).select(
        share=(before.sum().over(*group, measure) + 0.5) / (before.sum().over(group) + 1),
        usual=pl.col(measure).filter(before.cum_sum() * 2 >= before.sum()).first().over(group, order_by=measure),
        pod=pl.struct("component", *alike).rank("dense") - 1,
    )
    pods = shapes["pod"].to_numpy()
    totals = np.zeros(window.shape)
    np.add.at(totals, pods, np.nan_to_num(window))
    expected = totals[pods] * shapes["share"].to_numpy()[:, None]
    sizes = excess(window, expected).size
    # One early return may cut several shapes short, so an operation's suspect shapes are counted together.
    short = (panel.keys[measure] < shapes["usual"]).fill_null(False).to_numpy() & (sizes >= MIN_DEVIATION / 2)
    which = np.isin(panel.kin, panel.kin[short])[:, None]
    for rise in rises(panel, comparison, window * which, expected * which, panel.groups("service", "operation")):
        operation, end = panel.key(rise.worst, "operation"), comparison.window.end
        now, usual = panel.keys[measure][rise.worst], shapes["usual"][rise.worst]
        summary = f"{number(rise.seen)} spans of {operation} have too few {noun}, such as {now} for {usual}"
        told = operation, rise.onset, end, rise.severity, summary
        measured = Measured(tuple(rise.series[which[rise.series, 0]]))
        yield Signal(detector, Family.ERRORS, rise.component, *told, held=rise.held, measured=measured)


def _children_chart(request: ChartRequest) -> ChartData | None:
    return _chart(request, request.telemetry.children, "children", "child spans")


def _lines_chart(request: ChartRequest) -> ChartData | None:
    return _chart(request, request.telemetry.log_lines, "log_lines", "log lines")


def _chart(request: ChartRequest, panel: Panel, measure: str, noun: str) -> ChartData | None:
    short = pl.col(measure) < pl.col(measure).max().over("service", "operation")
    return request.a_minute(panel, request.of("operation") & short, "spans", f"spans a minute with too few {noun}")


FEWER_CHILDREN = Detector(
    name="span_shape",
    version=2,
    detect=fewer_children,
    weights={Family.ERRORS: CAUSE},
    ontology_class=E2E.EarlyReturn,
    source="traces",
    chart=_children_chart,
    examples={Family.ERRORS: Example("shortest", of_operation=True)},
)
FEWER_LINES = Detector(
    name="skipped_log",
    version=2,
    detect=fewer_lines,
    weights={Family.ERRORS: CAUSE},
    ontology_class=E2E.EarlyReturn,
    source="logs",
    chart=_lines_chart,
    examples={Family.ERRORS: Example("shortest", of_operation=True)},
    # The line is missing from spans that made all their calls, so no callee is the reason.
    local=True,
)
