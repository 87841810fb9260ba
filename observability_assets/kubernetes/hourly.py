"""An hour's findings, at the end of each minute in which the cluster was seen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

import polars as pl

from observability_assets.detection import sweep
from observability_assets.detection.signal import Component, Family, Signal
from observability_assets.identity.namesakes import Namesakes
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.diagnosis import diagnose
from observability_assets.kubernetes.history import History, versions_by_cluster
from observability_assets.kubernetes.signals import signals_of
from observability_assets.kubernetes.thresholds import FAINT, LASTING, LATELY
from observability_assets.kubernetes.versions import Version
from observability_assets.rollups.sightings import namesakes_among, sighted_in
from resources.config.clock import HOUR, MINUTE, Window, floor
from resources.lake.reader import Reader
from resources.sources.kubernetes.rows import Seen

DATASET = "findings"
SCHEMA = pl.Schema({**sweep.STORED, "finding": pl.String(), "group": pl.String(), "covers": pl.List(pl.String)})
# A cluster with more objects than this is judged every few minutes, and when it was last seen.
MANY_OBJECTS = 3000
SPARSELY = 4 * MINUTE


def build(reader: Reader, hour: Window) -> list[pl.DataFrame]:
    namesakes = namesakes_among(sighted_in(reader, [hour.start - HOUR, hour.start]), reader)
    rows = [
        {**vars(signal), **vars(signal.component), "component": signal.component.name, "covers": sorted(signal.covers)}
        | {"traced": True, "stage": namesakes[signal.component.name].stage}
        for name, versions in versions_by_cluster(reader, hour)
        for signal in _signals(History(name), versions, hour, namesakes)
    ]
    return [pl.DataFrame([{name: row[name] for name in SCHEMA} for row in rows], SCHEMA)]


def read(reader: Reader, hours: Iterable[datetime]) -> list[Signal]:
    """One for every minute in which it held, in order of detection."""
    rows = [row for path in reader.files(DATASET, hours) for row in pl.read_parquet(path, glob=False).to_dicts()]
    return [
        Signal(
            **{
                name: row[name]
                for name in ("detector", "subject", "onset", "detected_at", "severity", "summary", "finding")
            },
            family=Family(row["family"]),
            component=Component(row["component"], row["service"], row["group"]),
            covers=frozenset(row["covers"]),
        )
        for row in sorted(rows, key=lambda row: row["detected_at"])
    ]


def _signals(history: History, versions: Sequence[Version], hour: Window, namesakes: Namesakes) -> Iterator[Signal]:
    versions = [each for each in versions if each.seen != Seen.UNREADABLE]
    onsets, judged = dict[tuple[Component, str], datetime](), hour.start - HOUR
    for _, minute in groupby(versions, key=lambda each: floor(each.time, MINUTE)):
        history.add(seen := list(minute))
        now = seen[-1].time
        is_due = len(history) <= MANY_OBJECTS or floor(now, MINUTE) >= judged + SPARSELY or seen[-1] is versions[-1]
        if now < hour.start or not is_due:
            continue
        cluster, judged = history.cluster(now), floor(now, MINUTE)
        findings = diagnose(RuleContext(cluster))
        found = [each for each in signals_of(findings, cluster, namesakes, now) if each.severity > FAINT]
        # An incident is investigated from its start, so it cannot begin long before the cluster was seen.
        onsets = {_key(each): onsets.get(_key(each), max(each.onset, now - LATELY)) for each in found}
        for each in found:
            if now - (onset := onsets[_key(each)]) >= LASTING:
                yield replace(each, onset=onset)


def _key(signal: Signal) -> tuple[Component, str]:
    return signal.component, signal.subject
