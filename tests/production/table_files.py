"""Writes a case's telemetry as a user's own tables, where a pod's version and zone can only be attributes."""

import polars as pl
from pydantic_core import to_json

KEPT_RESOURCE = ("service.version", "cloud.availability_zone", "k8s.pod.name", "k8s.node.name", "service.instance.id")


def write_tables(case, folder, origin_ns):
    def located(replica, seconds):
        time = origin_ns + int(seconds * 1e9)
        return {"time": time, "component": replica.pod, "service": replica.service, "node": replica.node}

    spans = [located(span.replica, span.start) | _span(span) for span in case.traffic.spans]
    logs = [
        located(line.replica, line.time)
        | {"message": line.message, "level": line.level, "trace_id": line.trace, "span_id": line.span}
        for line in case.traffic.lines
    ]
    metrics = [
        located(series.replica, time)
        | {"metric": series.name, "value": float(value), "unit": series.unit, "attributes": _json(series.labels)}
        for series in case.pod_series
        for time, value in series.samples
    ]
    for table, rows in (("spans", spans), ("logs", logs), ("metrics", metrics)):
        yield write_table(folder, table, rows)


def write_table(folder, table, rows):
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    pl.DataFrame(columns).write_parquet(path := folder / f"{table}.parquet")
    return table, path


def _json(attributes):
    return to_json(attributes).decode()


def _span(span):
    attributes = span.attributes | {key: span.replica.resource[key] for key in KEPT_RESOURCE}
    for _, details in span.events:
        attributes |= details
    return {
        "trace_id": span.trace,
        "span_id": span.id,
        "parent_id": span.parent,
        "operation": span.name,
        "kind": span.kind,
        "duration_ms": (span.end - span.start) * 1000,
        "status": "error" if span.failure else "unset",
        "status_message": span.failure and span.failure.message,
        "attributes": _json(attributes),
    }
