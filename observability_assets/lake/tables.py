"""The lake's tables. Times are UTC, and a column's unit is in its name."""

from dataclasses import dataclass

import pyarrow as pa

from observability_assets.datasets.declaration import Input
from resources.lake.reader import SEGMENTS, WATCHES
from resources.sources.columns import KEPT

ARRIVALS, CATALOGUE_FILES = "arrivals", "catalogue_files"
# The `series` of the samples that are beyond a metric's limit.
OVERFLOW = "overflow"


@dataclass(frozen=True)
class Table:
    schema: pa.Schema
    # What makes two rows the same event. `repeat` numbers identical rows within a file, so that they all count.
    identity: str
    # Part of the operations record: written by or about people, and silent when nothing happens.
    record: bool = False
    # What orders telemetry's rows of one time and subject, leaving no ties. With none, it is every column.
    order: tuple[str, ...] = ()

    @property
    def hourly(self) -> bool:
        return "time" in self.schema.names

    @property
    def is_placed(self) -> bool:
        """What its rows are about is worked out from their labels."""
        return "location" in self.schema.names

    @property
    def is_telemetry(self) -> bool:
        """It may have very many rows."""
        return self.is_placed and not self.record

    @property
    def keeps_lines(self) -> bool:
        """Each of its rows becomes facts, so a refused fact can be traced to a line of a file."""
        return self.record or not self.hourly


def _schema(times: str, texts: str, **others: pa.DataType) -> pa.Schema:
    moments = dict.fromkeys(times.split(), pa.timestamp("us", "UTC"))
    columns: dict[str, pa.DataType] = {**moments, **dict.fromkeys(texts.split(), pa.string()), **others}
    return pa.schema(columns)


def _telemetry(table: str, texts: str, **others: pa.DataType) -> pa.Schema:
    """`dropped` names what a row lost to a limit."""
    return _schema("time", f"{_WHERE} {texts}", **others, **dict.fromkeys([*KEPT[table], "dropped"], pa.string()))


_WHERE = "component service node location"
_CATALOGUE = "name kind team aliases role cluster data_centre application calls"

TABLES = {
    "spans": Table(
        _telemetry(
            "spans", "trace_id span_id parent_id operation kind peer", duration_us=pa.int64(), failed=pa.bool_()
        ),
        "trace_id, span_id, kind, service",
        order=("span_id", "trace_id", "kind"),
    ),
    "logs": Table(_telemetry("logs", "level message trace_id span_id"), "time, component, message, repeat"),
    "metrics": Table(
        _telemetry("metrics", "metric series", value=pa.float64()),
        f"time, component, metric, series, value, CASE WHEN series = '{OVERFLOW}' THEN origin END",
        order=("value",),
    ),
    "changes": Table(
        _schema("time known_at", "component kind summary author commit files tickets"),
        "time, component, summary, commit",
        record=True,
    ),
    "alerts": Table(
        _schema("time end_time known_at", f"status name {_WHERE} severity summary labels", fired=pa.bool_()),
        "labels, time, status, fired, CASE WHEN status = 'resolved' THEN end_time END",
        record=True,
    ),
    "chat": Table(_schema("time", "channel thread author message"), "time, channel, author, message", record=True),
    "reports": Table(
        _schema("time end_time known_at entry_time", "report revision title summary message"),
        "report, revision, line",
        record=True,
    ),
    "usage": Table(_schema("time", "component audience", views=pa.float64()), "time, component, audience", record=True),
    "objects": Table(
        _schema("time changed_at", "cluster seen kind namespace name owner_kind owner node body"),
        "time, cluster, seen, kind, namespace, name, body",
    ),
    "catalogue": Table(
        _schema("valid_from valid_until", _CATALOGUE), ", ".join([*_CATALOGUE.split(), "valid_from", "valid_until"])
    ),
}


def landed(table: str) -> Input:
    """The table's segments."""
    return Input(ARRIVALS if TABLES[table].hourly else CATALOGUE_FILES, part=SEGMENTS + table)


def watches(table: str) -> Input:
    """Whether the table's source was looked at."""
    return Input(ARRIVALS, part=WATCHES + table)
