"""Which components a source's rows turn out to be about, and which of its labels might say it better."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from observability_assets.identity import labels
from observability_assets.identity.subjects import UNKNOWN
from observability_assets.lake.census import Census
from observability_assets.lake.compaction import landed_rows
from observability_assets.lake.placing import find_subjects
from observability_assets.lake.tables import TABLES
from resources.lake.database import named_text
from resources.lake.row_groups import row_groups
from resources.lake.tenant import Tenant

# What the last words of a label's name suggest that it holds.
_SOUNDS_LIKE = {
    "service": r"app|application|svc|service|microservice|component|workload",
    "pod": r"pod",
    "node": r"node|machine",
    "environment": r"env|environment|stage",
    "cluster": r"cluster",
    "namespace": r"ns|namespace",
}


@dataclass(frozen=True)
class Placement:
    # Services and nodes.
    components: list[str] = field(default_factory=list)
    # The rows that no label gave a component, and the labels that no rule knows but that might.
    unplaced_rows: int = 0
    unplaced_labels: list[str] = field(default_factory=list)
    # A line for `ontoscope.toml`.
    setting: str = ""


def placement_of(tenant: Tenant, segments: Mapping[str, Sequence[Path]]) -> Placement:
    """`segments` are by table."""
    parts = [_summary(tenant, table, paths) for table, paths in segments.items() if paths and TABLES[table].is_placed]
    if not parts:
        return Placement()
    rows = pl.concat(parts)
    is_lost = pl.col("owner").is_null() | pl.col("owner").str.starts_with(UNKNOWN)
    known = {*labels.PLACING, *labels.own_names(tenant.settings)}

    def unknown_labels(which: pl.Expr) -> list[str]:
        names = rows.filter(which)["labels"].explode().drop_nulls().unique().sort()
        return [name for name in names if labels.normal(name).removeprefix(labels.EXPORTED) not in known]

    on_lost = unknown_labels(is_lost)
    suggested = {name: role for name in unknown_labels(pl.lit(True)) if (role := _role_of(name))}
    # Any label of a row that has no component is better than none.
    candidates = [(name, suggested.get(name, "service")) for name in (*suggested, *on_lost)]
    best = min(candidates, key=lambda each: (each[0] not in on_lost, each[0] not in suggested), default=None)
    return Placement(
        components=rows.filter(~is_lost)["owner"].unique().sort().to_list(),
        unplaced_rows=int(rows.filter(is_lost)["rows"].sum()),
        unplaced_labels=sorted({*on_lost, *suggested}),
        setting=f'[tenants.{tenant.name}.labels] {best[1]} = ["{best[0]}"]' if best else "",
    )


def _role_of(label: str) -> str | None:
    name = labels.normal(label)
    return next((role for role, words in _SOUNDS_LIKE.items() if re.search(rf"(^|_)({words})(_name)?$", name)), None)


def _summary(tenant: Tenant, table: str, paths: Sequence[Path]) -> pl.DataFrame:
    if TABLES[table].is_telemetry:
        find_subjects(table, tenant, Census(table, tenant.settings).of(row_groups(paths)))
    else:
        find_subjects(table, tenant, tenant.db.frame(landed_rows(table, paths), {"segments": list(map(str, paths))}))
    return tenant.db.frame(named_text(__package__, "placement.sql"))
