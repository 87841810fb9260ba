"""What an enricher of the operations record reads: its own rows, and what was running and going wrong around them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import polars as pl

from observability_assets.datasets.declaration import Input
from observability_assets.identity.directory import Directory, Entity, directory_of
from observability_assets.identity.linking import Ladder
from observability_assets.rollups.sightings import SIGHTINGS
from resources.config.clock import HOUR, MINUTE, minute_start
from resources.lake.reader import Reader

# What `ladder_for` reads, beside the catalogue.
SIGHTED = tuple(Input(rollup.name).hours(1) for rollup in SIGHTINGS)
Row = dict[str, Any]


def rows_of(reader: Reader, table: str, hours: Iterable[datetime], order: Sequence[str] = ("time",)) -> list[Row]:
    files = reader.files(table, hours)
    return pl.read_parquet(files, glob=False).sort(order, maintain_order=True).to_dicts() if files else []


def ladder_for(reader: Reader, hour: datetime, trouble: Sequence[tuple[Entity, datetime]] = ()) -> Ladder:
    directory = directory_of(reader)
    return Ladder(directory, reader.settings, _seen(reader, directory, [hour - HOUR, hour]), trouble)


def _seen(reader: Reader, directory: Directory, hours: Sequence[datetime]) -> Iterator[tuple[Entity, datetime]]:
    for path in (path for rollup in SIGHTINGS for path in reader.files(rollup.name, hours)):
        first = pl.scan_parquet(path, glob=False).group_by("component", "service", "node").agg(pl.min("minute"))
        for component, service, node, minute in first.collect().rows():
            kinds = {component: "pod", service: "service", node: "node"}
            yield from (
                (directory.seen(name, kind), minute_start(minute) + MINUTE) for name, kind in kinds.items() if name
            )
