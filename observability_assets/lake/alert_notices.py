"""What an alert's notices add up to. The lake's table has each kind of notice once, and its segments have the order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from resources.lake.reader import Reader

# An alert that fires this soon after its end is flapping: it stays in its incident, and in its episode in the graph.
REOPEN_WITHIN = timedelta(minutes=15)


@dataclass(frozen=True)
class Resolution:
    end: datetime
    # A later notice said that it was firing after all, with the same start.
    withdrawn: bool


def resolutions(reader: Reader, hours: Iterable[datetime]) -> dict[tuple[str, datetime], Resolution]:
    """For each alert that was ever said to have resolved, by its labels and start."""
    by_alert = defaultdict(list)
    for hour in hours:
        for labels, start, end, fired in _in_order_of_arrival(reader, hour):
            by_alert[labels, start].append((end, fired))
    return {alert: found for alert, notices in by_alert.items() if (found := _resolution(notices))}


def _resolution(notices: Sequence[tuple[datetime | None, bool]]) -> Resolution | None:
    ends, has_fired = list[datetime](), False
    standing: datetime | None = None
    for end, fired in notices:
        if end:
            # A poller's end is only when it noticed, so the earliest is the best. A withdrawn one may be sent again.
            standing = end if not standing else standing if end in ends else min(standing, end)
            ends.append(end)
        # If the first firing notice comes after the resolution, it was only held up on its way.
        elif fired and has_fired:
            standing = None
        has_fired |= fired
    return Resolution(standing or max(ends), withdrawn=not standing) if ends else None


def _in_order_of_arrival(reader: Reader, hour: datetime) -> Iterator[tuple[str, datetime, datetime | None, bool]]:
    seen = set()
    for segment in reader.segments("alerts", hour):
        rows = pl.read_parquet(reader.segment_file(segment, hour), glob=False)
        if "received_at" in rows and not rows["received_at"].has_nulls():
            rows = rows.sort("received_at", "line")
        elif rows["source"].n_unique() > 1:
            # Deliveries whose order was not noted are taken to have fired first.
            rows = rows.sort("status")
        end = pl.when(status="resolved").then("end_time")
        for source, line, *notice in rows.select("source", "line", "labels", "time", end, "fired").rows():
            # A file that is ingested again says nothing new.
            if (source, line) not in seen:
                seen.add((source, line))
                yield tuple(notice)
