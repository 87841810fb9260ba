"""Spans and log lines as numbers alone, which is all that linking them needs."""

from typing import Any

import polars as pl

from observability_assets.rollups.tallies import MAX_US
from resources.lake.database import as_text
from resources.lake.row_groups import RowGroup, row_keys

# What a great many spans share. Each span has a `label` that stands for these.
LABELS = ("component", "service", "location", "operation", "kind", "peer")
NO_LABELS = pl.DataFrame(schema={**dict.fromkeys(LABELS, pl.String), "label": pl.UInt64})
_MIXER = pl.lit(0x9E3779B97F4A7C15, pl.UInt64)


def spans_in(group: RowGroup, labels: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The spans, and the texts of their labels, added to those that are known."""
    own = ["time", "duration_us", "failed", "trace_id", "span_id", "parent_id"]
    stored = group.read(own, LABELS)
    label, kinds = pl.Series("label", row_keys(stored.select(LABELS))), pl.Series(stored["kind"])
    firsts = label.arg_unique()
    if len(new := firsts.filter(~label[firsts].is_in(labels["label"].implode()))):
        texts = as_text(pl.DataFrame(stored.select(LABELS).take(new.to_arrow())))
        labels = pl.concat([labels, texts.with_columns(label[new])], rechunk=True)
    is_consumer, start = kinds.eq_missing("consumer"), pl.col("time").cast(pl.Int64)
    link: Any = pl.lit(None, pl.UInt64)
    if is_consumer.any():
        links = pl.when(is_consumer).then(pl.Series(group.read(["links"])["links"]))
        trace_id, span_id = (links.str.json_path_match(f"$[0].{name}") for name in ("trace_id", "span_id"))
        link = pl.when(span_id.is_not_null()).then(_id(trace_id.hash(), span_id))
    rows = pl.DataFrame(stored.select(own)).with_columns(trace=pl.col("trace_id").hash())
    parent = pl.when(pl.col("parent_id").is_not_null()).then(_id(pl.col("trace"), pl.col("parent_id")))
    spans = rows.select(
        label,
        "duration_us",
        "trace",
        pl.col("failed").fill_null(False),
        start_us=start,
        end_us=start + pl.col("duration_us").fill_null(0).clip(upper_bound=MAX_US),
        id=_id(pl.col("trace"), pl.col("span_id")),
        parent=parent,
        link=link,
        is_producer=kinds.eq_missing("producer"),
    )
    return spans, labels


def lines_in(group: RowGroup) -> pl.DataFrame:
    """Those that name their span."""
    rows = pl.DataFrame(group.read(["time", "trace_id", "span_id"])).drop_nulls("span_id")
    trace = pl.col("trace_id").hash()
    return rows.select(trace=trace, id=_id(trace, pl.col("span_id")), end_us=pl.col("time").cast(pl.Int64))


def _id(trace: pl.Expr, span_id: pl.Expr) -> pl.Expr:
    return trace * _MIXER + span_id.hash()
