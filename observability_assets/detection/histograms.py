"""A histogram's running `_sum` and `_count` say nothing apart. Together they give each minute's mean."""

import polars as pl

from resources.lake.database import as_text

_PART = r"_(sum|count)($|\{)"


def with_means(minutes: pl.DataFrame) -> pl.DataFrame:
    """The metric minutes, with each `_sum` that has a `_count` replaced by the mean, under the histogram's own name."""
    names = minutes["metric"].unique()
    is_part = pl.col("metric").is_in(names.filter(names.cast(pl.String).str.contains(_PART)).implode())
    parts = as_text(minutes.filter(is_part)).with_columns(
        part=pl.col("metric").str.extract(_PART), whole=pl.col("metric").str.replace(_PART, "$2")
    )
    series = ["component", "whole"]
    counts = parts.filter(part="count").select(*series, "from_us", count="last").unique([*series, "from_us"])
    paired = parts.filter(part="sum").join(counts, on=[*series, "from_us"]).sort("last_us")
    if paired.is_empty():
        return minutes
    # A count that falls has restarted from zero.
    total, count = (
        pl.when(pl.col("count").diff() < 0).then(name).otherwise(pl.col(name).diff()) for name in ("last", "count")
    )
    means = paired.with_columns(mean=pl.when(count > 0).then(total / count).over(series)).drop_nulls("mean")
    return pl.concat(
        [
            minutes.filter(~is_part),
            parts.join(paired, on=["component", "metric"], how="anti").select(minutes.columns).cast(minutes.schema),
            means.with_columns(metric="whole", last="mean").select(minutes.columns).cast(minutes.schema),
        ]
    )
