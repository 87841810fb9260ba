"""Incidents from alerts and from the detectors. An alert and the trouble around it are one incident."""

import hashlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, partial

import polars as pl

from observability_assets.detection import sweep
from observability_assets.graph.topology import Topology, statements_in, topology_of
from observability_assets.identity.directory import Directory, directory_of
from observability_assets.incidents.episodes import MAX_LULL, Episode, episodes, signals_of
from observability_assets.incidents.firings import firings
from observability_assets.incidents.grouping import MAX_GAP, Group, below, groups
from observability_assets.incidents.incident import LEAD, OPENING, Incident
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
        found.append(_of_alerts(group, own, calm_until))
    found += [_of_episode(each, calm_until) for each in loose]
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


def _of_episode(episode: Episode, calm_until: datetime) -> Incident:
    over = episode.end <= calm_until
    return Incident(
        id=_new_id(episode.start, episode.end, episode.components),
        start=episode.start,
        end=episode.end if over else None,
        last_seen=episode.end,
        status="resolved" if over else "open",
        origin="detector",
        components=episode.components,
        stage=episode.stage,
        since=episode.start,
        until=min(episode.end, episode.start + OPENING),
    )


def _of_alerts(group: Group, around: Sequence[Episode], calm_until: datetime) -> Incident:
    start = min([group.start, *(each.start for each in around)])
    last_seen = max([group.end or group.firings[-1].start, *(each.end for each in around)])
    over = group.end is not None and all(each.end <= calm_until for each in around)
    return Incident(
        id=_new_id(start, group.start, [group.firings[0].name, *group.owners[:1]]),
        start=start,
        end=last_seen if over else None,
        last_seen=last_seen,
        status="resolved" if over else "open",
        origin="alert",
        components=list(dict.fromkeys([*group.owners, *(name for each in around for name in each.components)])),
        alerts=len(group.firings),
        alert_names=list(dict.fromkeys(each.name for each in group.firings)),
        symptom=group.owners[0] if len(group.owners) == 1 else None,
        stage=group.firings[0].stage,
        since=max(min(start, group.start - LEAD), group.start - OPENING),
        until=min(last_seen, group.start + OPENING) if over else group.start + OPENING,
    )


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


def _new_id(start: datetime, moment: datetime, names: Sequence[str]) -> str:
    return f"{start:%Y%m%d-%H%M}-{hashlib.sha256(f'{moment} {names}'.encode()).hexdigest()[:6]}"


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
