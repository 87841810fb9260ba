"""The Nezha data sets: `<day>/{trace,log,metric}/*.csv`."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from resources.sources.csv_file import find_header, first_cells, plain, read_columns
from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.wide import read_samples

SPAN_COLUMNS = {
    "time": "StartTimeUnixNano",
    "trace_id": "TraceID",
    "span_id": "SpanID",
    "parent_id": "ParentID",
    "component": "PodName",
    "operation": "OperationName",
    "duration_us": "Duration",
}
LOG_COLUMNS = {
    "time": "TimeUnixNano",
    "written_time": "Timestamp",
    "node": "Node",
    "component": "PodName",
    "trace_id": "TraceID",
    "span_id": "SpanID",
    "message": "Log",
}


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, [".csv"]):
        top = first_cells(file, options.encoding)
        folder = file.absolute().parent.name
        if not any(top):
            continue
        if folder == "trace" or "operationname" in top:
            yield Reading(file, "spans", _spans(file, options))
        elif folder == "log" or "timeunixnano" in top:
            yield Reading(file, "logs", _logs(file, options))
        elif "podname" in top:
            # The other files in metric/ summarise the pods' own files and the traces.
            yield Reading(file, "metrics", _metrics(file, options))


def _spans(file: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    for chunk in read_columns(file, options.encoding, SPAN_COLUMNS):
        yield chunk.with_columns(pl.col("parent_id").replace("root", None))


def _logs(file: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    # The container runtime wraps each line in JSON, and the line may be JSON too.
    line = pl.col("message")
    # Lines with a stack trace carry Go's zero time as their epoch, and the real one as UTC text.
    written = pl.col("written_time").str.strip_suffix("Z") + "Z"
    time = pl.when(pl.col("time").str.starts_with("-")).then(written).otherwise("time")
    for chunk in read_columns(file, options.encoding, LOG_COLUMNS):
        unwrapped = chunk.with_columns(line.str.json_path_match("$.log").fill_null(line).str.strip_chars(), time=time)
        yield unwrapped.with_columns(
            line.str.json_path_match("$.message").fill_null(line), level=line.str.json_path_match("$.severity")
        )


def _metrics(file: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    header = find_header(file, options.encoding, ["Time", "PodName"])
    # `Time` is in Go's notation, "2023-01-30 11:39:53.25 +0000 UTC m=+0.43". `TimeStamp` is sometimes wrong.
    time = header.cell("Time").str.replace(r" ([+-]\d{4}) .*", "$1")
    series = {
        position: (header.cell("PodName"), name.strip())
        for position, name in enumerate(header.names)
        if plain(name) not in ("time", "timestamp", "podname", "")
    }
    yield from read_samples(file, options.encoding, header, time, series)
