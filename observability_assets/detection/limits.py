"""The limit of memory or a disk that is measured in bytes, where another metric of the same component gives it."""

import polars as pl

from observability_assets.detection.signal import Family
from resources.lake.database import as_text

_LIMITS = {
    Family.MEMORY: r'(?i)^[^{]*mem(ory)?[._]?(limit|total)|^[^{]*resource_limits(_memory|\{.*resource="memory")',
    Family.DISK: r"(?i)^[^{]*(disk|fs|filesystem|volume)[^{]*[._](limit|capacity|size)([._]bytes)?($|\{)",
}
# Each of those has one of these, which are quicker to look for.
_WORDS = ["limit", "total", "capacity", "size"]
# These are how much of the whole is taken. A cache fills all that it may, and gives it back when asked.
_TAKEN = r"(?i)^[^{]*(working.?set|rss|resident|us(ed|age)|mem(ory)?[._]bytes)"
_NOT_TAKEN = r"(?i)^[^{]*(cache|virtual|inode|max|swap|kernel|heap|jvm|^container_memory_usage)"
# What tells one container or disk of a component from another.
_PART = pl.col("metric").str.extract(r'[{,](?:container|mountpoint|persistentvolumeclaim)="([^"]*)"').alias("part")


def limits_for(keys: pl.DataFrame, minutes: pl.DataFrame) -> pl.Series:
    """For each series, or null. A limit's first value is used, so that no minute is judged by a later one."""
    names = minutes["metric"].unique().cast(pl.String)
    if not names.str.contains_any(_WORDS, ascii_case_insensitive=True).any():
        return pl.Series("limit", [None], pl.Float64).new_from_index(0, len(keys))
    tables = []
    for family, pattern in _LIMITS.items():
        is_limit = names.str.contains(pattern) & ~names.str.contains(r"(?i)util|ratio|perc|jvm|heap")
        rows = minutes.filter(pl.col("metric").is_in(names.filter(is_limit).implode()), pl.col("mean") > 0)
        firsts = as_text(rows.group_by("component", "metric").agg(limit=pl.col("mean").sort_by("from_us").first()))
        tables.append(
            firsts.group_by("component", _PART).agg(pl.min("limit")).with_columns(family=pl.lit(family.value))
        )
    name = pl.col("metric")
    is_taken = name.str.contains(_TAKEN) & ~name.str.contains(_NOT_TAKEN) & (pl.col("full") == 0) & ~pl.col("counter")
    found = keys.with_columns(_PART).join(
        pl.concat(tables), ["component", "family", "part"], "left", nulls_equal=True, maintain_order="left"
    )
    return found.select(pl.when(is_taken).then("limit")).to_series()
