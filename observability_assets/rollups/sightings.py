"""Which components the rollups have seen, under names that tell namesakes apart."""

from collections.abc import Iterable, Mapping
from datetime import datetime

import polars as pl

from observability_assets.identity.namesakes import Namesakes, Sighting
from observability_assets.rollups.rollups import (
    CALL_EDGES,
    LOG_MINUTES,
    METRIC_MINUTES,
    POD_MINUTES,
    SPAN_MINUTES,
    Rollup,
    stored_rows,
)
from resources.lake.reader import Reader

SIGHTINGS = (SPAN_MINUTES, LOG_MINUTES, METRIC_MINUTES, POD_MINUTES)


def sighted(rows: pl.DataFrame | pl.LazyFrame) -> list[Sighting]:
    if isinstance(rows, pl.DataFrame) and rows.is_empty():
        return []
    return rows.lazy().select("component", "service", "location").unique().collect().rows()


def sighted_in(reader: Reader, hours: Iterable[datetime]) -> dict[Rollup, list[Sighting]]:
    files = {rollup: reader.files(rollup.name, hours) for rollup in SIGHTINGS}
    return {rollup: sighted(stored_rows(rollup, paths)) if paths else [] for rollup, paths in files.items()}


def namesakes_among(seen: Mapping[Rollup, list[Sighting]], reader: Reader, more: Iterable[Sighting] = ()) -> Namesakes:
    """It reads the setting `environment`."""
    others = [*seen[LOG_MINUTES], *seen[METRIC_MINUTES], *more]
    return Namesakes(seen[SPAN_MINUTES], others, reader.settings.environment, seen[POD_MINUTES])


def renamed(rollup: Rollup, rows: pl.DataFrame, namesakes: Namesakes) -> pl.DataFrame:
    if rollup is not CALL_EDGES:
        return namesakes.renamed(rows)
    for side in ("caller", "callee"):
        rows = namesakes.renamed(rows, side, f"{side}_service", f"{side}_location")
    return rows
