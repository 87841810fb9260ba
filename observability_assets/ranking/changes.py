"""Changes as evidence, weighed against how often there is one by chance."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from observability_assets.datasets.declaration import Input
from observability_assets.detection.signal import Component, Family, Signal
from observability_assets.lake.tables import watches
from observability_assets.ranking import thresholds
from resources.config.clock import HOUR, MINUTE, Window, floor, parse_time
from resources.graph.named import graphs_of
from resources.graph.store import GraphStore
from resources.lake.database import named_text
from resources.lake.reader import Reader

# In a summary, what comes between the change itself and how likely it is to be a coincidence.
ODDS = " (one this close has a"
# What `read_history` reads.
HISTORY = tuple(
    each.hours(thresholds.CHANGE_HISTORY // HOUR)
    for each in (watches("changes"), Input("changes"), Input("changes_graph"))
)


@dataclass(frozen=True)
class Change:
    iri: str
    kind: str
    at: datetime
    summary: str
    commit: "Change | None" = None


@dataclass(frozen=True)
class History:
    """The changes that went live on each service or node, over hours in which the source was watched."""

    changes: Mapping[str, Sequence[Change]]
    watched_hours: float

    def chance(self, name: str, lead: timedelta) -> float:
        """That a moment picked at random has a change to it this shortly before."""
        an_hour = len(self.changes.get(name, ())) / max(self.watched_hours, 1)
        return 1 - math.exp(-an_hour * (max(lead, thresholds.PROMPT_CHANGE) / HOUR))

    @property
    def base_rate(self) -> float:
        """The share of watched hours that have a change to anything."""
        hours = {floor(change.at, HOUR) for each in self.changes.values() for change in each}
        return min(len(hours) / max(self.watched_hours, 1), 1)


def read_history(reader: Reader, end: datetime, meant_by: Callable[[str], list[str]]) -> History | None:
    """As of `end`. `meant_by` gives telemetry's names for one of the graph's."""
    period = Window(end - thresholds.CHANGE_HISTORY, end)
    watched = set(reader.watched("changes", period))
    hours = [hour for hour in period.hours() if hour in watched or reader.files("changes", [hour])]
    if not hours:
        return None
    changes = defaultdict(list)
    store = GraphStore(graphs_of(reader, "changes", hours), end)
    for name, iri, kind, at, summary, commit, committed, subject in store.rows(named_text(__package__, "changes.rq")):
        shipped = Change(commit, "commit", parse_time(committed), subject) if commit else None
        for each in meant_by(name):
            changes[each].append(Change(iri, kind, parse_time(at), summary, shipped))
    return History(changes, len(hours))


def suspect_change(history: History | None, lead: Signal) -> list[Signal]:
    """The last change to the signal's owner before it began, and the commit behind that: none, one or both."""
    owner = lead.component.owner
    # An onset is only known to the minute.
    before = [each for each in history.changes.get(owner.name, ()) if each.at < lead.onset + MINUTE] if history else []
    change = max(before, key=lambda each: (each.at, each.iri), default=None)
    if not history or not change or (gap := max(lead.onset - change.at, timedelta())) >= thresholds.STALE_CHANGE:
        return []
    chance = history.chance(owner.name, gap)
    fresh = min(1.0, (thresholds.STALE_CHANGE - gap) / (thresholds.STALE_CHANGE - thresholds.PROMPT_CHANGE))
    summary = (
        f"{change.kind} {gap // MINUTE} min before: {change.summary}"
        f"{ODDS} {chance:.0%} chance here, "
        f"and {history.base_rate:.0%} of hours have a change somewhere)"
    )
    signal = _signal(change, owner, lead, round((1 - chance) * fresh, 4), summary)
    if not (commit := change.commit):
        return [signal]
    named = f"commit {commit.iri.rsplit('/', 1)[-1][:7]}: {commit.summary}"
    return [signal, replace(signal, subject=commit.iri, onset=commit.at, summary=named)]


def _signal(change: Change, owner: Component, lead: Signal, severity: float, summary: str) -> Signal:
    return Signal("change", Family.OTHER, owner, change.iri, change.at, lead.detected_at, severity, summary)
