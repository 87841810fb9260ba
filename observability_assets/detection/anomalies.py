"""What was unusual in each series, in either direction, whether or not it was worth an incident."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from observability_assets.detection import thresholds
from observability_assets.detection.detectors import metric, silence
from observability_assets.detection.metric_history import OWNER, running_level
from observability_assets.detection.metric_levels import levels
from observability_assets.detection.signal import Signal, comparison_of
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.wording import number
from resources.config.clock import MINUTE, Window
from resources.lake.reader import Reader

# Stored with the hour's signals, one row for each series.
PART = "anomalies"
_TIME = pl.Datetime("us", "UTC")
SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("component", "metric", "detector", "summary"), pl.String()),
        **dict.fromkeys(("start", "detected_at", "end"), _TIME),
    }
)
_SERIES = ("component", "metric", "detector")
# Unusual samples this close together are one stretch. One that began before a period is followed back this far.
MAX_LULL = timedelta(hours=1)
LOOKBACK = timedelta(days=3)


class Anomaly(BaseModel, frozen=True):
    component: str
    # A metric with its labels. For the other detectors, an operation, a log line or a peer.
    metric: str
    detector: str
    start: datetime
    # When it could first be known.
    detected_at: datetime
    end: datetime
    summary: str


def of_hour(telemetry: Telemetry, hour: Window, signals: Sequence[Signal]) -> pl.DataFrame:
    """A metric is judged by its band. While it has none, and for spans and logs, the hour before has to do."""
    outside, banded = _outside_bands(telemetry, hour)
    rows = [
        (each.component.name, each.subject, each.detector, each.summary, each.onset, each.detected_at, each.detected_at)
        for each in signals
        # A silence is a gap in all of a component's series, and no value of any.
        if each.detector != silence.DETECTOR.name
        if each.detector != metric.DETECTOR.name or (each.component.owner.name, each.subject) not in banded
    ]
    found = pl.concat([outside, pl.DataFrame(rows, SCHEMA, orient="row")])
    return _merged(found.lazy()).select(SCHEMA.names()).collect()


def anomalies_in(reader: Reader, period: Window | None) -> list[Anomaly]:
    """The stretches that overlap the period, as they were known at its end."""
    hours = reader.hours(period and Window(period.start - LOOKBACK, period.end))
    if not (files := reader.files(PART, hours)):
        return []
    rows = pl.scan_parquet(files, glob=False)
    if period:
        rows = rows.filter(pl.col("detected_at") <= period.end).with_columns(pl.col("end").clip(upper_bound=period.end))
    found = _merged(rows).filter(pl.col("end") > period.start if period else True)
    return [Anomaly(**row) for row in found.collect().to_dicts()]


def _merged(rows: pl.LazyFrame) -> pl.LazyFrame:
    is_apart = (pl.col("start") - pl.col("end").cum_max().shift() > MAX_LULL).fill_null(True)
    return (
        rows.sort("detected_at", "start", "summary")
        .group_by(*_SERIES, is_apart.cum_sum().over(_SERIES).alias("stretch"))
        .agg(pl.first("summary", "start", "detected_at"), pl.max("end"))
        .drop("stretch")
        .sort("start", *_SERIES)
    )


def _outside_bands(telemetry: Telemetry, hour: Window) -> tuple[pl.DataFrame, set[tuple[str, str]]]:
    """Also each owner's metrics that have a band."""
    panel, comparison = telemetry.metrics, comparison_of(hour)
    if not len(panel.minutes(hour)):
        return pl.DataFrame(schema=SCHEMA), set()
    counter, baseline, window = levels(panel, comparison)
    bands, level = telemetry.bands(hour, counter), running_level(panel, comparison, baseline, window)
    has_band = np.isfinite(bands.expected)
    # A tenant's first hour has nothing before it.
    before = baseline if baseline.size else np.full((len(window), 1), np.nan)
    usual, scale = metric.usual_and_scale(panel, comparison, counter, before, window)
    # With no band, it takes two successive samples, as it does for a signal.
    is_far = np.abs(window - usual[:, None]) >= thresholds.MIN_DEVIATION * np.where(scale > 0, scale, np.inf)[:, None]
    is_spike = (window < bands.low[:, None]) | (window > bands.high[:, None])
    is_shift = (level < bands.level_low[:, None]) | (level > bands.level_high[:, None])
    flagged = np.where(has_band[:, None], is_spike | is_shift, is_far & _after_another(is_far, np.isfinite(window)))
    rows = []
    for series in map(int, np.flatnonzero(flagged.any(axis=1))):
        first, last = np.flatnonzero(flagged[series])[[0, -1]]
        seen = level[series, first] if has_band[series] and not is_spike[series, first] else window[series, first]
        name, expected = panel.key(series, "metric"), (bands.expected if has_band[series] else usual)[series]
        summary = f"{name} {number(expected)} → {number(seen)}{' a second' if counter[series] else ''}"
        start, end = panel.start_of(hour, first), panel.start_of(hour, last) + MINUTE
        rows.append((panel.key(series, "component"), name, metric.DETECTOR.name, summary, start, start + MINUTE, end))
    return pl.DataFrame(rows, SCHEMA, orient="row"), set(panel.keys.filter(has_band).select(OWNER, "metric").rows())


def _after_another(flags: NDArray[np.bool_], present: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each series' sample before was flagged."""
    latest = np.maximum.accumulate(np.where(present, np.arange(flags.shape[1]), 0), axis=1)
    return np.pad(np.take_along_axis(flags, latest, axis=1)[:, :-1], ((0, 0), (1, 0)))
