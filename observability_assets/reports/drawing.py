"""Where the marks of a chart and of the call graph go. The templates draw them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from observability_assets.reports.metric_days import MetricDay
from observability_assets.reports.report import CallMap, Place, Points, Series
from resources.config.clock import HOUR

# A chart's two panes. The window is usually far shorter than its baseline, so each has its own time scale.
BASELINE_X, WINDOW_X, TOP, BOTTOM = (46, 222), (234, 334), 8, 72
DAY_X, DAY_BOTTOM = (50, 900), 98
# One wild point in a baseline would flatten the rest.
CLIPPED_SHARE = 0.02
BOX_WIDTH, BOX_HEIGHT, COLUMN_STEP, ROW_STEP, MARGIN = 204, 44, 224, 88, 18


@dataclass(frozen=True)
class Chart:
    baseline: list[tuple[float, float]]
    window: list[tuple[float, float]]
    usual_y: float | None
    lowest: float
    highest: float


def chart(series: Series) -> Chart:
    before = sorted(value for _, value in series.baseline)
    rare = int(len(before) * CLIPPED_SHARE)
    values = [*before[rare : len(before) - rare], *(value for _, value in series.window)]
    values += [] if series.usual is None else [series.usual]
    lowest, highest = min(values, default=0), max(values, default=0)

    def y(value: float) -> float:
        share = (value - lowest) / (highest - lowest or 1)
        return round(BOTTOM - (BOTTOM - TOP) * min(max(share, 0), 1), 1)

    def pane(points: Points, left: float, right: float) -> list[tuple[float, float]]:
        if len(points) < 2:
            return [((left + right) / 2, y(value)) for _, value in points]
        first, length = points[0][0], points[-1][0] - points[0][0]
        return [(round(left + (right - left) * ((at - first) / length), 1), y(value)) for at, value in points]

    usual_y = None if series.usual is None else y(series.usual)
    return Chart(pane(series.baseline, *BASELINE_X), pane(series.window, *WINDOW_X), usual_y, lowest, highest)


@dataclass(frozen=True)
class DayChart:
    lines: list[list[tuple[float, float]]]
    # Each band's x, y, width and height, and each anomaly's x and width.
    bands: list[tuple[float, float, float, float]]
    anomalies: list[tuple[float, float]]
    lowest: float
    highest: float


def day_chart(day: MetricDay) -> DayChart:
    values = [value for line in day.lines for _, value in line]
    lowest, highest = (
        min([*values, *(each.low for each in day.bands)]),
        max([*values, *(each.high for each in day.bands)]),
    )
    # A band's margin may reach below zero, where the metric cannot go.
    lowest = max(lowest, min(0, *values))

    def x(time: datetime) -> float:
        share = (time - day.period.start) / day.period.length
        return round(DAY_X[0] + (DAY_X[1] - DAY_X[0]) * min(max(share, 0), 1), 1)

    def y(value: float) -> float:
        return round(DAY_BOTTOM - (DAY_BOTTOM - TOP) * (max(value, lowest) - lowest) / (highest - lowest or 1), 1)

    return DayChart(
        lines=[[(x(at), y(value)) for at, value in line] for line in day.lines],
        bands=[
            (
                x(each.hour),
                y(each.high),
                round(x(each.hour + HOUR) - x(each.hour), 1),
                round(y(each.low) - y(each.high), 1),
            )
            for each in day.bands
        ],
        anomalies=[(x(each.start), max(round(x(each.end) - x(each.start), 1), 2)) for each in day.anomalies],
        lowest=lowest,
        highest=highest,
    )


@dataclass(frozen=True)
class Diagram:
    width: int
    height: int
    boxes: list[tuple[Place, int, int]]
    # SVG paths.
    calls: list[str]
    chain: list[str]
    box_width: int = BOX_WIDTH
    box_height: int = BOX_HEIGHT


def diagram(calls: CallMap) -> Diagram:
    corners = {each.name: (MARGIN + each.column * COLUMN_STEP, MARGIN + each.row * ROW_STEP) for each in calls.places}
    return Diagram(
        width=max(x for x, _ in corners.values()) + BOX_WIDTH + MARGIN,
        height=max(y for _, y in corners.values()) + BOX_HEIGHT + MARGIN,
        boxes=[(each, *corners[each.name]) for each in calls.places],
        calls=[path for caller, callee in calls.calls for path in _call(corners[caller], corners[callee])],
        chain=[
            f"M{corners[below][0] + 40} {corners[below][1]} V{corners[above][1] + BOX_HEIGHT + 3}"
            for below, above in pairwise(calls.chain)
        ],
    )


def _call(caller: tuple[int, int], callee: tuple[int, int]) -> Iterator[str]:
    """Only along a row, or down to the next. Any other arrow would pass behind boxes, and seem to end at them."""
    (x1, y1), (x2, y2) = (caller[0] + BOX_WIDTH // 2, caller[1] + BOX_HEIGHT), (callee[0] + BOX_WIDTH // 2, callee[1])
    if callee[1] - caller[1] == ROW_STEP:
        middle = (y1 + y2) // 2
        yield f"M{x1} {y1} C{x1} {middle + 6} {x2} {middle - 14} {x2} {y2 - 2}"
    elif callee[1] == caller[1] and caller != callee:
        yield f"M{x1 + 60} {y2} C{x1 + 60} {y2 - 18} {x2 - 25} {y2 - 22} {x2 - 25} {y2 - 2}"
