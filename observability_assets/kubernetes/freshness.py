"""How much of a cluster was known in a window."""

from datetime import timedelta

import polars as pl

from resources.config.clock import HOUR, Window, iso
from resources.lake.reader import Reader
from resources.sources.kubernetes.rows import TABLE, Seen

# A watch reports each minute, and a snapshot is taken about when somebody asks.
FRESH = timedelta(minutes=15)


def gaps_in(reader: Reader, window: Window) -> list[str] | None:
    """None if nothing is known of any cluster."""
    if not (files := reader.files(TABLE, Window(window.start - HOUR, window.end).hours())):
        return None
    rows = pl.scan_parquet(files, glob=False).filter(pl.col("time").is_between(window.start - HOUR, window.end))
    is_gap = pl.col("seen") == Seen.UNREADABLE.value
    marks = rows.filter(name="").sort("time").group_by("cluster", "kind", "namespace").last().filter(is_gap).collect()
    last = rows.filter(~is_gap).group_by("cluster").agg(pl.max("time")).select(pl.min("time")).collect().item()
    if last is None and marks.is_empty():
        return None
    kinds = marks.group_by("body").agg(pl.col("kind").unique().sort()).sort("body").rows()
    gaps = [f"{', '.join(names) if len(names) < 10 else f'{len(names)} kinds'}: {why}" for why, names in kinds]
    return [*gaps, f"last seen at {iso(last.replace(microsecond=0))}"] if last and last < window.end - FRESH else gaps
