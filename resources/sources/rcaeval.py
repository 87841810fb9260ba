"""The RCAEval data sets: a folder for each case, at any depth and under any name."""

from collections.abc import Collection, Iterator, Mapping
from itertools import groupby
from pathlib import Path

import polars as pl

from resources.sources.csv_file import Header, find_header, read_columns
from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.status import status_of_code
from resources.sources.wide import read_samples

# A case may hold several of these, which say the same in more or less detail. The first one present is read.
METRIC_FILES = ("simple_metrics.csv", "simple_data.csv", "data.csv", "metrics.csv")
SPAN_COLUMNS = {
    "time": "startTime",
    "trace_id": "traceID",
    "span_id": "spanID",
    "parent_id": "parentSpanID",
    "component": "serviceName",
    "operation": "operationName",
    "duration_us": "duration",
    "status": "statusCode",
}
LOG_COLUMNS = {"time": "timestamp", "component": "container_name", "message": "message"}


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for _, files in groupby(
        sorted(files_under(path, [".csv"]), key=lambda file: file.parent), lambda file: file.parent
    ):
        named = {file.name.lower().removesuffix(".gz"): file for file in files}
        series = {}
        if metrics := next((named[name] for name in METRIC_FILES if name in named), None):
            header = find_header(metrics, options.encoding, ["time"])
            series = {n: name.strip().split("_", 1) for n, name in enumerate(header.names) if "_" in name}
            yield Reading(metrics, "metrics", _metrics(metrics, options, header, series))
        if traces := named.get("traces.csv"):
            yield Reading(traces, "spans", _spans(traces, options, {service for service, _ in series.values()}))
        if logs := named.get("logs.csv"):
            yield Reading(logs, "logs", read_columns(logs, options.encoding, LOG_COLUMNS, {"level": "level"}))


def _metrics(
    file: Path, options: ReadOptions, header: Header, series: Mapping[int, list[str]]
) -> Iterator[pl.DataFrame]:
    columns = {position: (pl.lit(service), metric) for position, (service, metric) in series.items()}
    for chunk in read_samples(file, options.encoding, header, header.cell("time"), columns):
        yield chunk.with_columns(node=pl.when(pl.col("metric").str.starts_with("node-")).then("component"))


def _spans(file: Path, options: ReadOptions, services: Collection[str]) -> Iterator[pl.DataFrame]:
    # A tracer may add "service" to the name that the metrics use.
    spelling = {f"{name}service": name for name in services if f"{name}service" not in services}
    for chunk in read_columns(file, options.encoding, SPAN_COLUMNS):
        yield chunk.with_columns(pl.col("component").replace(spelling), status=status_of_code(pl.col("status")))
