"""Stretches of time in which some service or node is in trouble, going by the detectors alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from observability_assets.detection import sweep
from observability_assets.detection.detectors import weights_by_kind
from observability_assets.detection.weights import SYMPTOM, UNTRACED_SYMPTOM
from observability_assets.incidents.incident import OPENING
from observability_assets.kubernetes import hourly
from resources.lake.reader import Reader

# The datasets that hold signals.
LASTING = "lasting_signals"
SIGNALS = (sweep.DATASET, LASTING, hourly.DATASET)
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
    found, current = list[list[Episode]](), list[list[Episode]]()
    for row in stretches.drop("stretch").collect().to_dicts():
        stretch = Episode(components=[row.pop("owner")], **row)
        current = [each for each in current if any(stretch.start < one.end for one in each)]
        if same := next((each for each in current if _goes_with(stretch, each)), None):
            same.append(stretch)
        else:
            found.append([stretch])
            current.append(found[-1])
    return list(map(_joined, found))


def _goes_with(stretch: Episode, others: Sequence[Episode]) -> bool:
    """Only an episode's opening is investigated, so trouble that begins elsewhere after that is one of its own."""
    is_early = stretch.start < others[0].start + OPENING
    return stretch.stage == others[0].stage and (
        is_early or any(each.components == stretch.components for each in others)
    )


def _joined(stretches: Sequence[Episode]) -> Episode:
    worst = min(stretches, key=lambda each: (-each.trouble, each.peak))
    names = (each.components[0] for each in sorted(stretches, key=lambda each: (-each.trouble, each.components)))
    end = max(each.end for each in stretches)
    return replace(worst, start=stretches[0].start, end=end, components=list(dict.fromkeys(names)))


def _at_worst(column: str) -> pl.Expr:
    return pl.col(column).sort_by("trouble", column, descending=[True, False]).first()
