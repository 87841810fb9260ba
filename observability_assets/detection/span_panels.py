"""The operations' rollup as panels: the work that services do, and the calls that they make."""

import polars as pl

from observability_assets.detection.panel import Panel

KEYS = ["component", "service", "operation", "target", "part", "role"]
# Spans are counted by whether their own time is over 2 ** n microseconds: from 33 ms to 17 s.
OCTAVES = range(15, 25)
_COUNTS = ["spans", "failed_first", "timed", "unanswered", "retries"]


def over(octave: int) -> str:
    return f"over_{octave}"


def operation_panel(rows: pl.DataFrame, outbound: bool) -> Panel:
    """Calls to one component are one series, whichever of its addresses they went to."""
    step = pl.element().struct
    slower = {
        over(octave): pl.col("self_times").list.eval(step["value"] * (step["key"] >= octave)).list.sum()
        for octave in OCTAVES
    }
    merged = (
        rows.filter(outbound=outbound)
        .with_columns(**slower)
        .group_by(*KEYS, "from_us", "to_us")
        .agg(
            pl.sum(*_COUNTS, *slower),
            self_us=(pl.col("self_us") * pl.col("timed")).sum() / pl.sum("timed"),
            queued_us=pl.max("queued_us"),
        )
    )
    return Panel(merged, KEYS, KEYS[1:], [*_COUNTS, *slower, "self_us", "queued_us"], times=rows)
