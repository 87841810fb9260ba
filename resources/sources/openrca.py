"""The OpenRCA data sets (Bank, Telecom and Market). A file's columns say which system and table it is."""

from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from resources.sources.csv_file import find_header, first_cells, plain, read_columns
from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.status import status_of_code
from resources.sources.wide import read_samples

Chunks = Iterator[pl.DataFrame]
_SPAN = {"time": "timestamp", "component": "cmdb_id", "trace_id": "trace_id", "span_id": "span_id"}
_name = pl.col("component")
# The columns of the services' summaries.
ABBREVIATIONS = {"rr": "response success rate", "sr": "success rate", "mrt": "mean response time"}


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, [".csv"]):
        top = first_cells(file, options.encoding)
        for column, (table, reader) in LAYOUTS.items():
            if column in top:
                yield Reading(file, table, reader(file, options.encoding))
                break


def _bank_spans(file: Path, encoding: str) -> Chunks:
    return read_columns(file, encoding, {**_SPAN, "parent_id": "parent_id", "duration_ms": "duration"})


def _market_spans(file: Path, encoding: str) -> Chunks:
    columns = {"parent_id": "parent_span", "duration_us": "duration", "operation": "operation_name"}
    for chunk in read_columns(file, encoding, {**_SPAN, **columns, "status": "status_code"}):
        yield _identified(chunk).with_columns(status=status_of_code(pl.col("status")))


def _telecom_spans(file: Path, encoding: str) -> Chunks:
    columns = {"time": "startTime", "trace_id": "traceId", "span_id": "id", "parent_id": "pid", "status": "success"}
    columns |= {"component": "cmdb_id", "duration_ms": "elapsedTime", "call": "callType"}
    for chunk in read_columns(file, encoding, columns, {"database": "dsName", "method": "serviceName"}):
        in_database = (pl.col("call") == "JDBC") & (pl.col("database") != "")
        yield chunk.with_columns(
            pl.col("parent_id").replace("None", None),
            pl.col("status").str.to_lowercase().replace({"true": "ok", "false": "error"}),
            # The databases write no spans, so a query's span stands for the database that served it.
            component=pl.when(in_database).then("database").otherwise(_name),
            operation=pl.concat_str("call", "method", separator=" ", ignore_nulls=True),
        )


def _logs(file: Path, encoding: str) -> Chunks:
    return map(
        _identified, read_columns(file, encoding, {"time": "timestamp", "component": "cmdb_id", "message": "value"})
    )


def _samples(metric: str) -> Callable[[Path, str], Chunks]:
    def reader(file: Path, encoding: str) -> Chunks:
        columns = {"time": "timestamp", "component": "cmdb_id", "metric": metric, "value": "value"}
        for chunk in read_columns(file, encoding, columns):
            if "node" in file.name.lower():
                yield chunk.with_columns(node=_name)
                continue
            # Market writes a pod on its node as "node-6.cart-0", and a pod's connection as "cart-0.source.cart.redis".
            parts = _name.str.extract_groups(r"^(?:(node-\d+)\.)?(.*?)(?:\.((?:source|destination)\..*))?$").struct
            metric_name = pl.concat_str("metric", parts.field("3"), separator=" ", ignore_nulls=True)
            yield _identified(chunk.with_columns(node=parts.field("1"), component=parts.field("2"), metric=metric_name))

    return reader


def _summaries(time: str, component: str) -> Callable[[Path, str], Chunks]:
    def reader(file: Path, encoding: str) -> Chunks:
        header = find_header(file, encoding, [time, component])
        service = header.cell(component).str.strip_chars().str.replace(r"-(grpc|http)$", "")
        keys = (plain(time), plain(component), "")
        series = {n: (service, name.strip()) for n, name in enumerate(header.names) if plain(name) not in keys}
        return read_samples(file, encoding, header, header.cell(time), series)

    return reader


def _identified(chunk: pl.DataFrame) -> pl.DataFrame:
    """Market's "cart-0", "cart2-0" and "cart.ts:8088" all belong to "cart"."""
    return chunk.with_columns(service=_name.str.extract(r"^([a-z][a-z-]*?)2?(?:-\d+|\.ts:\d+)$"))


# By a column that no later layout has.
LAYOUTS: dict[str, tuple[str, Callable[[Path, str], Chunks]]] = {
    "parent_span": ("spans", _market_spans),
    "parent_id": ("spans", _bank_spans),
    "calltype": ("spans", _telecom_spans),
    "log_name": ("logs", _logs),
    "kpi_name": ("metrics", _samples("kpi_name")),
    "bomc_id": ("metrics", _samples("name")),
    "succee_num": ("metrics", _summaries("startTime", "serviceName")),
    "cnt": ("metrics", _summaries("timestamp", "tc")),
    "mrt": ("metrics", _summaries("timestamp", "service")),
}
