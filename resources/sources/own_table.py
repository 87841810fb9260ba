"""A user's own table: CSV, JSON Lines or Parquet."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from resources.config.errors import InputError
from resources.sources import json_table, parquet_table
from resources.sources.columns import COLUMNS, DURATIONS
from resources.sources.csv_file import find_header, missing_columns, plain, read_cells
from resources.sources.decoding import JSON_SUFFIXES
from resources.sources.reading import Reading, ReadOptions, files_under, suffix
from resources.sources.table_attributes import keys_among, object_of, with_attributes, without_unrelated
from resources.sources.text_file import is_gzip, naming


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
        yield Reading(file, table, map(without_unrelated, reader(file, options.encoding, theirs, required)))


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
    flat = keys_among(header.names) if "attributes" in theirs else {}
    for chunk in read_cells(file, encoding, header):
        rows = chunk.select("line", "problem", "raw", **cells)
        attributes = {key: chunk[str(header.names.index(name))].str.strip_chars() for key, name in flat.items()}
        yield with_attributes(rows, object_of(attributes)) if flat and len(rows) else rows


def _parquet(file: Path, encoding: str, theirs: Mapping[str, str], required: list[str]) -> Iterator[pl.DataFrame]:
    if is_gzip(file):
        raise InputError(f"{file}: Parquet cannot be read through gzip; unpack it first")
    with naming(file, encoding), pq.ParquetFile(file, pre_buffer=False) as parquet:
        _check_columns(file, parquet.schema_arrow.names, theirs, required)
        yield from parquet_table.chunks(parquet, theirs)


def json_lines(file: Path, encoding: str, theirs: Mapping[str, str], required: list[str]) -> Iterator[pl.DataFrame]:
    for number, lines in enumerate(json_table.records(file, encoding)):
        keys = json_table.keys_of(lines)
        if number == 0 and keys:
            _check_columns(file, keys, theirs, required)
        yield json_table.cells_of(lines, keys, theirs, encoding)
