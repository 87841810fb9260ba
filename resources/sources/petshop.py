"""The PetShop data set: `metrics.csv` files with three header rows, and a call graph."""

import csv
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from resources.errors import InputError
from resources.sources.csv_file import Header, find_header, first_lines, read_cells
from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.wide import read_samples


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, [".csv"]):
        if file.name.lower().startswith("graph."):
            yield Reading(file, "catalogue", _calls(file, options))
        elif "microservice" in "".join(first_lines(file, options.encoding)).lower():
            yield Reading(file, "metrics", _metrics(file, options))


def _metrics(file: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    components, metrics, statistics, times = (
        find_header(file, options.encoding, [name])
        for name in ("microservice", "metric", "statistic", "unix_timestamp")
    )
    if not len(components.names) == len(metrics.names) == len(statistics.names):
        raise InputError(f"{file}: the microservice, metric and statistic rows differ in length")
    columns = zip(components.names, metrics.names, statistics.names, strict=True)
    series = {
        n: (pl.lit(name), f"{metric.strip()} {stat.strip()}") for n, (name, metric, stat) in enumerate(columns) if n
    }
    header = Header(components.names, times.line, components.delimiter)
    yield from read_samples(file, options.encoding, header, pl.col("0"), series)


def _calls(file: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """An adjacency matrix, with the callers in its rows."""
    first = first_lines(file, options.encoding)[0]
    delimiter = max(",;\t", key=first.count)
    header = Header(next(csv.reader([first], delimiter=delimiter), []), 1, delimiter)
    callees = {str(position): name for position, name in enumerate(header.names) if position}
    if not callees:
        raise InputError(f"{file} is not an adjacency matrix: its first row names no components")
    for chunk in read_cells(file, options.encoding, header):
        cells = chunk.unpivot(list(callees), index=["line", "0"])
        weight = pl.col("value").str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
        unreadable = weight.is_null() & pl.col("value").str.contains(r"\S")
        edges = cells.filter((weight != 0) | unreadable).select(
            "line",
            name="0",
            kind=pl.lit("service"),
            calls=pl.col("variable").replace(callees),
            problem=pl.when(unreadable).then(pl.lit("a cell of the matrix is not a number")),
        )
        yield pl.concat([edges, chunk.drop_nulls("problem").select("line", "problem", "raw")], how="diagonal")
