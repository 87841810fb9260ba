"""Tables with one column a series."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from resources.config.errors import InputError
from resources.sources.csv_file import Header, read_cells


def read_samples(
    path: Path, encoding: str, header: Header, time: pl.Expr, series: Mapping[int, tuple[pl.Expr, str]]
) -> Iterator[pl.DataFrame]:
    """One metrics row a filled cell. `series` maps a column's position to its component and metric."""
    if not series:
        raise InputError(f"{path} has no column of metrics (it has {', '.join(header.names)[:120]!r}); check --format")
    for chunk in read_cells(path, encoding, header):
        whole = chunk.lazy().filter(pl.col("problem").is_null()).with_columns(time=header.number(time))
        samples = [
            whole.select(
                "line", "time", component=component, metric=pl.lit(metric), value=header.number(pl.col(str(position)))
            )
            for position, (component, metric) in series.items()
        ]
        measured = ~pl.col("value").str.strip_chars().str.to_lowercase().is_in(["", "nan"])
        ragged = chunk.filter(pl.col("problem").is_not_null()).select("line", "problem", "raw")
        yield pl.concat([*(part.filter(measured) for part in samples), ragged.lazy()], how="diagonal").collect()
