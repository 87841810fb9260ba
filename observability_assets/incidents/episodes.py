"""Stretches of time in which some service or node is in trouble, going by the detectors alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from observability_assets.detection import sweep
from observability_assets.detection.detectors import weights_by_kind
from observability_assets.detection.weights import SYMPTOM, UNTRACED_SYMPTOM
from observability_assets.kubernetes import hourly
from resources.lake.reader import Reader

# The datasets that hold signals.
SIGNALS = (sweep.DATASET, hourly.DATASET)
# Higher than the score that names a cause, because every minute is judged and false alarms add up.
MIN_TROUBLE = 0.3
# Metrics may come every five minutes, and trouble this close together is one stretch.
MAX_LULL = timedelta(minutes=5)


@dataclass(frozen=True)
class Episode:
    start: datetime
    # When it was last seen, and when it was at its worst.
    end: datetime
    peak: datetime
    trouble: float
    # Services and nodes, the most troubled first.
    components: list[str]
    # Staging's trouble is not production's.
    stage: str = ""


def signal_files(reader: Reader, hours: Sequence[datetime]) -> list[Path]:
    return [path for name in SIGNALS for path in reader.files(name, hours)]


def episodes(files: Sequence[Path]) -> list[Episode]:
    if not files:
        return []
    weight = pl.concat_str("detector", "family", separator=" ").replace_strict(weights_by_kind())
    weight = pl.when((weight == SYMPTOM) & ~pl.col("traced")).then(UNTRACED_SYMPTOM).otherwise(weight)
    worth = pl.col("worth")
    minutes = (
        # An hour that an earlier release built has no `stage`.
        pl.scan_parquet(list(files), glob=False, schema=sweep.STORED, missing_columns="insert", extra_columns="ignore")
        .with_columns(owner=pl.coalesce("service", "component"), worth=weight * pl.col("severity"))
        .group_by(pl.col("stage").fill_null(""), "owner", "detected_at", "detector", "family")
        .agg(worth.max(), pl.col("onset").sort_by(worth, "onset").last())
        .group_by("stage", "owner", "detected_at")
        .agg(trouble=(worth**2).sum().sqrt(), onset=pl.col("onset").filter(worth >= worth.max() / 2).min())
        .filter(pl.col("trouble") >= MIN_TROUBLE)
        .sort("detected_at", "owner")
    )
    lull = (pl.col("detected_at").diff() > MAX_LULL).fill_null(True)
    stretches = (
        minutes.with_columns(stretch=lull.cum_sum().over("owner"))
        .group_by("stage", "owner", "stretch")
        .agg(start=pl.min("onset"), end=pl.max("detected_at"), peak=_at_worst("detected_at"), trouble=pl.max("trouble"))
        .sort("start", "owner")
    )
    # Stretches that overlap are one episode, whichever components they are on.
    apart = (pl.col("start") >= pl.col("end").cum_max().shift()).fill_null(True)
    merged = stretches.group_by("stage", apart.cum_sum().over("stage").alias("episode"), maintain_order=True).agg(
        pl.min("start"),
        pl.max("end"),
        _at_worst("peak"),
        pl.max("trouble"),
        components=pl.col("owner").sort_by("trouble", "owner", descending=[True, False]).unique(maintain_order=True),
    )
    return [Episode(**row) for row in merged.drop("episode").collect().to_dicts()]


def _at_worst(column: str) -> pl.Expr:
    return pl.col(column).sort_by("trouble", column, descending=[True, False]).first()
