"""Gives each landed row its subject. The rules run once for each distinct set of the labels that matter to them."""

import json
from collections.abc import Sequence

import polars as pl

from observability_assets.identity import labels, reporters
from observability_assets.identity.pods import POD_NAMING
from observability_assets.identity.subjects import UNKNOWN, Subject, named_subject, subject_of
from resources.config.settings import TenantSettings
from resources.lake.database import named_text
from resources.lake.reader import Reader

# The settings that placing reads.
PLACING = (*POD_NAMING, "labels")
# In an hour: the series of one metric that are judged, a service's operations, and the senders told apart.
MAX_SERIES = 10_000
MAX_OPERATIONS = 500
MAX_SENDERS = 50_000
# What `dropped` says of a row that one of those limits has cut.
LIMITS = ("series", "operation", "replicas")
# What a row's subject depends on, beside the component that it may name itself: a resource, labels and a metric.
_NONE = "NULL::VARCHAR"
_ORIGINS = {
    **dict.fromkeys(("spans", "logs", "metrics"), ("resource", "attributes", "metric")),
    "alerts": (_NONE, "labels", _NONE),
}
_CLUES = ("component", "service", "node", "resource", "attributes", "prefix")
_SUBJECTS = pl.Schema(
    {**dict.fromkeys(("component", "service", "node", "location"), pl.String()), "spent": pl.List(pl.String)}
)


def placed_rows(table: str, reader: Reader, landed: pl.DataFrame) -> str:
    """Makes the temporary tables, and returns the query that adds them to a census, or to the rows of alerts."""
    db, rows = reader.db, find_subjects(table, reader, landed)
    if table == "spans":
        db.run(_sql("template_of") + _sql("peer_of"))
        db.run(_sql("operations").format(landed=rows), {"most": MAX_OPERATIONS})
    if table == "metrics":
        db.run(_sql("series"), {"separator": labels.SEPARATOR})
    return _sql(f"place_{table}").format(landed=rows)


def find_subjects(table: str, reader: Reader, landed: pl.DataFrame) -> str:
    """Makes the tables `origins` and `subjects`, and returns a query for `landed` with `origin`, which joins them."""
    db, (resource, attributes, metric) = reader.db, (name if name in landed else _NONE for name in _ORIGINS[table])
    db.bind("landed_rows", landed if "count" in landed else landed.with_columns(count=1))
    origin = ", ".join(f"name_hash({each})" for each in ("component", "service", "node", resource, attributes, metric))
    rows = f"SELECT *, hash({origin}) AS origin FROM landed_rows"
    origins_sql = _sql("origins").format(resource=resource, attributes=attributes, metric=metric, landed=rows)
    db.run(origins_sql, {"most": MAX_SERIES})
    origins = db.frame("SELECT * EXCLUDE (metric), lower(metric) AS prefix FROM origins")
    db.bind("subjects", _subjects(table, origins, reader.settings))
    return rows


def _sql(name: str) -> str:
    return named_text(__package__, f"sql/{name}.sql")


def _subjects(table: str, origins: pl.DataFrame, settings: TenantSettings) -> pl.DataFrame:
    name = pl.col("prefix").str.replace_all(labels.SEPARATOR, "_")
    requests = pl.when(name.str.contains(reporters.REQUEST_WORDS)).then(pl.lit(reporters.REQUESTS))
    prefix = pl.coalesce(name.str.extract(f"^({reporters.PREFIX})(_|$)"), requests, pl.lit(reporters.OTHER))
    origins = origins.with_columns(prefix=pl.when(name.is_not_null()).then(prefix).otherwise(pl.lit("")))
    wanted = [*labels.PLACING, *labels.own_names(settings)]
    clues = _clues(origins, wanted)
    if too_many := len(clues) > MAX_SENDERS and clues.select(_CLUES).n_unique() > MAX_SENDERS:
        clues = _clues(origins, [name for name in wanted if name not in labels.PER_REPLICA])
    distinct = clues.select(_CLUES).unique()
    found = [_subject(table, settings, *row) for row in distinct.rows()]
    rows = [(each.component, each.service, each.node, each.location.text, list(each.spent)) for each in found]
    subjects = pl.DataFrame(rows, _SUBJECTS, orient="row")
    if table == "alerts":
        subjects = subjects.with_columns(pl.col("component", "service").replace(UNKNOWN, None))
    numbers = clues.join(distinct.with_row_index("number"), on=_CLUES, nulls_equal=True, maintain_order="left")
    dropped = pl.when(pl.col("overflows")).then(pl.lit("series")).when(too_many).then(pl.lit("replicas"))
    return numbers.select("origin", dropped=dropped).hstack(subjects[numbers["number"]])


def _clues(origins: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    return origins.with_columns(
        pl.col("resource", "attributes").str.extract_all(labels.pattern_of(*names)).list.join(",")
    )


def _subject(
    table: str,
    settings: TenantSettings,
    component: str | None,
    service: str | None,
    node: str | None,
    resource: str | None,
    attributes: str | None,
    prefix: str,
) -> Subject:
    sender, own = _parsed(resource), _parsed(attributes)
    # An earlier release stored its guess at an alert's component, which was one of its labels.
    if component and not (table == "alerts" and component in own.values()):
        return named_subject(component, service, node, {**own, **sender}, settings)
    return subject_of(sender, own, prefix, settings)


def _parsed(pairs: str | None) -> labels.Labels:
    try:
        found = json.loads(f"{{{pairs or ''}}}")
    except ValueError:
        # An alert's labels in a user's own table may be any text.
        return {}
    return {labels.normal(name): text for name, value in found.items() if (text := str(value).strip())}
