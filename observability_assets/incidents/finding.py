"""Incidents from alerts and from the detectors. An alert and the trouble around it are one incident."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache, partial

import polars as pl

from observability_assets.detection import sweep
from observability_assets.graph.topology import Topology, statements_in, topology_of
from observability_assets.identity.directory import Directory, directory_of
from observability_assets.incidents.episodes import MAX_LULL, Episode, episodes, signals_of
from observability_assets.incidents.firings import firings
from observability_assets.incidents.grouping import MAX_GAP, Group, below, groups
from observability_assets.incidents.incident import Incident, Member, incident_of
from observability_assets.incidents.muting import in_maintenance, is_expected, is_muted
from observability_assets.incidents.recurrence import without_recurring
from observability_assets.rollups import rollups
from resources.config.clock import HOUR, LATEST, MINUTE, floor, minute_start
from resources.graph.named import graphs_of
from resources.graph.store import GraphStore
from resources.lake.reader import Reader

# Beyond the wait for a refresh, data takes no longer than this to arrive.
MAX_DELAY = timedelta(minutes=5)
# The rollups that count every event, each with its count.
COUNTED = {
    rollups.SPAN_MINUTES.name: "spans",
    rollups.LOG_MINUTES.name: "lines",
    rollups.METRIC_MINUTES.name: "samples",
}


def incidents_from(reader: Reader, since: datetime, now: datetime) -> list[Incident]:
    """Those that begin at that time or later, each under the id that it would get if it were new."""
    hours = [hour for hour in reader.hours() if hour + HOUR > since]
    topology_at, calm_until = _topologies(reader), _known_until(reader) - MAX_LULL
    maintenance = reader.settings.maintenance
    ignored = is_muted(reader.settings.mutes) | in_maintenance(maintenance)
    signals = without_recurring(reader, signals_of(reader, hours).remove(ignored), hours)
    stretches = episodes(signals, partial(_are_linked, directory_of(reader), topology_at))
    loose = [each for each in stretches if each.start >= since]
    found, fired = [], [each for each in firings(reader, hours) if each.start >= since]
    fired = [each for each in fired if not is_expected(each.owner, each.start, each.end or now, maintenance)]
    by_stage = ([each for each in fired if each.stage == stage] for stage in sorted({each.stage for each in fired}))
    for group in (group for alike in by_stage for group in groups(alike, topology_at)):
        own = [each for each in loose if _goes_with(each, group, reader, topology_at)]
        loose = [each for each in loose if each not in own]
        around = (member for each in own for member in _troubles(each, calm_until))
        found.append(incident_of([*_alerts(group), *around], group.firings[0].stage))
    found += [incident_of(_troubles(each, calm_until), each.stage) for each in loose]
    return sorted(found, key=lambda incident: (incident.start, incident.id))


def _are_linked(
    directory: Directory, topology_at: Callable[[datetime], Topology], earlier: Episode, later: Episode
) -> bool:
    """Trouble spreads to what depends on it. Otherwise the two must begin together, and not be known to be apart."""
    topology = topology_at(later.start)
    first, second = (directory.seen(each.components[0], "service").name for each in (earlier, later))
    under_first, under_second = ({name, *below(name, topology)} for name in (first, second))
    if first in under_second:
        return True
    are_known = all(any(name in call for call in topology.calls) for name in (first, second))
    return later.start - earlier.start <= MAX_LULL and not (are_known and under_first.isdisjoint(under_second))


def _troubles(episode: Episode, calm_until: datetime) -> Iterator[Member]:
    for each in episode.stretches:
        times = {"start": each.start, "last_start": each.start, "last_seen": each.end}
        yield Member(alert="", component=each.components[0], **times, is_over=each.end <= calm_until, firings=0)


def _alerts(group: Group) -> Iterator[Member]:
    for each in group.firings:
        times = {"start": each.start, "last_start": each.start, "last_seen": each.end or each.start}
        yield Member(alert=each.name, component=each.owner, **times, is_over=each.end is not None, firings=1)


def _goes_with(episode: Episode, group: Group, reader: Reader, topology_at: Callable[[datetime], Topology]) -> bool:
    if episode.stage != group.firings[0].stage:
        return False
    is_at_start = episode.start <= group.start <= episode.end + MAX_LULL
    repeats = (each for each in group.firings if each.follows and each.start <= episode.end + MAX_LULL)
    is_at_repeat = any(episode.start <= min(each.end or LATEST, each.start + MAX_GAP) for each in repeats)
    if not (is_at_start or is_at_repeat or group.takes(episode.start)):
        return False
    directory, topology = directory_of(reader), topology_at(group.start)
    troubled, alerted = {directory.seen(name, "service").name for name in episode.components}, set(group.owners)
    return not alerted or any(
        others.intersection([name, *below(name, topology)])
        for names, others in ((alerted, troubled), (troubled, alerted))
        for name in names
    )


def _topologies(reader: Reader) -> Callable[[datetime], Topology]:
    """What the catalogue declares, and what was seen in that hour and the one before."""

    @cache
    def declared() -> Topology:
        return topology_of(statements_in(GraphStore(graphs_of(reader, "catalogue"))))

    @cache
    def in_hour(hour: datetime) -> Topology:
        if not (seen := graphs_of(reader, "topology", [hour - HOUR, hour])):
            return declared()
        return topology_of(statements_in(GraphStore([*seen, *graphs_of(reader, "catalogue")])))

    return lambda moment: in_hour(floor(moment, HOUR))


def _known_until(reader: Reader) -> datetime:
    """Trouble is over once later data is calm, or once no later data can be on its way."""
    overdue = datetime.now(UTC) - MAX_DELAY - timedelta(seconds=reader.settings.refresh_seconds)
    for hour in reversed(reader.hours()[-2:]):
        if swept := reader.version(sweep.DATASET, hour):
            # The minutes that the detectors have judged, which may be fewer than have been rolled up.
            files = [reader.fetch(name, hour) for name in swept.inputs if name.startswith(tuple(COUNTED))]
            scans = [pl.scan_parquet(path, glob=False).select("minute") for path in files if path.exists()]
            if scans and (minute := pl.concat(scans).max().collect().item()) is not None:
                return max(overdue, min(minute_start(minute) + MINUTE, datetime.now(UTC)))
    return overdue
