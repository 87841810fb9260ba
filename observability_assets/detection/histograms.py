"""A histogram's `_sum` and `_count` say nothing apart. Together they give each minute's mean."""

import polars as pl

from resources.lake.database import as_text

# Anchored, so that a label's value is never taken for the suffix.
_PART = r"^([^{]*)_(sum|count)($|\{)"
_BUCKET = r'^(?P<name>[^{]*)_bucket\{(?P<before>(?:.*,)?)le="(?P<bound>[^"]*)",?(?P<after>.*)\}$'


def with_means(minutes: pl.DataFrame) -> pl.DataFrame:
    """The metric minutes, with each `_sum` that has a `_count` replaced by the mean, under the histogram's own name."""
    if not minutes["metric"].unique().cast(pl.String).str.contains_any(["_sum", "_bucket"]).any():
        return minutes
    minutes = _with_estimated_parts(minutes)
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


def _with_estimated_parts(minutes: pl.DataFrame) -> pl.DataFrame:
    """Adds a `_sum` and a `_count` for each histogram that has only buckets.

    An observation is taken to be in the middle of its bucket, or at the highest bound if it is above them all.
    """
    names = minutes["metric"].unique().cast(pl.String)
    labels = pl.format("{{{}}}", (pl.col("before") + pl.col("after")).str.strip_suffix(",")).replace("{}", "")
    bounds = (
        names.str.extract_groups(_BUCKET)
        .struct.unnest()
        .with_columns(pl.col("bound").cast(pl.Float64, strict=False), metric=names)
        .drop_nulls("bound")
        .select("metric", "bound", sum=pl.col("name") + "_sum" + labels, count=pl.col("name") + "_count" + labels)
        .filter(~pl.col("sum").is_in(names.implode()))
    )
    if bounds.is_empty():
        return minutes
    rows = as_text(minutes.filter(pl.col("metric").is_in(bounds["metric"].implode()))).join(bounds, on="metric")
    histogram = ["component", "service", "sum", "count"]
    minute, values = [*histogram, "from_us"], pl.col("mean", "last")
    others = [name for name in minutes.columns if name not in (*minute, "mean", "last")]
    buckets = rows.group_by(*minute, "bound").agg(values.sum(), pl.col(others).first()).sort("bound")
    # A minute that lacks a bucket would look like a change.
    buckets = buckets.filter(pl.len().over(minute) == pl.col("bound").n_unique().over(histogram))
    lower = pl.col("bound").shift(fill_value=0)
    middle = pl.when(pl.col("bound").is_finite()).then((lower + pl.col("bound")) / 2).otherwise(lower)
    totals = {"sum": ((values - values.shift(fill_value=0)) * middle).sum(), "count": values.last()}
    parts = (
        buckets.group_by(minute).agg(total, pl.col(others).first()).with_columns(metric=part, series=pl.lit("buckets"))
        for part, total in totals.items()
    )
    return pl.concat([minutes, *(each.select(minutes.columns).cast(minutes.schema) for each in parts)])
