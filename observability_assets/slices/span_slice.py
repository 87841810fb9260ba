"""The smallest combination of attribute values that accounts for the harm among some spans, if there is one."""

import math
from collections.abc import Callable, Set
from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy

from observability_assets.slices.search import Attributes, Numbers, Pair, best_slices
from observability_assets.slices.span_keys import OUTCOME, Keys, restating
from observability_assets.slices.span_sample import Sample

# A slice holds at least this share of the new harm, from this many traces, and at most this share of the spans.
MIN_COVER = 0.85
MIN_TRACES = 4
MAX_BREADTH = 0.85
# Each key must make the data this much likelier, as a logarithm, beyond what the best of all the pairs tried would by
# chance. A pair that was set just before needs less, and one from another span a little more.
MARGIN = 2.0
CHANGE_CREDIT = 3.0
DISTANCE_COST = 0.5
# A slice's usual rate leans on the whole service's as if on this many more spans.
PRIOR_SPANS = 5


@dataclass(frozen=True)
class Found:
    pairs: tuple[Pair, ...]
    # The logarithm of how much likelier it makes the data.
    support: float
    # The recent rows, with whether each is `inside`.
    rows: pl.DataFrame
    # Whether the harmed spans themselves have all its keys, and not only their traces.
    is_own: bool
    # If it has one key, and the other spans all have one other value for it.
    other_value: str | None

    def share(self, inside: bool) -> float:
        rows = self.rows.filter(inside=inside)
        return float((rows["weight"] * rows["harmed"]).sum()) / float(rows["weight"].sum())


def slice_of(sample: Sample, rows: pl.DataFrame, keys: Keys, allowed: Callable[[Pair], bool]) -> Found | None:
    """`rows` are some of the sample's, recent and not, with whether each was `harmed`."""
    rows = rows.with_row_index("at")
    services = set(rows.filter("is_recent", "harmed")["service"])
    is_bad = pl.col("harmed") | pl.col("saw_failure")
    pairs = sample.pairs.join(rows.select("row", "at", "trace", "is_recent", "harmed", is_bad=is_bad), on="row")
    candidates = _candidates(pairs, keys, services, allowed)
    if candidates.is_empty():
        return None
    cells = pairs.join(candidates, on=["key", "value"], how="semi").select("key", "value", row="at")
    attributes, measures = Attributes(cells, len(rows)), _measures(rows)
    # Only values that several traces have could have stood out, and those that mark the same spans count once.
    cost = math.log(max(candidates["tried"][0], 2)) + MARGIN
    distances = {(key, value): distance for key, value, distance, _ in candidates.rows()}
    extra = [
        CHANGE_CREDIT * keys.was_set(pair, services) - DISTANCE_COST * distances[pair] for pair in attributes.pairs
    ]
    levels = best_slices(attributes, measures, lambda sums: _support(sums, measures.sum(axis=0)))
    worth = {each: each.score + sum(extra[at] - cost for at in each.columns) for level in levels for each in level}
    best = max(worth, key=worth.__getitem__, default=None)
    if not best or worth[best] <= 0:
        return None
    chosen = tuple(attributes.pairs[column] for column in best.columns)
    recent = rows.with_columns(inside=attributes.rows_with(*best.columns)).filter("is_recent")
    outside = pairs.filter(pl.col("at").is_in(recent.filter(~pl.col("inside"))["at"].to_list()), key=chosen[0][0])
    is_plain = len(chosen) == 1 and outside["value"].n_unique() == 1 and len(outside) == (~recent["inside"]).sum()
    is_own = not any(distances[pair] for pair in chosen)
    return Found(chosen, best.score, recent, is_own, outside["value"][0] if is_plain else None)


def _candidates(pairs: pl.DataFrame, keys: Keys, services: Set[str], allowed: Callable[[Pair], bool]) -> pl.DataFrame:
    """One pair for each set of recent rows. An id is never among them, as it belongs to one trace."""
    outcomes = restating(pairs, keys, services)
    values = (
        pairs.filter("is_recent", ~pl.col("key").str.contains(OUTCOME))
        .group_by("key", "value")
        .agg(
            pl.min("distance"),
            rows=pl.col("at").hash().sum(),
            traces=pl.n_unique("trace"),
            harmed=pl.col("trace").filter("harmed").n_unique(),
        )
        .filter(pl.col("traces") >= MIN_TRACES)
        .with_columns(tried=pl.n_unique("rows"))
        .filter(pl.col("harmed") >= MIN_TRACES)
        .sort("key", "value")
    )
    rows = values.select("key", "value", "distance", "tried", "rows").rows()
    ranked = sorted(rows, key=lambda row: keys.preference(row[:2], row[2], services), reverse=True)
    kept = pl.DataFrame(
        [row for row in ranked if allowed(row[:2]) and row[:2] not in outcomes],
        ["key", "value", "distance", "tried", "rows"],
        orient="row",
    )
    return kept.unique("rows", keep="first").select("key", "value", "distance", "tried")


def _measures(rows: pl.DataFrame) -> Numbers:
    """Spans and harmed spans: as witnesses, as weighted in the period, and as weighted in the baseline."""
    recent, harmed = pl.col("is_recent"), pl.col("harmed")
    # One request's retries and hops are no independent witnesses.
    witnesses = recent / pl.len().over("trace", "harmed", "is_recent")
    counts = [witnesses, recent * pl.col("weight"), ~recent * pl.col("weight")]
    columns = [each for count in counts for each in (count, count * harmed)]
    return rows.select(each.alias(str(place)) for place, each in enumerate(columns)).to_numpy()


def _support(inside: Numbers, total: Numbers) -> Numbers:
    """The log-likelihood ratio of two rates of new harm against one. It is zero for a slice that leaves much out."""
    usual = total[5] / max(total[4], 1)
    sides = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for witnesses, harmed_witnesses, spans, harmed, before, harmed_before in (inside.T, (total - inside).T):
            expected = spans * (harmed_before + PRIOR_SPANS * usual) / (before + PRIOR_SPANS)
            new = np.maximum(harmed - expected - np.sqrt(np.abs(expected)), 0)
            hurt = np.where(harmed > 1e-9, harmed_witnesses * new / harmed, 0)
            sides.append((hurt, np.maximum(witnesses - harmed_witnesses, 0), new, spans))
        (hurt, well, new, spans), (hurt_out, well_out, new_out, _) = sides
        ratio = _fit(hurt, well) + _fit(hurt_out, well_out) - _fit(hurt + hurt_out, well + well_out)
    accounts = (new >= MIN_COVER * (new + new_out)) & (spans <= MAX_BREADTH * total[2])
    return np.asarray(np.where(accounts & (hurt * well_out > hurt_out * well), ratio, 0))


def _fit(hurt: Numbers, well: Numbers) -> Numbers:
    xlogy = scipy.special.xlogy
    return np.asarray(xlogy(hurt, hurt) + xlogy(well, well) - xlogy(hurt + well, hurt + well))
