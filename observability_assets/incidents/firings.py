"""The alerts that have fired. One is known by its whole label set and its start."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from observability_assets.datasets.declaration import Input
from observability_assets.incidents.alert_owners import OWNER_SETTINGS, with_owners
from observability_assets.lake.alert_notices import REOPEN_WITHIN, resolutions
from observability_assets.lake.tables import TABLES, landed
from observability_assets.rollups.sightings import SIGHTINGS
from observability_assets.rollups.tallies import PLACE
from resources.lake.reader import Reader

# Alertmanager repeats itself every few hours. A live alert that nobody has mentioned for this long is over.
ABANDONED = timedelta(hours=24)
# What `firings` reads: inputs in its hours, and settings. It reads the catalogue too.
ALERTS = (Input("alerts"), landed("alerts"), *(Input(rollup.name) for rollup in SIGHTINGS))
ALERT_SETTINGS = ("switched_off", "watchdogs", *OWNER_SETTINGS)
_IDENTITY = ["labels", "time"]
# Once an alert has fired with a later start, a firing notice with the old start is only a late one.
_IS_LATEST = pl.col("labels").is_last_distinct().alias("is_latest")


@dataclass(frozen=True)
class Firing:
    name: str
    start: datetime
    end: datetime | None
    # The service or machine that it is about, by the graph's name, and the node that its labels give.
    owner: str | None
    node: str | None
    # As JSON.
    labels: str = "{}"
    # Its environment, if that is one before production.
    stage: str = ""
    # The start of the same alert's last firing, if that had only just ended.
    follows: datetime | None = None


def firings(reader: Reader, hours: Sequence[datetime]) -> list[Firing]:
    """In order of their start, without watchdogs, and without notices of a resolution whose firing was never seen."""
    files = reader.files("alerts", hours)
    if not files or "alerts" in reader.settings.switched_off:
        return []
    # An hour that an earlier release built lacks some columns until it is built again.
    schema = pl.DataFrame(TABLES["alerts"].schema.empty_table()).schema
    notices = pl.scan_parquet(files, glob=False, schema=schema, missing_columns="insert", extra_columns="ignore")
    notices = notices.filter(~_is_watchdog(reader))
    resolved = pl.col("end_time").filter(status="resolved")
    alerts = (
        notices.group_by(_IDENTITY)
        .agg(pl.max("fired"), pl.min("name", *PLACE), end=resolved.min(), notices=pl.len())
        .filter("fired")
        .sort("time", "labels")
        .collect()
    )
    alerts = _by_last_notice(reader, alerts)
    is_flapping = pl.col("time") <= pl.col("end").shift() + REOPEN_WITHIN
    alerts = alerts.with_columns(follows=pl.when(is_flapping).then(pl.col("time").shift()).over("labels"))
    if alerts["end"].has_nulls():
        # A later firing of the same alert shows that this one ended, although the notice was lost.
        alerts = alerts.join(_abandoned(reader, hours), on=_IDENTITY, how="left", maintain_order="left")
        alerts = alerts.with_columns(end=pl.coalesce("end", pl.col("time").shift(-1).over("labels"), "heard"))
    rows = with_owners(reader, alerts).select("name", "time", "end", "owner", "node", "labels", "stage", "follows")
    return [Firing(*row) for row in rows.rows()]


def _by_last_notice(reader: Reader, alerts: pl.DataFrame) -> pl.DataFrame:
    in_doubt = alerts.filter(pl.col("end").is_not_null(), pl.col("notices") > 1)
    found = resolutions(reader, in_doubt["time"].dt.truncate("1h").unique())
    ends = []
    for labels, start, end, is_latest in alerts.select(*_IDENTITY, "end", _IS_LATEST).rows():
        if resolution := found.get((labels, start)):
            end = None if resolution.withdrawn and is_latest else resolution.end
        ends.append(end)
    return alerts.with_columns(end=pl.Series(ends, dtype=alerts["end"].dtype))


def _is_watchdog(reader: Reader) -> pl.Expr:
    def value(name: str) -> pl.Expr:
        label = pl.col("labels").str.json_path_match(f"$.{name}")
        return {"alertname": pl.col("name"), "severity": pl.col("severity")}.get(name, label).str.to_lowercase()

    kinds = (
        pl.all_horizontal(value(name).eq_missing(wanted.lower()) for name, wanted in labels.items())
        for labels in reader.settings.watchdogs
    )
    return pl.any_horizontal(pl.lit(False), *kinds)


def _abandoned(reader: Reader, hours: Sequence[datetime]) -> pl.DataFrame:
    """When each was last heard of. An ingested file says nothing of the present, so its alerts are never abandoned."""
    live = [
        pl.scan_parquet(reader.segment_file(segment, hour), glob=False).select(
            *_IDENTITY, heard=segment.heard.astimezone(UTC)
        )
        for hour in hours
        for segment in reader.segments("alerts", hour)
        if segment.heard
    ]
    moment = pl.Datetime("us", "UTC")
    none = pl.LazyFrame(schema={"labels": pl.String, "time": moment, "heard": moment})
    last = pl.concat([none, *live]).group_by(_IDENTITY).agg(pl.max("heard"))
    return last.filter(pl.col("heard") < datetime.now(UTC) - ABANDONED).collect()
