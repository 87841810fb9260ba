"""A consumer whose messages wait longer than usual, or that takes fewer than are sent to it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from observability_assets.detection import thresholds
from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.detector import Detector
from observability_assets.detection.deviation import severity_of, slowdown
from observability_assets.detection.queues import Queue, queues
from observability_assets.detection.signal import ComparisonWindow, Component, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.weights import CAUSE
from observability_assets.detection.wording import duration, number
from ontology.vocabulary import E2E

# The smallest spread of a message's wait. People chose a queue because they can wait a little.
WAIT_FLOOR_US = 250_000.0
# The smallest spread of a backlog, and the smallest backlog that counts, as shares of the messages sent.
BACKLOG_FLOOR = 0.05
MIN_BACKLOG = 0.3
_WAITING, _UNNAMED = "messages wait in", "its queue"


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.operations
    if not panel.covers(comparison) or not panel.among("role", "consumer").any():
        return
    shift, _ = slowdown(panel, "queued_us", comparison, WAIT_FLOOR_US)
    for series in shift.unusual():
        queue = panel.keys["part"][series] or _UNNAMED
        summary = f"{_WAITING} {queue} {duration(shift.usual[series])} → {duration(shift.observed[series])}"
        yield shift.signal(series, panel, comparison, DETECTOR.name, Family.QUEUE, queue, summary)
    for each in queues(telemetry, comparison):
        yield from _backlog(each, telemetry, comparison)


def _backlog(queue: Queue, telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    if not queue.sent_before.sum() or queue.taken_before.sum() < thresholds.STEADY_REPORTS:
        return
    # It may take messages in batches, or only some of them.
    ratio = queue.taken_before.sum() / queue.sent_before.sum()
    usual_swing = np.ptp((ratio * queue.sent_before - queue.taken_before).cumsum())
    due, taken = (each[::-1].cumsum()[::-1] for each in (ratio * queue.sent, queue.taken))
    sizes = np.where(due - taken >= MIN_BACKLOG * due, (due - taken) / (1 + usual_swing / 2 + BACKLOG_FLOOR * due), 0)
    if sizes[onset := int(sizes.argmax())] >= thresholds.MIN_DEVIATION:
        name, sent = queue.name or _UNNAMED, queue.sent[onset:].sum()
        yield Signal(
            detector=DETECTOR.name,
            family=Family.QUEUE,
            component=Component(queue.consumer, queue.consumer),
            subject=name,
            onset=telemetry.operations.start_of(comparison.window, onset),
            detected_at=comparison.window.end,
            severity=severity_of(sizes[onset]),
            summary=f"{number(sent)} messages were sent to {name}, and it took {number(taken[onset])}",
        )


def _chart(request: ChartRequest) -> ChartData | None:
    panel, signal = request.telemetry.operations, request.signal
    if signal.summary.startswith(_WAITING):
        which = request.here() & (pl.col("role") == "consumer") & (pl.col("part").fill_null(_UNNAMED) == signal.subject)
        return request.milliseconds(panel, which, "queued_us", "wait in the queue, ms")
    for each in queues(request.telemetry, request.comparison):
        if (each.consumer, each.name or _UNNAMED) == (signal.component.name, signal.subject):
            left = each.sent_before - each.taken_before, each.sent - each.taken
            return request.rate(panel, *left, "messages a minute that were sent and not taken")
    return None


DETECTOR = Detector(
    name="consumer_lag",
    detect=detect,
    weights={Family.QUEUE: CAUSE},
    ontology_class=E2E.ConsumerLag,
    source="traces",
    chart=_chart,
    inclusive=True,
)
