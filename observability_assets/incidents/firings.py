"""The alerts that have fired. One is known by its whole label set and its start."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from observability_assets.datasets.declaration import Input
from observability_assets.incidents.alert_owners import OWNER_SETTINGS, with_owners
from observability_assets.lake.tables import TABLES, landed
from observability_assets.rollups.tallies import PLACE
from resources.lake.reader import Reader

# Alertmanager repeats itself every few hours. A live alert that nobody has mentioned for this long is over.
ABANDONED = timedelta(hours=24)
# What `firings` reads: inputs in its hours, and settings. It reads the catalogue and the minute rollups too.
ALERTS = (Input("alerts"), landed("alerts"))
ALERT_SETTINGS = ("switched_off", "watchdogs", *OWNER_SETTINGS)
_IDENTITY = ["labels", "time"]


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


def firings(reader: Reader, hours: Sequence[datetime]) -> list[Firing]:
    """In order of their start, without watchdogs, and without notices of a resolution whose firing was never seen."""
    files = reader.files("alerts", hours)
    if not files or "alerts" in reader.settings.switched_off:
        return []
    # An hour that an earlier release built lacks some columns until it is built again.
    schema = pl.DataFrame(TABLES["alerts"].schema.empty_table()).schema
    notices = pl.scan_parquet(files, glob=False, schema=schema, missing_columns="insert", extra_columns="ignore")
    notices = notices.filter(~_is_watchdog(reader))
    alerts = (
        notices.group_by(_IDENTITY)
        .agg(pl.max("fired"), pl.min("name", *PLACE), end=pl.col("end_time").filter(status="resolved").min())
        .filter("fired")
        .sort("time", "labels")
        .collect()
    )
    if alerts["end"].has_nulls():
        # A later firing of the same alert shows that this one ended, although the notice was lost.
        alerts = alerts.join(_abandoned(reader, hours), on=_IDENTITY, how="left", maintain_order="left")
        alerts = alerts.with_columns(end=pl.coalesce("end", pl.col("time").shift(-1).over("labels"), "heard"))
    rows = with_owners(reader, alerts).select("name", "time", "end", "owner", "node", "labels", "stage")
    return [Firing(*row) for row in rows.rows()]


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
