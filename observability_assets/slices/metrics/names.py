"""The metrics that a component could be asked about."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from observability_assets.rollups.rollups import METRIC_MINUTES, stored_rows
from observability_assets.rollups.sightings import namesakes_among, sighted_in
from resources.config.clock import EPOCH, MINUTE, Window, microseconds, minute_start
from resources.lake.reader import Reader

SUGGESTED_WINDOW = 5 * MINUTE
MAX_NAMES = 500


@dataclass(frozen=True)
class LatestMetrics:
    names: list[str]
    # The last few minutes that have any.
    window: Window


def latest_metrics(
    reader: Reader, component: str, hours: list[datetime], as_of: datetime | None
) -> LatestMetrics | None:
    """From the last of those hours in which it reported."""
    for hour in reversed(hours):
        if not (files := reader.files(METRIC_MINUTES.name, [hour])):
            continue
        namesakes = namesakes_among(sighted_in(reader, [hour]), reader)
        rows = namesakes.renamed(stored_rows(METRIC_MINUTES, files).collect())
        rows = rows.filter((pl.col("component") == component) | (pl.col("service") == component))
        rows = rows.filter(pl.col("last_us") < microseconds(as_of)) if as_of else rows
        if not rows.is_empty():
            names = rows["metric"].cast(pl.String).str.split("{").list.first().unique().sort()
            end = minute_start(rows.select(pl.max("last_us")).item() // microseconds(EPOCH + MINUTE) + 1)
            return LatestMetrics(names.head(MAX_NAMES).to_list(), Window(end - SUGGESTED_WINDOW, end))
    return None
