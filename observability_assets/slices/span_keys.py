"""What sort of thing each attribute is, going by how its values lie among spans."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass

import polars as pl

from observability_assets.slices.search import Pair
from observability_assets.slices.span_sample import NODE_KEY, SEPARATOR, Sample

# OpenTelemetry's keys for how a span ended.
OUTCOME = r"^(error|exception|otel\.status)([._]|$)|status_code$|resend_count$"
_FAILURE_WORD = r"(?i)err|fail|exception|time.?out|denied|refused|^[45]\d\d$"
_VERSION = re.compile(r"(^|[._])version$")
# "Nearly all", for the tests below.
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Keys:
    # Those that describe a process and not a request. Of them, those that a service's replicas usually share.
    of_replica: Set[str]
    of_build: Set[str]
    # Pairs that say only which operation or service it is, such as a route.
    structural: Set[Pair]
    # How many values each key has that recur.
    variety: Mapping[str, int]
    # The services' new versions and variants.
    changed: Set[tuple[str, Pair]]

    def was_set(self, pair: Pair, services: Set[str]) -> bool:
        key, value = pair
        return any((service, (key.rpartition(SEPARATOR)[2], value)) in self.changed for service in services)

    def names_a_build(self, key: str) -> bool:
        return key in self.of_build or bool(_VERSION.search(key))

    def preference(self, pair: Pair, distance: int, services: Set[str]) -> tuple[int, ...]:
        """Among pairs that pick out the same spans, the one that says most: a route more than its method."""
        key = pair[0]
        of_release = self.was_set(pair, services), bool(_VERSION.search(key)), key in self.of_build
        return *of_release, -distance, key != NODE_KEY, self.variety.get(key, 0)


def keys_of(sample: Sample, changed: Set[tuple[str, Pair]]) -> Keys:
    rows = sample.rows.select("row", "service", "operation", "outbound", "replica")
    rows = rows.with_columns(of_replica=pl.len().over("replica"), of_operation=pl.len().over("service", "operation"))
    own = sample.pairs.filter(distance=0).join(rows, on="row")
    by_replica = own.group_by("key", "service", "replica").agg(
        pl.first("value"),
        pl.col("of_resource").any(),
        rows=pl.len(),
        is_fixed=(pl.n_unique("value") == 1) & (pl.len() >= NEARLY_ALL * pl.first("of_replica")),
    )
    of_replica = by_replica.filter((pl.col("of_resource").any() | _mostly("is_fixed")).over("key"))
    by_service = of_replica.group_by("key", "service").agg(replicas=pl.len(), agree=pl.n_unique("value") == 1)
    shared = by_service.filter(pl.col("replicas") > 1).group_by("key").agg(pl.mean("agree"))
    of_build = set(shared.filter(pl.col("agree") > 0.5)["key"])
    whole = own.group_by("key", "value", "service", "operation").agg(
        rows=pl.len(), is_whole=pl.len() >= NEARLY_ALL * pl.first("of_operation")
    )
    # A node that runs a service's only pod is still a node, so a replica's keys are judged by all their values.
    is_structural = (
        pl.when(pl.col("key").is_in(of_replica["key"].to_list()))
        .then(_mostly("is_whole").over("key") & ~pl.col("value").is_in(own.filter(key=NODE_KEY)["value"].to_list()))
        .otherwise(_mostly("is_whole").over("key", "value"))
    )
    structural = set(whole.filter(is_structural).select("key", "value").rows())
    variety = own.group_by("key", "value").len().filter(pl.col("len") > 2).group_by("key").len()
    return Keys(set(of_replica["key"]), of_build, structural, dict(variety.rows()), changed)


def restating(pairs: pl.DataFrame, keys: Keys, services: Set[str]) -> set[Pair]:
    """The pairs that only say that a span went wrong. `pairs` has each row's `is_bad` and `is_recent`.

    Well spans never have such a value. Nor do they have that of a customer whose every request fails, but then the key
    has many other values, and this one is new or used to be well.
    """
    well = pairs.filter(~pl.col("is_bad")).group_by("key").agg(well_values=pl.n_unique("value"))
    values = pairs.group_by("key", "value").agg(pl.len(), pl.mean("is_bad"), is_new=pl.col("is_recent").all())
    telling = values.join(well, on="key", how="left").filter(
        pl.col("is_bad") >= NEARLY_ALL,
        pl.col("len") >= 3,
        (pl.col("well_values").fill_null(0) <= 2)
        | pl.col("value").str.contains(_FAILURE_WORD)
        | ~pl.col("is_new") & (pl.col("is_bad") == 1),
    )
    return {
        (key, value)
        for key, value in telling.select("key", "value").rows()
        if not (key in keys.of_replica or keys.names_a_build(key) or keys.was_set((key, value), services))
    }


def _mostly(column: str) -> pl.Expr:
    return (pl.col(column) * pl.col("rows")).sum() >= NEARLY_ALL * pl.sum("rows")
