"""A weighted sample of a window's spans and of its baseline's, with their attributes.

Every span is judged, but reading attributes costs far more. So all the harmed are kept, up to a limit, and some others.
"""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from observability_assets.detection.signal import ComparisonWindow
from observability_assets.detection.telemetry import Telemetry
from observability_assets.lake.tables import TABLES
from observability_assets.rollups.rollups import OPERATION_MINUTES, SPAN_MINUTES
from resources.config.clock import EPOCH, MINUTE, Window, microseconds
from resources.lake.database import Database, named_text
from resources.lake.reader import Reader

# Of a longer period, only the first spans are read.
MAX_SPANS = 1_000_000
MAX_BASELINE_SPANS = 100_000
# The units kept of each kind: the first among all the harmed services, and at least the second for each of them. A
# service that is well gets the second too, or down to a fifth of it where there are hundreds.
BUDGET = 3000
MIN_QUOTA = 40
MAX_SPANS_A_UNIT = 6
# Joins the parts of a key that stands for several.
SEPARATOR = "\x1f"
# The lake's own column, for sources that have no attribute for it.
NODE_KEY = "node"


@dataclass(frozen=True)
class Sample:
    period: Window
    # One for each call that a service made, or for its own work on one trace. Each stands for `weight` such units.
    rows: pl.DataFrame
    # A row's key and value, the `distance` of the span that had it (0 for its own), and whether it is `of_resource`.
    pairs: pl.DataFrame
    # Every request from outside, counted by route.
    requests: pl.DataFrame


def sample_of(reader: Reader, telemetry: Telemetry, comparison: ComparisonWindow) -> Sample:
    period, baseline = (
        _first(telemetry, comparison.window, MAX_SPANS),
        _first(telemetry, comparison.baseline, MAX_BASELINE_SPANS),
    )
    # A span's children may have begun before the period did. What lies before the baseline may not be read.
    reaches = [baseline, Window(period.start - MINUTE, period.end)]
    hours = sorted({hour for each in reaches for hour in each.hours()})
    db = reader.db
    telemetry.namesakes.bind_files(db, "spans", reader.files("spans", hours), TABLES["spans"].schema)
    db.bind_query("sliced_spans", _within(reaches))
    calls = telemetry.rows[OPERATION_MINUTES].select("service", "operation", "peer", "target", "part", "role")
    db.bind("span_targets", calls.drop_nulls("peer").unique())
    bounds = [microseconds(time) for each in (period, baseline) for time in (each.start, each.end)]
    db.run(_sql("work"), dict(zip(("from_us", "to_us", "baseline_from_us", "baseline_to_us"), bounds, strict=True)))
    db.run(_sql("limits"))
    db.run(_sql("units"), {"budget": BUDGET, "min_quota": MIN_QUOTA})
    db.run(_sql("sources"), {"max_spans": MAX_SPANS_A_UNIT})
    db.run(_sql("texts"))
    sample = Sample(period, db.frame(_sql("rows")), _pairs(db), db.frame(_sql("requests")))
    db.run("DROP TABLE span_work; DROP TABLE span_texts")
    return sample


def _pairs(db: Database) -> pl.DataFrame:
    pairs = db.frame(_sql("pairs"), {"separator": SEPARATOR, "node_key": NODE_KEY}).drop_nulls()
    nearest = pl.col("distance") == pl.col("distance").min().over("row", "key")
    return pairs.filter(nearest).unique(["row", "key", "value"])


def _first(telemetry: Telemetry, window: Window, most: int) -> Window:
    """As much of the window as holds about that many spans."""
    minutes = (
        telemetry.rows[SPAN_MINUTES]
        .filter(pl.col("from_us").is_between(microseconds(window.start), microseconds(window.end), closed="left"))
        .group_by("from_us", "to_us")
        .agg(pl.sum("spans"))
        .sort("from_us")
        .with_columns(over=pl.col("spans").cum_sum() - most)
    )
    for start, end, spans, over in minutes.filter(pl.col("over") > 0).head(1).rows():
        return Window(window.start, EPOCH + timedelta(microseconds=end - (end - start) * over // spans))
    return window


def _within(windows: list[Window]) -> str:
    """Each is scanned by itself, so that the rest of a file is skipped."""
    first, second = sorted(windows, key=lambda each: each.start)
    apart = [first, second] if first.end < second.start else [Window(first.start, max(first.end, second.end))]
    return " UNION ALL ".join(
        f"FROM spans WHERE time >= '{each.start}'::TIMESTAMPTZ AND time < '{each.end}'::TIMESTAMPTZ" for each in apart
    )


def _sql(name: str) -> str:
    return named_text(__package__, f"sql/span_{name}.sql")
