"""The lake's tables. Times are UTC, and a column's unit is in its name."""

import pyarrow as pa

_TEXT = pa.string()
_WHERE_AND_WHEN: dict[str, pa.DataType] = {
    "time": pa.timestamp("us", "UTC"),
    "component": _TEXT,
    "service": _TEXT,
    "node": _TEXT,
}

TABLES = {
    "spans": pa.schema(
        {
            **_WHERE_AND_WHEN,
            "trace_id": _TEXT,
            "span_id": _TEXT,
            "parent_id": _TEXT,
            "operation": _TEXT,
            "kind": _TEXT,
            "duration_us": pa.int64(),
            "failed": pa.bool_(),
        }
    ),
    "logs": pa.schema({**_WHERE_AND_WHEN, "level": _TEXT, "message": _TEXT, "trace_id": _TEXT, "span_id": _TEXT}),
    "metrics": pa.schema({**_WHERE_AND_WHEN, "metric": _TEXT, "value": pa.float64()}),
    "catalogue": pa.schema({"name": _TEXT, "kind": _TEXT, "calls": _TEXT}),
}


def is_hourly(table: str) -> bool:
    return "time" in TABLES[table].names
