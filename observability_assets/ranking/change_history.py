"""The changes that went live on each component, recorded or inferred, each counted once."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from observability_assets.datasets.declaration import Input
from observability_assets.enrichers import inferred_changes, kubernetes_changes
from observability_assets.identity.mentions import folded, mentions
from observability_assets.lake.tables import watches
from observability_assets.ranking import thresholds
from observability_assets.ranking.inert_changes import is_inert
from resources.config.clock import HOUR, Window, floor, parse_time
from resources.graph.named import GRAPH_SUFFIX, graphs_of
from resources.graph.store import GraphStore
from resources.lake.database import named_text
from resources.lake.reader import Reader

_INFERRED = (inferred_changes.NAME, kubernetes_changes.NAME)
# What `read_history` reads.
HISTORY = (
    *(
        each.hours(thresholds.CHANGE_HISTORY // HOUR)
        for each in (watches("changes"), Input("changes"), Input("changes_graph"))
    ),
    *(Input(name + GRAPH_SUFFIX).hours(thresholds.INFERRED_HISTORY // HOUR) for name in _INFERRED),
)
_RELEASES = ("deployment", "rollback")
_VERSION = re.compile(r"(?<![\w.])v?\d+\.\d+\.\d+")


@dataclass(frozen=True)
class Change:
    iri: str
    kind: str
    at: datetime
    summary: str
    commit: "Change | None" = None
    # If telemetry shows the change: the attribute's key, as its source spells it, and its new value.
    sets: tuple[str, str] | None = None
    # The flag's name, if it is a flag's variant that was set.
    flag: str = ""
    first_seen: datetime | None = None
    is_recorded: bool = True


@dataclass(frozen=True)
class History:
    """By service or node, with the number of hours in which the record was watched, and telemetry was."""

    changes: Mapping[str, Sequence[Change]]
    watched_hours: float
    inferred_hours: float = 0

    def chance(self, name: str, lead: timedelta) -> float:
        """That a moment picked at random has a change to it this shortly before."""
        an_hour = sum(
            1 / max(self.watched_hours if each.is_recorded else self.inferred_hours, 1)
            for each in self.changes.get(name, ())
        )
        return 1 - math.exp(-an_hour * (max(lead, thresholds.PROMPT_CHANGE) / HOUR))

    @property
    def base_rate(self) -> float:
        """The share of watched hours that have a change to anything."""
        hours = {floor(change.at, HOUR) for each in self.changes.values() for change in each}
        return min(len(hours) / max(self.watched_hours, self.inferred_hours, 1), 1)


def read_history(
    reader: Reader, end: datetime, meant_by: Callable[[str], list[str]], owners: Iterable[str] = ()
) -> History | None:
    """As of `end`. `meant_by` gives telemetry's names for one of the graph's.

    A change that the graph links to nothing may still name one of the `owners`: a dependency that only calls show,
    or a service that was idle when the change was made.
    """
    period = Window(end - thresholds.CHANGE_HISTORY, end)
    watched = set(reader.watched("changes", period))
    hours = [hour for hour in period.hours() if hour in watched or reader.files("changes", [hour])]
    recent = Window(end - thresholds.INFERRED_HISTORY, end).hours()
    inferred = [graph for name in _INFERRED for graph in graphs_of(reader, name, recent)]
    if not hours and not inferred:
        return None
    changes, known = defaultdict(list), {folded(name): name for name in sorted(owners)}
    store = GraphStore([*graphs_of(reader, "changes", hours), *inferred], end)
    for linked, *row in store.rows(named_text(__package__, "changes.rq")):
        change = _change(*row)
        for name in [linked] if linked else [known[key] for key in mentions(change.summary, known)]:
            if change.sets or not is_inert(change.kind, change.summary, name):
                for each in meant_by(name):
                    changes[each].append(change)
    return History(
        {name: merged(each) for name, each in changes.items()}, len(hours), len({each.hour for each in inferred})
    )


def merged(changes: Iterable[Change]) -> list[Change]:
    """One component's changes in order. A record takes over what telemetry shows of the same change."""
    ordered = sorted(set(changes), key=lambda each: (each.at, each.iri))
    found = {each.iri: each for each in ordered}
    # A rollout is seen in Kubernetes before its version is in telemetry, and a record may tell of both.
    for seen in sorted((each for each in ordered if not each.is_recorded), key=lambda each: bool(each.sets)):
        others = (each for each in found.values() if not each.sets and (each.is_recorded or seen.sets))
        if records := [each for each in others if _tells_of(each, seen)]:
            record = min(records, key=lambda each: (not _names(each, seen), abs(seen.at - each.at)))
            summary = record.summary if seen.sets else f"{record.summary} ({seen.summary})"
            found[record.iri] = replace(
                record,
                at=min(record.at, seen.at),
                summary=summary,
                sets=seen.sets,
                flag=seen.flag,
                first_seen=seen.first_seen,
            )
            del found[seen.iri]
    return list(found.values())


def _change(
    iri: str,
    kind: str,
    at: str,
    summary: str,
    commit: str,
    committed: str,
    subject: str,
    key: str,
    value: str,
    flag: str,
    inferred_from: str,
) -> Change:
    shipped = Change(commit, "commit", parse_time(committed), subject) if commit else None
    change = Change(iri, kind, parse_time(at), summary, shipped, is_recorded=not inferred_from)
    return replace(change, sets=(key, value), flag=flag, first_seen=change.at) if key else change


def _tells_of(record: Change, seen: Change) -> bool:
    """A record is written when a rollout starts or when it ends, so it may come before or after."""
    if abs(seen.at - record.at) > thresholds.SAME_CHANGE:
        return False
    if not seen.sets:
        return seen.kind == "deployment" and record.kind in _RELEASES
    return _names(record, seen) or (not seen.flag and record.kind in _RELEASES and not _is_another(record, seen))


def _is_another(record: Change, seen: Change) -> bool:
    return bool(seen.sets and _VERSION.search(seen.sets[1]) and _VERSION.search(record.summary))


def _names(record: Change, seen: Change) -> bool:
    name = seen.flag or (seen.sets[1].removeprefix("v") if seen.sets else "")
    return bool(name and re.search(rf"(?<![\w.])v?{re.escape(name)}(?!\w|\.\w)", record.summary, re.IGNORECASE))
