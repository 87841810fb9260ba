"""A user's own table: CSV, JSON Lines or Parquet."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from resources.config.errors import InputError
from resources.sources.columns import COLUMNS, DURATIONS
from resources.sources.csv_file import find_header, missing_columns, plain, read_cells
from resources.sources.decoding import JSON_SUFFIXES, select
from resources.sources.reading import Reading, ReadOptions, files_under, suffix
from resources.sources.text_file import is_gzip, line_chunks, naming

PARQUET_CHUNK_ROWS = 200_000


def read(table: str, path: Path, options: ReadOptions) -> Iterator[Reading]:
    mapping = next((names for name, names in options.settings.columns.items() if name == table), {})
    if unknown := mapping.keys() - set(COLUMNS[table].names):
        raise InputError(
            f"the settings map {min(unknown)!r}, which is not a column of {table}; "
            f"ours are {', '.join(COLUMNS[table].names)}"
        )
    theirs = {name: mapping.get(name, name) for name in COLUMNS[table].names}
    required = [theirs[name] for name in theirs if name in COLUMNS[table].required or name in mapping]
    for file in files_under(path, [".csv", ".tsv", ".parquet", *JSON_SUFFIXES]):
        reader = _parquet if suffix(file) == ".parquet" else json_lines if suffix(file) in JSON_SUFFIXES else _csv
        yield Reading(file, table, reader(file, options.encoding, theirs, required))


def _check_columns(file: Path, found: Collection[str], theirs: Mapping[str, str], required: list[str]) -> None:
    names = set(map(plain, found))
    if missing := [name for name in required if plain(name) not in names]:
        raise InputError(missing_columns(file, missing, found))
    timings = {plain(theirs[name]) for name in (*DURATIONS, "end_time") if name in theirs}
    if timings and "duration" in names and not timings & names:
        raise InputError(f"{file}: the column 'duration' has no unit; name or map it as one of {', '.join(DURATIONS)}")


def _csv(file: Path, encoding: str, theirs: Mapping[str, str], required: list[str]) -> Iterator[pl.DataFrame]:
    header = find_header(file, encoding, required)
    _check_columns(file, header.names, theirs, required)
    cells = {ours: header.ours(ours, name) for ours, name in theirs.items()}
    for chunk in read_cells(file, encoding, header):
        yield chunk.select("line", "problem", "raw", **cells)


def _parquet(file: Path, encoding: str, theirs: Mapping[str, str], required: list[str]) -> Iterator[pl.DataFrame]:
    if is_gzip(file):
        raise InputError(f"{file}: Parquet cannot be read through gzip; unpack it first")
    with naming(file, encoding), pq.ParquetFile(file, pre_buffer=False) as parquet:
        _check_columns(file, parquet.schema_arrow.names, theirs, required)
        spelling = {plain(name): name for name in parquet.schema_arrow.names}
        present = {ours: spelling[plain(name)] for ours, name in theirs.items() if plain(name) in spelling}
        first = 1
        for batch in parquet.iter_batches(PARQUET_CHUNK_ROWS, columns=sorted(set(present.values()))):
            text = pl.DataFrame(pa.table({ours: batch[name].cast(pa.string()) for ours, name in present.items()}))
            yield text.with_row_index("line", first)
            first += len(batch)


def json_lines(file: Path, encoding: str, theirs: Mapping[str, str], required: list[str]) -> Iterator[pl.DataFrame]:
    cells = {ours: pl.col("cells").list.get(position) for position, ours in enumerate(theirs)}
    for number, lines in enumerate(line_chunks(file, encoding)):
        chunk = select("json_cells", lines.to_arrow(), names=[plain(name) for name in theirs.values()])
        keys = chunk["keys"].explode().drop_nulls().unique(maintain_order=True).to_list()
        if number == 0 and keys:
            _check_columns(file, keys, theirs, required)
        yield chunk.select("line", "problem", "raw", **cells)
