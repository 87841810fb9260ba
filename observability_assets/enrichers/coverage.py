"""What was looked at, so that "nothing fired" is never mistaken for "nobody looked"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

import polars as pl
import pyoxigraph

from observability_assets.datasets.declaration import Hours, Input, Scope
from observability_assets.enrichers import ENRICHERS
from observability_assets.enrichers.kubernetes import NAME as KUBERNETES
from observability_assets.graph.facts import dated
from observability_assets.kubernetes.freshness import gaps_in
from observability_assets.lake import attributes, placing
from observability_assets.lake.tables import ARRIVALS, TABLES, landed, watches
from observability_assets.rollups import rollups
from ontology.iri import mint
from ontology.vocabulary import CORR, HARVEST
from resources.config.clock import MINUTE, Window, iso, microseconds
from resources.graph.named import FACTS_SUFFIX, GRAPH_SUFFIX
from resources.lake.partition import Poll
from resources.lake.reader import POLLS, Reader
from resources.sources.kubernetes.rows import TABLE as OBJECTS

NAME = "coverage"
NOT_MATERIALIZED = "some rows have landed but are not materialized"
SOURCES = {"spans": rollups.SPAN_MINUTES, "logs": rollups.LOG_MINUTES, "metrics": rollups.METRIC_MINUTES}
# Metrics may be sampled every five minutes, so only a longer silence is a gap.
MAX_PAUSE = timedelta(minutes=6)
_LOSSES = {
    "series": f"not judged, as a metric has over {placing.MAX_SERIES:,} series",
    "operation": f"counted as one operation, as a service has over {placing.MAX_OPERATIONS}",
    "replicas": f"counted for their whole service, as there are over {placing.MAX_SENDERS:,} senders",
    "message": f"cut at {attributes.MAX_MESSAGE:,} characters",
}
_RECORD = [name for name, table in TABLES.items() if table.record]
_HOURLY_ENRICHERS = [each.name for each in ENRICHERS if each.scope is Scope.HOUR]
_OPTIONAL = [each.name for each in ENRICHERS if each.is_optional]


@dataclass(frozen=True)
class Coverage:
    source: str
    status: Literal["ok", "partial", "missing"]
    note: str = ""

    @property
    def remark(self) -> str:
        """The note, if it says more than the status."""
        return "" if self.note in ("no rows", "no facts", "nobody looked") else self.note


def inputs(hours: Hours = lambda each: each) -> tuple[Input, ...]:
    """What `coverage` reads. It reads the setting `switched_off` too."""
    tables = [name for name, table in TABLES.items() if table.hourly]
    products = [*tables, *(rollup.name for rollup in SOURCES.values())]
    products += [name + suffix for name in _HOURLY_ENRICHERS for suffix in (FACTS_SUFFIX, GRAPH_SUFFIX)]
    products.remove(KUBERNETES + FACTS_SUFFIX)
    landing = [Input(ARRIVALS, part=POLLS), *map(landed, tables), *map(watches, _RECORD)]
    return tuple(map(hours, [*landing, Input(OBJECTS).hours(1), *(Input(name).status() for name in products)]))


def coverage(reader: Reader, window: Window, baseline: Window | None = None) -> list[Coverage]:
    polls = _polls(reader, window)
    enriched = (
        _of_enricher(name, reader, window.hours()) for name in _HOURLY_ENRICHERS if name not in (*TABLES, KUBERNETES)
    )
    return [
        *(_with_polls(_of_table(table, reader, window, baseline), polls) for table in SOURCES),
        *(of_record(reader, name, window) for name in _RECORD),
        *_of_cluster(reader, window),
        *(each for each in enriched if each.status != "missing" or each.source not in _OPTIONAL),
        # A folder that cannot be listed does not say which table it was for.
        *{
            name: Coverage(f"{name} poller", poll.status, poll.note)
            for name, poll in polls
            if poll.note and not poll.tables
        }.values(),
    ]


def of_record(reader: Reader, table: str, window: Window) -> Coverage:
    """Such a source has no rows when nothing happens, so what counts is whether it was watched."""
    if table in reader.settings.switched_off:
        return Coverage(table, "missing", "switched off")
    return _with_polls(_watched(reader, table, window), _polls(reader, window))


def facts(reader: Reader, hour: Window) -> Iterator[pyoxigraph.Triple]:
    for record in coverage(reader, hour):
        about = {HARVEST.source: record.source, HARVEST.status: record.status, CORR.summary: record.note}
        yield from dated(
            mint(reader.name, "coverage", record.source, iso(hour.start)),
            HARVEST.Coverage,
            hour.start,
            hour.end,
            {predicate: pyoxigraph.Literal(text) for predicate, text in about.items() if text},
        )


def _of_cluster(reader: Reader, window: Window) -> Iterator[Coverage]:
    """A tenant with no cluster has no gap."""
    built = {hour: reader.version(OBJECTS, hour) for hour in window.hours()}
    if any(len(reader.segments(OBJECTS, hour)) > (len(each.inputs) if each else 0) for hour, each in built.items()):
        yield Coverage(KUBERNETES, "partial", NOT_MATERIALIZED)
    elif (gaps := gaps_in(reader, window)) is not None:
        if any(reader.refusal(KUBERNETES + GRAPH_SUFFIX, hour) for hour in built):
            gaps.append("its facts failed the SHACL check and were not loaded")
        yield Coverage(KUBERNETES, "partial" if gaps else "ok", "; ".join(gaps))


def _polls(reader: Reader, window: Window) -> list[tuple[str, Poll]]:
    return [each for hour in window.hours() for each in reader.polls(hour).items()]


def _with_polls(found: Coverage, polls: Sequence[tuple[str, Poll]]) -> Coverage:
    """A poller's own word on what it missed is the better reason."""
    notes = [f"{name}: {poll.note}" for name, poll in polls if poll.note and found.source in poll.tables]
    return Coverage(found.source, "missing" if found.status == "missing" else "partial", notes[-1]) if notes else found


def _watched(reader: Reader, table: str, window: Window) -> Coverage:
    watched = reader.watched(table, window)
    if not watched:
        return Coverage(table, "missing", "nobody looked")
    hours = [hour for hour in watched if reader.segments(table, hour)]
    if not all(_holds_all_rows(reader, table + FACTS_SUFFIX, table, hour) for hour in hours):
        return Coverage(table, "partial", NOT_MATERIALIZED)
    if hours and (loaded := _of_enricher(table, reader, hours)).status != "ok":
        return loaded
    if watched != window.hours():
        return Coverage(table, "partial", "nobody looked in some hours")
    return Coverage(table, "ok")


def _holds_all_rows(reader: Reader, product: str, table: str, hour: datetime) -> bool:
    built, made, segments = reader.pieces(table, hour), reader.version(product, hour), reader.segments(table, hour)
    is_compacted = bool(built) and len(built[-1].inputs) == len(segments)
    return not segments or bool(is_compacted and made and {each.file for each in built} <= set(made.inputs))


def _of_table(table: str, reader: Reader, window: Window, baseline: Window | None) -> Coverage:
    rollup = SOURCES[table]
    if not all(_holds_all_rows(reader, rollup.name, table, hour) for hour in window.hours()):
        return Coverage(table, "partial", NOT_MATERIALIZED)
    # Most hours of a long operations record have no telemetry, and need no query to say so.
    if not any(reader.version(rollup.name, hour) for hour in window.hours()):
        return Coverage(table, "missing", "no rows")
    minutes = rollups.scan(rollup, reader, window).select("from_us", "to_us").unique().sort("from_us").collect()
    if minutes.is_empty():
        return Coverage(table, "missing", "no rows")
    if baseline and rollups.scan(rollup, reader, baseline).head(1).collect().is_empty():
        return Coverage(table, "partial", "no baseline to compare with")
    end = min(window.end, datetime.now(UTC))
    starts = minutes["from_us"].append(pl.Series([microseconds(end)]))
    pause = timedelta(microseconds=max(starts - pl.Series([microseconds(window.start)]).append(minutes["to_us"])))
    if pause > MAX_PAUSE:
        return Coverage(table, "partial", f"no rows for {pause // MINUTE} minutes")
    return _within_limits(table, reader, window)


def _within_limits(table: str, reader: Reader, window: Window) -> Coverage:
    files = [path for path in reader.files(table, window.hours()) if "dropped" in pl.read_parquet_schema(path)]
    if not files:
        return Coverage(table, "ok")
    inside = pl.col("time").is_between(window.start, window.end, closed="left")
    lost = pl.scan_parquet(files, glob=False).drop_nulls("dropped").filter(inside).group_by("dropped").len()
    counts = dict(lost.sort("dropped").collect().rows())
    notes = (f"{count:,} {_LOSSES.get(what, f'with {what} cut or left out')}" for what, count in counts.items())
    return Coverage(table, "partial" if "series" in counts else "ok", f"rows: {'; '.join(notes)}" if counts else "")


def _of_enricher(name: str, reader: Reader, hours: Sequence[datetime]) -> Coverage:
    deltas = {hour: delta for hour in hours if (delta := reader.version(name + FACTS_SUFFIX, hour))}
    if not deltas:
        return Coverage(name, "missing", "no facts")
    for hour, delta in deltas.items():
        if reader.refusal(name + GRAPH_SUFFIX, hour):
            return Coverage(name, "partial", "its facts failed the SHACL check and were not loaded")
        if reader.is_rolled_back(name + FACTS_SUFFIX, hour):
            return Coverage(name, "partial", "its newest load was rolled back")
        if not (loaded := reader.version(name + GRAPH_SUFFIX, hour)) or loaded.inputs != [delta.file]:
            return Coverage(name, "partial", "its newest facts are not loaded")
    return Coverage(name, "ok")
