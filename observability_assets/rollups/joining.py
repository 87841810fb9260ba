"""Runs a rollup that joins spans to their parents, in slices of time that fit in memory."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import polars as pl

from observability_assets.lake.tables import TABLES
from observability_assets.rollups.streaming import reaching
from observability_assets.rollups.tallies import MINUTE_US
from resources.lake.database import Database, named_text

SPANS_A_MEGABYTE = 500
_LINKED = "FROM linked_spans($from_us, $to_us)"


def minutes(
    name: str, db: Database, inputs: Mapping[str, Sequence[Path]], bounds: tuple[int, int]
) -> Iterator[pl.DataFrame]:
    """The rollup, in order, in one or more parts. Its query reads the spans as `recent`."""
    whole = {"from_us": bounds[0], "to_us": bounds[1]}
    for table in ("spans", "logs"):
        db.bind_files(table, inputs.get(table, []), TABLES[table].schema)
    db.run(named_text(__package__, "sql/span_macros.sql"))
    rollup = f"FROM ({named_text(__package__, f'sql/{name}.sql')}) ORDER BY ALL"
    most = db.memory_limit_mb * SPANS_A_MEGABYTE
    if len(cuts := _cuts(inputs.get("spans", []), bounds, most)) == 2:
        yield db.frame(f"WITH recent AS MATERIALIZED ({_LINKED}) {rollup}", whole)
        return
    # Each slice looks back over those before it, which is cheap once the ids are numbers.
    with db.scratch() as folder:
        path = folder / "linked.parquet"
        db.run(f"COPY ({_LINKED}) TO $path (COMPRESSION uncompressed)", {**whole, "path": str(path)})
        db.bind_files("linked", [path], TABLES["spans"].schema)
        recent = named_text(__package__, "sql/slice.sql")
        for start, end in pairwise(cuts):
            yield db.frame(f"WITH recent AS MATERIALIZED ({recent}) {rollup}", {"from_us": start, "to_us": end})


def _cuts(paths: Sequence[Path], bounds: tuple[int, int], most: int) -> list[int]:
    """On whole minutes, so a slice is larger where one minute is."""
    cuts, rows = [bounds[0]], 0
    for group in reaching(paths, bounds):
        minute = group.extent("time")[0] // MINUTE_US * MINUTE_US
        if rows + group.rows > most and cuts[-1] < minute:
            cuts, rows = [*cuts, minute], 0
        rows += group.rows
    return [*cuts, bounds[1]]
