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
from observability_assets.lake.tables import TABLES
from observability_assets.rollups import rollups
from ontology.iri import mint
from ontology.vocabulary import CORR, HARVEST
from resources.config.clock import MINUTE, Window, iso, microseconds
from resources.graph.store import GRAPH_SUFFIX
from resources.lake.partition import UNDATED, Manifest, Partition
from resources.lake.tenant import Tenant

NAME = "coverage"
NOT_MATERIALIZED = "some rows have landed but are not materialized"
SOURCES = {"spans": rollups.SPAN_MINUTES, "logs": rollups.LOG_MINUTES, "metrics": rollups.METRIC_MINUTES}
# Metrics may be sampled every five minutes, so only a longer silence is a gap.
MAX_PAUSE = timedelta(minutes=6)


@dataclass(frozen=True)
class Coverage:
    source: str
    status: Literal["ok", "partial", "missing"]
    note: str = ""

    @property
    def remark(self) -> str:
        """The note, if it says more than the status."""
        return "" if self.note in ("no rows", "no facts", "nobody looked") else self.note


def coverage(tenant: Tenant, window: Window, baseline: Window | None = None) -> list[Coverage]:
    manifests = [tenant.partition(hour).manifest() for hour in window.hours()]
    return [
        *(_with_polls(_of_table(table, tenant, window, baseline, manifests), manifests) for table in SOURCES),
        *(of_record(tenant, name, window) for name, table in TABLES.items() if table.record),
        *(_of_enricher(each.name, manifests) for each in ENRICHERS if each.hourly and each.name not in TABLES),
        # A folder that cannot be listed does not say which table it was for.
        *{
            name: Coverage(f"{name} poller", poll.status, poll.note)
            for manifest in manifests
            for name, poll in manifest.polls.items()
            if poll.note and not poll.tables
        }.values(),
    ]


def _with_polls(found: Coverage, manifests: Sequence[Manifest]) -> Coverage:
    """A poller's own word on what it missed is the better reason."""
    polls = [(name, poll) for manifest in manifests for name, poll in manifest.polls.items()]
    notes = [f"{name}: {poll.note}" for name, poll in polls if poll.note and found.source in poll.tables]
    return Coverage(found.source, "missing" if found.status == "missing" else "partial", notes[-1]) if notes else found


def of_record(tenant: Tenant, table: str, window: Window) -> Coverage:
    """Such a source has no rows when nothing happens, so what counts is whether it was watched."""
    if table in tenant.settings.switched_off:
        return Coverage(table, "missing", "switched off")
    return _with_polls(_watched(tenant, table, window), [tenant.partition(hour).manifest() for hour in window.hours()])


def _watched(tenant: Tenant, table: str, window: Window) -> Coverage:
    watched = tenant.watched(table, window)
    if not watched:
        return Coverage(table, "missing", "nobody looked")
    manifests = [manifest for hour in watched if (manifest := tenant.partition(hour).manifest()).segments_of(table)]
    if not all(_is_fresh(manifest, table, table + delta.FACTS_SUFFIX) for manifest in manifests):
        return Coverage(table, "partial", NOT_MATERIALIZED)
    if manifests and (loaded := _of_enricher(table, manifests)).status != "ok":
        return loaded
    return (
        Coverage(table, "ok")
        if watched == window.hours()
        else Coverage(table, "partial", "nobody looked in some hours")
    )


def _is_fresh(manifest: Manifest, table: str, product: str) -> bool:
    built, made, landed = manifest.current(table), manifest.current(product), len(manifest.segments_of(table))
    return not landed or bool(built and len(built.inputs) == landed and made and built.file in made.inputs)


def build(tenant: Tenant, partition: Partition) -> list[Coverage]:
    """Write and load the hour's coverage records. They pass the same gate as any other facts."""
    if partition.hour == UNDATED:
        return []
    with partition.locked():
        records = coverage(tenant, partition.window)
        delta.write(NAME, partition, _facts(records, tenant, partition), [])
        delta.judge(NAME, tenant, partition)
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
    if not all(_is_fresh(manifest, table, rollup.name) for manifest in manifests):
        return Coverage(table, "partial", NOT_MATERIALIZED)
    # Most hours of a long operations record have no telemetry, and need no query to say so.
    if not any(manifest.current(rollup.name) for manifest in manifests):
        return Coverage(table, "missing", "no rows")
    minutes = rollups.scan(rollup, tenant, window).select("from_us", "to_us").unique().sort("from_us").collect()
    if minutes.is_empty():
        return Coverage(table, "missing", "no rows")
    if baseline and rollups.scan(rollup, tenant, baseline).head(1).collect().is_empty():
        return Coverage(table, "partial", "no baseline to compare with")
    end = min(window.end, datetime.now(UTC))
    starts = minutes["from_us"].append(pl.Series([microseconds(end)]))
    pause = timedelta(microseconds=max(starts - pl.Series([microseconds(window.start)]).append(minutes["to_us"])))
    if pause > MAX_PAUSE:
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
        if facts.file in manifest.rolled_back:
            return Coverage(name, "partial", "its newest load was rolled back")
        if not loaded or loaded.inputs != [facts.file]:
            return Coverage(name, "partial", "its newest facts are not loaded")
    return Coverage(name, "ok")
