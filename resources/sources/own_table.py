"""A user's own table: CSV, JSON or Parquet, and the exports that stand in for one."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from resources.config.errors import InputError
from resources.sources import grafana, json_table, kubectl_logs, parquet_table
from resources.sources.columns import COLUMNS, DURATIONS
from resources.sources.csv_file import find_header, missing_columns, plain, read_cells
from resources.sources.decoding import JSON_SUFFIXES
from resources.sources.numbers import in_base_units, without_marks
from resources.sources.reading import Reading, ReadOptions, files_under, suffix
from resources.sources.table_attributes import keys_among, object_of, with_attributes, without_unrelated
from resources.sources.text_file import encoding_of, is_gzip, naming

SUFFIXES = (".csv", ".tsv", ".parquet", *JSON_SUFFIXES)


def read(table: str, path: Path, options: ReadOptions) -> Iterator[Reading]:
    mapping = next((names for name, names in options.settings.columns.items() if name == table), {})
    if unknown := mapping.keys() - set(COLUMNS[table].names):
        raise InputError(
            f"the settings map {min(unknown)!r}, which is not a column of {table}; "
            f"ours are {', '.join(COLUMNS[table].names)}"
        )
    theirs = {name: mapping.get(name, name) for name in COLUMNS[table].names}
    required = [theirs[name] for name in theirs if name in COLUMNS[table].required or name in mapping]
    for file in files_under(path, [*SUFFIXES, *(kubectl_logs.SUFFIXES if table == "logs" else ())]):
        encoding = encoding_of(file, options.encoding)
        if table == "logs" and suffix(file) not in SUFFIXES and kubectl_logs.is_output(file, encoding):
            yield Reading(file, table, kubectl_logs.chunks(file, encoding))
        elif file == path or suffix(file) in SUFFIXES:
            reader = _parquet if suffix(file) == ".parquet" else json_lines if suffix(file) in JSON_SUFFIXES else _csv
            chunks = map(without_unrelated, reader(file, encoding, theirs, required))
            yield Reading(file, table, map(in_base_units, chunks) if table == "metrics" else chunks)


def _check_columns(file: Path, found: Collection[str], theirs: Mapping[str, str], required: list[str]) -> None:
    names = set(map(plain, found))
    if missing := [name for name in required if plain(name) not in names]:
        raise InputError(missing_columns(file, missing, found))
    timings = {plain(theirs[name]) for name in (*DURATIONS, "end_time") if name in theirs}
    if timings and "duration" in names and not timings & names:
        raise InputError(f"{file}: the column 'duration' has no unit; name or map it as one of {', '.join(DURATIONS)}")


def _csv(file: Path, encoding: str, theirs: Mapping[str, str], required: list[str]) -> Iterator[pl.DataFrame]:
    try:
        header = find_header(file, encoding, required)
    except InputError:
        kubectl_logs.check_has_times(file, encoding)
        is_unmapped = theirs.get("metric") == "metric" and theirs["value"] == "value"
        if not (is_unmapped and (wide := grafana.header_of(file, encoding, theirs["time"]))):
            raise
        for chunk in grafana.samples(file, encoding, wide, theirs["time"]):
            yield without_marks(chunk, "value", wide.decimal_mark)
        return
    _check_columns(file, header.names, theirs, required)
    numbers = [name for name in ("value", *DURATIONS) if name in theirs]
    # Landing trims the rest.
    cells = {ours: header.cell(name) for ours, name in theirs.items()}
    cells |= {"time": header.number(cells["time"])} if "time" in cells else {}
    cells |= {ours: header.cell(theirs[ours]).str.strip_chars() for ours in numbers}
    flat = keys_among(header.names) if "attributes" in theirs else {}
    for chunk in filter(len, read_cells(file, encoding, header)):
        rows = chunk.select("line", "problem", "raw", **cells)
        for name in numbers:
            rows = without_marks(rows, name, header.decimal_mark)
        attributes = {key: chunk[str(header.names.index(name))].str.strip_chars() for key, name in flat.items()}
        yield with_attributes(rows, object_of(attributes)) if flat else rows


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
