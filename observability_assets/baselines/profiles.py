"""Each series' band, made in three steps so that an hour reads a few dozen small files and not two weeks of minutes.

A series here is one metric of one service or node. Its pods share it, so a new pod has a history.
"""

from collections.abc import Iterator
from datetime import datetime

import polars as pl
import pyarrow as pa

from observability_assets.baselines import thresholds
from observability_assets.datasets.declaration import Input
from observability_assets.datasets.formats import arrow_schema
from resources.lake.database import named_text
from resources.lake.reader import Reader

HOURS, DAYS, PROFILES = "series_hours", "series_days", "profiles"
# A counter is judged by its rate.
KEYS = {"owner": pl.String(), "metric": pl.String(), "is_rate": pl.Boolean()}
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


def build_day(reader: Reader, hour: datetime) -> Iterator[pa.Table]:
    _bind(reader, HOURS, HOURS_SCHEMA, hour, *DAY_INPUTS)
    return _run(reader, "sql/days.sql")


def build(reader: Reader, hour: datetime) -> list[pa.Table] | None:
    _bind(reader, DAYS, DAYS_SCHEMA, hour, Input(DAYS), _EARLIER_DAYS)
    _bind(reader, HOURS, HOURS_SCHEMA, hour, _SAME_TIME)
    _bind(reader, "last_hours", HOURS_SCHEMA, hour, _LAST_HOURS)
    return list(_run(reader, "sql/profiles.sql", hour=hour)) or None


def read(reader: Reader, hour: datetime) -> pl.LazyFrame:
    """An hour that an earlier release built may lack a column."""
    if not (path := reader.file(PROFILES, hour)):
        return pl.LazyFrame(schema=SCHEMA)
    return pl.scan_parquet(path, glob=False, schema=SCHEMA, missing_columns="insert", extra_columns="ignore")


def _run(reader: Reader, file: str, **values: object) -> Iterator[pa.Table]:
    """A query names each threshold in lower case."""
    query = named_text(__package__, file)
    numbers = {name.lower(): value for name, value in vars(thresholds).items() if f"${name.lower()}" in query}
    return reader.db.stream(query, {**values, **numbers})


def _bind(reader: Reader, name: str, schema: pl.Schema, hour: datetime, *inputs: Input) -> None:
    files = [path for wanted in inputs for path in reader.files(wanted.asset, wanted.hours_for([hour]))]
    reader.db.bind_files(name, files, arrow_schema(schema))
