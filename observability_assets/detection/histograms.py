"""A histogram's `_sum` and `_count` say nothing apart. Together they give each minute's mean."""

import polars as pl

from resources.lake.database import as_text

# Anchored, so that a label's value is never taken for the suffix.
_PART = r"^([^{]*)_(sum|count)($|\{)"


def with_means(minutes: pl.DataFrame) -> pl.DataFrame:
    """The metric minutes, with each `_sum` that has a `_count` replaced by the mean, under the histogram's own name."""
    names = minutes["metric"].unique()
    is_part = pl.col("metric").is_in(names.filter(names.cast(pl.String).str.contains(_PART)).implode())
    parts = as_text(minutes.filter(is_part)).with_columns(
        part=pl.col("metric").str.extract(_PART, 2), whole=pl.col("metric").str.replace(_PART, "${1}${3}")
    )
    series = ["component", "whole", "series"]
    counts = parts.filter(part="count").select(*series, "from_us", count="last", mean_count="mean")
    counts = counts.unique([*series, "from_us"])
    paired = parts.filter(part="sum").join(counts, on=[*series, "from_us"], nulls_equal=True).sort("last_us")
    if paired.is_empty():
        return minutes
    # A count that falls has restarted from zero.
    total, count = (
        pl.when(pl.col("count").diff() < 0).then(name).otherwise(pl.col(name).diff()) for name in ("last", "count")
    )
    of_totals = pl.when(count > 0).then(total / count).over(series)
    of_increases = pl.when(pl.col("mean_count") > 0).then(pl.col("mean") / pl.col("mean_count"))
    is_total = pl.col("type").fill_null("counter") == "counter"
    means = paired.with_columns(mean=pl.when(is_total).then(of_totals).otherwise(of_increases)).drop_nulls("mean")
    unpaired = parts.join(paired, on=["component", "metric", "series"], how="anti", nulls_equal=True)
    return pl.concat(
        [
            minutes.filter(~is_part),
            unpaired.select(minutes.columns).cast(minutes.schema),
            means.with_columns(metric="whole", last="mean", type=pl.lit("gauge"))
            .select(minutes.columns)
            .cast(minutes.schema),
        ]
    )
