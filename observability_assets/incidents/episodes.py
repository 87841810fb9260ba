"""Stretches of time in which some service or node is in trouble, going by the detectors alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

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
    # Those of single components that it is made of, in the same order.
    stretches: Sequence["Episode"] = ()


def signals_of(reader: Reader, hours: Sequence[datetime], datasets: Sequence[str] = SIGNALS) -> pl.LazyFrame:
    # Most hours have none.
    stored = (each for name in datasets for hour in hours for each in reader.matching(name, hour).values())
    if not (files := [path for version, path in stored if version.rows]):
        return pl.LazyFrame(schema=sweep.STORED)
    # An hour that an earlier release built has no `stage` or `alarming`.
    return pl.scan_parquet(files, glob=False, schema=sweep.STORED, missing_columns="insert", extra_columns="ignore")


def episodes(signals: pl.LazyFrame, are_linked: Callable[[Episode, Episode], bool] | None = None) -> list[Episode]:
    """`are_linked` says if two overlapping stretches can be one fault."""
    if signals.head(1).collect().is_empty():
        return []
    weight = pl.concat_str("detector", "family", separator=" ").replace_strict(weights_by_kind())
    weight = pl.when((weight == SYMPTOM) & ~pl.col("traced")).then(UNTRACED_SYMPTOM).otherwise(weight)
    worth = pl.col("worth")
    minutes = (
        signals.with_columns(owner=pl.coalesce("service", "component"), worth=weight * pl.col("severity"))
        .group_by(pl.col("stage").fill_null(""), "owner", "detected_at", "detector", "family")
        .agg(worth.max(), pl.col("onset").sort_by(worth, "onset").last(), pl.col("alarming").fill_null(True).any())
        .group_by("stage", "owner", "detected_at")
        .agg(
            pl.any("alarming"),
            trouble=(worth**2).sum().sqrt(),
            onset=pl.col("onset").filter(worth >= worth.max() / 2).min(),
        )
        .filter(pl.col("trouble") >= MIN_TROUBLE)
        .sort("detected_at", "owner")
    )
    lull = (pl.col("detected_at").diff() > MAX_LULL).fill_null(True)
    stretches = (
        minutes.with_columns(stretch=lull.cum_sum().over("owner"))
        .group_by("stage", "owner", "stretch")
        .having(pl.any("alarming"))
        .agg(start=pl.min("onset"), end=pl.max("detected_at"), peak=_at_worst("detected_at"), trouble=pl.max("trouble"))
        .sort("start", "owner")
    )
    ended, current = list[list[Episode]](), list[list[Episode]]()
    for row in stretches.drop("stretch").collect().to_dicts():
        stretch, joined, apart = Episode(components=[row.pop("owner")], **row), list[Episode](), []
        for group in current:
            if all(each.end <= stretch.start for each in group):
                ended.append(group)
            # What depends on two faults does not make them one, unless they began together.
            elif _goes_with(stretch, group, are_linked) and (not joined or _began_together(joined, group)):
                joined += group
            else:
                apart.append(group)
        current = [*apart, sorted([*joined, stretch], key=lambda each: each.start)]
    return sorted(map(_joined, [*ended, *current]), key=lambda each: (each.start, each.components))


def _goes_with(
    stretch: Episode, others: Sequence[Episode], are_linked: Callable[[Episode, Episode], bool] | None
) -> bool:
    """Only an episode's opening is investigated, so trouble that begins elsewhere after that is one of its own."""
    if stretch.stage != others[0].stage:
        return False
    if any(each.components == stretch.components for each in others):
        return True
    is_early = stretch.start < others[0].start + OPENING
    return is_early and (not are_linked or any(are_linked(each, stretch) for each in others))


def _began_together(one: Sequence[Episode], other: Sequence[Episode]) -> bool:
    return abs(one[0].start - other[0].start) <= MAX_LULL


def _joined(stretches: Sequence[Episode]) -> Episode:
    worst = min(stretches, key=lambda each: (-each.trouble, each.peak))
    ranked = sorted(stretches, key=lambda each: (-each.trouble, each.components))
    names = list(dict.fromkeys(each.components[0] for each in ranked))
    end = max(each.end for each in stretches)
    return replace(worst, start=stretches[0].start, end=end, components=names, stretches=ranked)


def _at_worst(column: str) -> pl.Expr:
    return pl.col(column).sort_by("trouble", column, descending=[True, False]).first()
