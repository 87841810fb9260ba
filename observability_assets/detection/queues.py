"""How many messages were sent to each consumer, and how many it took."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from observability_assets.detection.panel import Matrix
from observability_assets.detection.signal import ComparisonWindow
from observability_assets.detection.telemetry import Telemetry


@dataclass(frozen=True)
class Queue:
    """With a count for each of the baseline's minutes, and each of the window's."""

    consumer: str
    name: str | None
    sent_before: Matrix
    taken_before: Matrix
    sent: Matrix
    taken: Matrix


def queues(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Queue]:
    work, calls = telemetry.operations, telemetry.outbound
    for (consumer, name), flows in telemetry.message_flows.group_by("consumer", "queue", maintain_order=True):
        taking = work.among("role", "consumer") & work.among("service", consumer) & (work.column("part") == name)
        sending = calls.among("role", "producer") & np.logical_or.reduce(
            [
                calls.among("service", producer) & (calls.column("part") == destination)
                for producer, destination in flows.select("producer", "destination").rows()
            ]
        )
        counts: list[Matrix] = []
        for period in (comparison.baseline, comparison.window):
            sent = calls.values("spans", period)[sending] - calls.values("failed_first", period)[sending]
            counts += [np.nansum(sent, axis=0), np.nansum(work.values("spans", period)[taking], axis=0)]
        yield Queue(consumer, name, *counts)
