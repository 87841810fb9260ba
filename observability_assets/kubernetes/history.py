"""Replays what was seen of each cluster, to give its state at a time and the changes that led there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby, pairwise

from observability_assets.datasets.declaration import Input
from observability_assets.kubernetes.cluster import Cluster
from observability_assets.kubernetes.differences import REFERRED_TO, RESTRICTIONS, WATCHED, Change, differences
from observability_assets.kubernetes.versions import Ref, Version, versions_in
from resources.config.clock import HOUR, Window
from resources.lake.reader import Reader
from resources.sources.kubernetes.objects import Workload
from resources.sources.kubernetes.rows import TABLE, Seen

# An object's version before is looked for this many hours back.
HOURS_BACK = 24
OBJECTS = Input(TABLE).hours(HOURS_BACK)
# A watch lists everything each hour, so what has not been seen for longer is no longer known.
KNOWN_FOR = 2 * HOUR


class History:
    def __init__(self, name: str) -> None:
        self._name, self._changes = name, list[Change]()
        self._alive: dict[str, dict[Ref, Version]] = defaultdict(dict)
        self._first_seen: dict[Ref, datetime] = {}
        # When each kind was last listed, in a namespace or in all.
        self._listed: dict[tuple[str, str], datetime] = {}

    def __len__(self) -> int:
        return sum(map(len, self._alive.values()))

    def add(self, versions: Iterable[Version]) -> None:
        for time, group in groupby(versions, key=lambda each: each.time):
            marks = list[tuple[str, str]]()
            for version in group:
                if version.seen == Seen.LISTED:
                    marks.append((version.kind, version.namespace))
                elif version.seen == Seen.PRESENT:
                    self._put(version)
                elif version.seen == Seen.DELETED:
                    self._remove(version.ref, time)
            if marks:
                self._take_lists(set(marks), time)

    def cluster(self, now: datetime) -> Cluster:
        oldest = now - KNOWN_FOR
        alive = {ref: each for kind in self._alive.values() for ref, each in kind.items() if each.time >= oldest}
        listed = {scope for scope, time in self._listed.items() if time >= oldest}
        changes = sorted([*self._changes, *self._revisions(now)], key=lambda each: each.at)
        return Cluster(self._name, now, alive, listed, changes)

    def _revisions(self, now: datetime) -> Iterator[Change]:
        """The rollouts from before a Deployment was first seen. Its ReplicaSets keep the templates that it has had."""
        by_owner: dict[Ref, list[tuple[int, Version]]] = defaultdict(list)
        for version in self._alive["ReplicaSet"].values():
            if isinstance(found := version.object, Workload) and found.revision and (link := found.controller):
                by_owner[Ref(link.kind, found.namespace, link.name)].append((found.revision, version))
        for owner, revisions in by_owner.items():
            for (_, old), (_, new) in pairwise(sorted(revisions, key=lambda each: each[0])):
                seen = self._first_seen[new.ref]
                made = self._rolled_out(owner, old, new)
                is_before = seen <= self._first_seen.get(owner, seen)
                if made and now - made < HOURS_BACK * HOUR and is_before and (fields := differences(old, new)):
                    yield Change(owner, min(made, seen), seen, fields)

    def _rolled_out(self, owner: Ref, old: Version, new: Version) -> datetime | None:
        """A rollback takes up an old ReplicaSet, whose own age says nothing."""
        made, before = new.object.created, old.object.created
        if made and not (before and made < before):
            return made
        found = self._alive[owner.kind][owner].object if owner in self._alive[owner.kind] else None
        is_current = (
            isinstance(found, Workload) and isinstance(new.object, Workload) and found.revision == new.object.revision
        )
        progress = found.condition("Progressing") if is_current and isinstance(found, Workload) else None
        return progress.last_update_time if progress else None

    def _put(self, new: Version) -> None:
        if new.kind in ("Deployment", "ReplicaSet"):
            self._first_seen.setdefault(new.ref, new.time)
        old, self._alive[new.kind][new.ref] = self._alive[new.kind].get(new.ref), new
        if old and new.kind in WATCHED and old.body != new.body and (fields := differences(old, new)):
            self._changes.append(
                Change(new.ref, _between(new.object.edited, old.time, new), new.time, fields, "", old.time)
            )
        elif not old and new.kind in RESTRICTIONS and (created := new.object.created) and created > new.time - HOUR:
            self._changes.append(Change(new.ref, min(created, new.time), new.time, {}, "created"))

    def _remove(self, ref: Ref, time: datetime) -> None:
        if (old := self._alive[ref.kind].pop(ref, None)) and ref.kind in (*WATCHED, *REFERRED_TO):
            self._changes.append(Change(ref, time, time, {}, "deleted", old.time))

    def _take_lists(self, scopes: set[tuple[str, str]], time: datetime) -> None:
        """What a list leaves out is gone."""
        for kind in {kind for kind, _ in scopes}:
            for ref, version in list(self._alive[kind].items()):
                if version.time < time and not scopes.isdisjoint([(kind, ref.namespace), (kind, "")]):
                    self._remove(ref, time)
        # A snapshot that is taken again shows nothing of a kind whose last object has gone, so that becomes unknown.
        for earlier in {self._listed[scope] for scope in scopes if scope in self._listed} - {time}:
            together = {scope for scope, listed in self._listed.items() if listed == earlier}
            for kind, namespace in together - scopes if len(together & scopes) > len(together) / 2 else ():
                del self._listed[kind, namespace]
                kept = (
                    each for each in self._alive[kind].values() if (each.namespace, each.time) != (namespace, earlier)
                )
                self._alive[kind] = {each.ref: each for each in kept}
        self._listed |= dict.fromkeys(scopes, time)


def _between(time: datetime | None, after: datetime, new: Version) -> datetime:
    """Kubernetes' times are whole seconds."""
    return time if time and after.replace(microsecond=0) <= time <= new.time else new.time


def versions_by_cluster(reader: Reader, period: Window) -> Iterator[tuple[str, Sequence[Version]]]:
    """Up to the period's end: of its last two hours that have any, or of its one and the last before it."""
    since = min(period.start, period.hours()[-1] - HOURS_BACK * HOUR)
    hours = [each for each in Window(since, period.end).hours() if reader.version(TABLE, each)]
    if not hours or hours[-1] + 2 * HOUR <= period.start:
        return
    found: dict[str, list[Version]] = defaultdict(list)
    for version in versions_in(reader, hours[-2:]):
        if version.time <= period.end:
            found[version.cluster].append(version)
    yield from sorted(found.items())


def clusters_at(reader: Reader, period: Window) -> list[Cluster]:
    """Each as it was last seen, unless that was over an hour before the period."""
    found = []
    for name, versions in versions_by_cluster(reader, period):
        (history := History(name)).add(versions)
        last = max((each.time for each in versions if each.seen != Seen.UNREADABLE), default=None)
        if last and last >= period.start - HOUR:
            found.append(history.cluster(last))
    return found
