"""What was looked at, so that "nothing fired" is never mistaken for "nobody looked"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

import polars as pl
import pyoxigraph

from observability_assets.enrichers import ENRICHERS
from observability_assets.graph import delta
from observability_assets.graph.facts import dated
from observability_assets.signals import rollups
from ontology.iri import mint
from ontology.vocabulary import CORR, HARVEST
from resources.clock import MINUTE, Window, iso, microseconds
from resources.graph_store import GRAPH_SUFFIX
from resources.lake import Tenant
from resources.partition import Manifest, Partition

NAME = "coverage"
SOURCES = {"spans": rollups.SPAN_MINUTES, "logs": rollups.LOG_MINUTES, "metrics": rollups.METRIC_MINUTES}
# Metrics may be sampled every five minutes, so only a longer silence is a gap.
LONGEST_PAUSE = timedelta(minutes=6)


@dataclass(frozen=True)
class Coverage:
    source: str
    status: Literal["ok", "partial", "missing"]
    note: str = ""


def coverage(tenant: Tenant, window: Window, baseline: Window | None = None) -> list[Coverage]:
    manifests = [tenant.partition(hour).manifest() for hour in window.hours()]
    return [
        *(_of_table(table, tenant, window, baseline, manifests) for table in SOURCES),
        *(_of_enricher(enricher.name, manifests) for enricher in ENRICHERS if enricher.hourly),
    ]


def build(tenant: Tenant, partition: Partition) -> list[Coverage]:
    """Write and load the hour's coverage records. They pass the same gate as any other facts."""
    with partition.locked():
        records = coverage(tenant, partition.window)
        delta.write(NAME, partition, _facts(records, tenant, partition), [])
        delta.judge(NAME, partition)
        delta.load(NAME, tenant, partition)
    return records


def _facts(records: Sequence[Coverage], tenant: Tenant, partition: Partition) -> Iterator[pyoxigraph.Triple]:
    for record in records:
        about = {HARVEST.source: record.source, HARVEST.status: record.status, CORR.summary: record.note}
        yield from dated(
            mint(tenant.name, "coverage", record.source, iso(partition.hour)),
            HARVEST.Coverage,
            partition.hour,
            partition.window.end,
            {predicate: pyoxigraph.Literal(text) for predicate, text in about.items() if text},
        )


def _of_table(
    table: str, tenant: Tenant, window: Window, baseline: Window | None, manifests: Sequence[Manifest]
) -> Coverage:
    rollup = SOURCES[table]
    for manifest in manifests:
        built, rolled = manifest.current(table), manifest.current(rollup.name)
        landed = len(manifest.segments_of(table))
        if landed and not (built and len(built.inputs) == landed and rolled and built.file in rolled.inputs):
            return Coverage(table, "partial", "some rows have landed but are not materialized")
    minutes = rollups.read(rollup, tenant, window).select("from_us", "to_us").unique().sort("from_us")
    if minutes.is_empty():
        return Coverage(table, "missing", "no rows")
    if baseline and rollups.read(rollup, tenant, baseline).is_empty():
        return Coverage(table, "partial", "no baseline to compare with")
    end = min(window.end, datetime.now(UTC))
    starts = minutes["from_us"].append(pl.Series([microseconds(end)]))
    pause = timedelta(microseconds=max(starts - pl.Series([microseconds(window.start)]).append(minutes["to_us"])))
    if pause > LONGEST_PAUSE:
        return Coverage(table, "partial", f"no rows for {pause // MINUTE} minutes")
    return Coverage(table, "ok")


def _of_enricher(name: str, manifests: Sequence[Manifest]) -> Coverage:
    deltas = [(manifest, facts) for manifest in manifests if (facts := manifest.current(name + delta.FACTS_SUFFIX))]
    if not deltas:
        return Coverage(name, "missing", "no facts")
    for manifest, facts in deltas:
        verdict, loaded = manifest.verdicts.get(name), manifest.current(name + GRAPH_SUFFIX)
        if verdict and verdict.delta == facts.file and not verdict.passed:
            return Coverage(name, "partial", "its facts failed the SHACL check and were not loaded")
        if not loaded or loaded.inputs != [facts.file]:
            return Coverage(name, "partial", "its newest facts are not loaded")
    return Coverage(name, "ok")
