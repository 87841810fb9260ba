"""Each series' band, made in three steps so that an hour reads a few dozen small files and not two weeks of minutes.

A series here is one metric of one service or node. Its pods share it, so a new pod has a history.
"""

from datetime import datetime

import numpy as np
import polars as pl

from observability_assets.baselines import bands, matrices, thresholds
from observability_assets.baselines.matrices import Summaries, count, quantile, table_of
from observability_assets.datasets.declaration import Input
from resources.config.clock import HOUR
from resources.lake.reader import Reader

HOURS, DAYS, PROFILES = "series_hours", "series_days", "profiles"
KEYS = matrices.KEYS
# The extremes of its samples, and of its level.
_RANGES = dict.fromkeys(("low", "high", "level_low", "level_high"), pl.Float32())
# `traffic` is its service's mean rate of requests.
_MEANS = dict.fromkeys(("mean", "traffic"), pl.Float32())
HOURS_SCHEMA = pl.Schema({**KEYS, "hour": pl.Datetime("us", "UTC"), **_MEANS, **_RANGES})
# One that follows traffic is at `idle` plus `per_request` times the traffic.
_LINE = ("idle", "per_request")
# `swing` is the distance between the quartiles of its hours' means.
DAYS_SCHEMA = pl.Schema(
    {**KEYS, "hours": pl.Int32(), **dict.fromkeys(("mean", "swing", *_RANGES, *_LINE), pl.Float32())}
)
# `recurring` bounds what it does at this time of day.
# One that drifts has a `slope` an hour, and what it has `reached`.
BANDS = ("expected", *_RANGES, "recurring_low", "recurring_high", *_LINE, "slope", "reached")
SCHEMA = pl.Schema({**KEYS, "days": pl.Int32(), **dict.fromkeys(BANDS, pl.Float32())})

# A partition summarises the hour before it, so nothing is built again while an hour is open. Earlier partitions are
# snapshots: building them first would have every question walk through two weeks of hours.
DAY_INPUTS = (Input(HOURS).main(), Input(HOURS, back=range(1, 24)).main().snapshot())
_AROUND = tuple(24 * day - back for day in range(1, thresholds.DAYS + 1) for back in (2, 1, 0))
_SAME_TIME = Input(HOURS, back=_AROUND).snapshot()
_EARLIER_DAYS = Input(DAYS, back=range(24, 24 * thresholds.DAYS, 24)).main().snapshot()
_LAST_HOURS = Input(HOURS, back=range(thresholds.DRIFT_HOURS)).snapshot()
PROFILE_INPUTS = (Input(DAYS).main(), _EARLIER_DAYS, _SAME_TIME, _LAST_HOURS)


def build_day(reader: Reader, hour: datetime) -> list[pl.DataFrame]:
    hours = _stored(reader, hour, *DAY_INPUTS)
    series = hours.series().sort(*KEYS)
    return [table_of(series, DAYS_SCHEMA, **bands.of_day(*hours.matrices(series, *_MEANS, *_RANGES)))]


def build(reader: Reader, hour: datetime) -> list[pl.DataFrame] | None:
    days, last_hours = _stored(reader, hour, Input(DAYS), _EARLIER_DAYS), _stored(reader, hour, _LAST_HOURS)
    series = pl.concat([days.series(), last_hours.series()]).unique().sort(*KEYS)
    if series.is_empty():
        return None
    hours, swing, idle, per_request, *reached = days.matrices(series, "hours", "swing", *_LINE, "mean", *_RANGES)
    around = _stored(reader, hour, _SAME_TIME).matrices(series, "mean", *_RANGES)
    now, is_weekly = bands.at_this_time(*(each.reshape(len(series), thresholds.DAYS, -1) for each in around))
    ever, is_known = bands.reach_of(count(hours), *reached), np.nansum(hours, axis=1) >= thresholds.MIN_HOURS
    band = bands.band(ever, quantile(swing, 0.5), now, is_weekly) | bands.traffic_line(ever.days, idle, per_request)
    drift = bands.drift(last_hours.matrices(series, "high")[0], series["is_rate"].to_numpy())
    rows = table_of(series, SCHEMA, **{name: np.where(is_known, each, np.nan) for name, each in band.items()}, **drift)
    return [rows.filter(wanted)] if (wanted := is_known | np.isfinite(drift["slope"])).any() else None


def read(reader: Reader, hour: datetime) -> pl.LazyFrame:
    """An hour that an earlier release built may lack a column."""
    if not (path := reader.file(PROFILES, hour)):
        return pl.LazyFrame(schema=SCHEMA)
    return pl.scan_parquet(path, glob=False, schema=SCHEMA, missing_columns="insert", extra_columns="ignore")


def _stored(reader: Reader, hour: datetime, *inputs: Input) -> Summaries:
    """A column for each hour that the inputs look back to, in their order."""
    found = (reader.matching(each.asset, hour - back * HOUR) for each in inputs for back in each.back or ())
    return Summaries([next(((path, version.rows) for version, path in each.values()), None) for each in found])
