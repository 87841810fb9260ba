"""The PetShop data set: `metrics.csv` files with three header rows, and a call graph."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from resources.config.errors import InputError
from resources.sources.csv_file import Header, find_header, first_cells, plain, read_cells
from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.wide import read_samples


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, [".csv"]):
        if file.name.lower().startswith("graph."):
            yield Reading(file, "catalogue", _calls(file, options))
        elif "microservice" in first_cells(file, options.encoding):
            yield Reading(file, "metrics", _metrics(file, options))


def _metrics(file: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    components, metrics, statistics, times = (
        find_header(file, options.encoding, [name])
        for name in ("microservice", "metric", "statistic", "unix_timestamp")
    )
    if not len(components.names) == len(metrics.names) == len(statistics.names):
        raise InputError(f"{file}: the microservice, metric and statistic rows differ in length")
    time = [plain(name) for name in times.names].index("unix_timestamp")
    columns = enumerate(zip(components.names, metrics.names, statistics.names, strict=True))
    series = {n: (pl.lit(name), f"{metric.strip()} {stat.strip()}") for n, (name, metric, stat) in columns if n != time}
    header = Header(components.names, times.line, components.delimiter)
    yield from read_samples(file, options.encoding, header, pl.col(str(time)), series)


def _calls(file: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """An adjacency matrix. The column with no name holds the callers."""
    header = find_header(file, options.encoding, [""])
    callees = {str(position): name.strip() for position, name in enumerate(header.names) if name.strip()}
    if not callees:
        raise InputError(f"{file} is not an adjacency matrix: its header names no components")
    for chunk in read_cells(file, options.encoding, header):
        cells = chunk.with_columns(name=header.ours("name", "")).unpivot(list(callees), index=["line", "name"])
        weight = pl.col("value").str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
        unreadable = weight.is_null() & pl.col("value").str.contains(r"\S")
        edges = cells.filter((weight != 0) | unreadable).select(
            "line",
            "name",
            kind=pl.lit("service"),
            calls=pl.col("variable").replace(callees),
            problem=pl.when(unreadable)
            .then(pl.lit("a cell of the matrix is not a number"))
            .when(~pl.col("name").is_in(list(callees.values())))
            .then(pl.lit("this row has no column of the same name")),
        )
        yield pl.concat([edges, chunk.drop_nulls("problem").select("line", "problem", "raw")], how="diagonal")
