"""A trace and some log lines that show what a signal counts."""

from collections.abc import Iterator

import polars as pl

from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.signal import Family
from observability_assets.detection.stacks import STACK_KEYS, root_exception, without_frames
from observability_assets.detection.telemetry import Telemetry
from observability_assets.lake.tables import TABLES
from observability_assets.ranking.answer import Evidence
from observability_assets.reports.report import Line, Span, Trace
from observability_assets.rollups.log_lines import COLOUR, VARIABLE
from resources.config.clock import HOUR, Window, microseconds
from resources.lake.database import named_text
from resources.lake.reader import Reader

MAX_LINES = 3
# Of one line's message, in characters and in rows.
MAX_MESSAGE, MAX_ROWS = 600, 4
MAX_CHILDREN = 6
MAX_ANCESTORS = 8


def examples(
    reader: Reader, window: Window, evidence: Evidence, telemetry: Telemetry
) -> tuple[list[Trace], list[Line]]:
    if not evidence.is_signal or evidence.onset >= window.end:
        return [], []
    example = DETECTORS[evidence.detector].examples.get(Family(evidence.family))
    if not example:
        return [], []
    since = Window(max(evidence.onset, window.start), window.end)
    for table in ("spans", "logs"):
        hours = Window(since.start - HOUR, since.end).hours()
        telemetry.namesakes.bind_files(reader.db, table, reader.files(table, hours), TABLES[table].schema)
    where = {"name": evidence.component, "from_us": microseconds(since.start), "to_us": microseconds(since.end)}
    if example.pick == "lines":
        quoted = (each for each in telemetry.patterns_of(evidence.subject) if without_frames(each) in evidence.summary)
        return [], _lines(reader, {**where, "pattern": max(quoted, key=len, default=None), "trace": None})
    why, operation = example.pick, evidence.subject if example.of_operation else None
    reader.db.run(named_text("observability_assets.rollups", "sql/span_macros.sql"))
    # A dependency has no spans, so one of the calls to it is shown.
    peers = [call.peer for call, target in telemetry.peers.targets.items() if target == evidence.component]
    picking = {
        "why": why,
        "operation": operation,
        "peers": peers if DETECTORS[evidence.detector].seen_by_callers else None,
    }
    spans = reader.db.frame(named_text(__package__, "example_trace.sql"), {**where, **picking})
    if spans.is_empty():
        return [], []
    trace = Trace(trace_id=spans["trace_id"][0], why=why, spans=list(_around_the_pick(spans)))
    return [trace], _lines(reader, {**where, "pattern": None, "trace": trace.trace_id})


def _lines(reader: Reader, parameters: dict[str, object]) -> list[Line]:
    sql, masks = named_text(__package__, "example_lines.sql"), {"colour": COLOUR, "variable": VARIABLE}
    rows = reader.db.frame(sql, {**parameters, **masks, "keys": list(STACK_KEYS), "most": MAX_LINES})
    return [
        Line.model_validate(row | {"message": _abridged(row["message"], row["stack"])})
        for row in rows.sort("time").to_dicts()
    ]


def _abridged(message: str, stack: str) -> str:
    shown = "\n".join(message[:MAX_MESSAGE].split("\n")[:MAX_ROWS])
    shown += "…" if shown != message else ""
    root = root_exception(stack)
    return f"{shown}\nRoot exception: {root}" if root and root not in shown else shown


def _around_the_pick(spans: pl.DataFrame) -> Iterator[Span]:
    """The way down to the picked span, and its longest children."""
    way = spans.filter("picked").head(1)
    children = spans.filter(~pl.col("picked"), parent_id=way["span_id"][0]).top_k(MAX_CHILDREN, by="duration_us")
    while len(way) <= MAX_ANCESTORS:
        parent = spans.filter(pl.col("span_id").is_in(way["parent_id"][:1].to_list()))
        if (parent := parent.join(way, on="span_id", how="anti").head(1)).is_empty():
            break
        way = pl.concat([parent, way])
    shown = pl.concat([way, children.sort("start_us")]).with_columns(
        depth=pl.int_range(pl.len()).clip(upper_bound=len(way)), offset_us=pl.col("start_us") - pl.min("start_us")
    )
    yield from (Span.model_validate(row) for row in shown.to_dicts())
