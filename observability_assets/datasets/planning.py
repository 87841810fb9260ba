"""Which hours need a run, and which assets in them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from observability_assets.datasets.declaration import Action, Dataset, Input
from observability_assets.datasets.graph import AssetGraph
from observability_assets.datasets.inputs import Run, Snapshot
from observability_assets.datasets.versions import PartitionState, hashed
from resources.config.clock import HOUR, floor
from resources.lake.partition import Place
from resources.lake.tenant import Tenant
from resources.orchestration.plan import Plan


@dataclass(frozen=True)
class Planner:
    graph: AssetGraph

    def plan(self, tenant: Tenant, hours: Iterable[datetime], arriving: Mapping[Any, Collection[str]] = {}) -> Plan:
        """What is stale in those hours, and what will be once that is built.

        `arriving` gives the stored names, such as a table's segments, that are about to change in an hour.
        """
        snapshot, run, plan = Snapshot(tenant), Run(), Plan()
        changing = {(name, place) for place, names in arriving.items() for name in names}

        def is_changing(wanted: Input, hour: datetime) -> bool:
            name = wanted.part or wanted.asset
            return name in names and any((name, hour - back * HOUR) in changing for back in wanted.back or ())

        names = {name for name, _ in changing}
        for hour in sorted({*hours}):
            for asset in self.graph.hourly:
                if isinstance(asset, Action) and hour in arriving:
                    plan.add(hour, asset.name)
                if not isinstance(asset, Dataset):
                    continue
                state = PartitionState(self.graph, asset, hour, snapshot, run)
                changed = (each for each in asset.inputs if is_changing(each, hour))
                if any(each.is_main or not state.is_empty for each in changed) or state.is_stale:
                    plan.add(hour, asset.name)
                    changing.add((asset.name, hour))
                    names.add(asset.name)
        return plan

    def after(self, tenant: Tenant, hours: Collection[datetime], *assets: str) -> list[datetime]:
        """The stored hours in which a change to those assets in those hours may make something stale."""
        reach, changed, found = self.graph.reach(*assets) * HOUR, sorted(hours, reverse=True), []
        last = None
        for hour in tenant.hours():
            while changed and changed[-1] <= hour:
                last = changed.pop()
            if last and hour - last <= reach:
                found.append(hour)
        return found

    def due(self, tenant: Tenant, polled: Collection[datetime], cursor: str) -> tuple[Plan, str]:
        """All that a tenant needs built, and a cursor that spares the next call the hours that have not changed."""
        now, snapshot = tenant.home.store.now(), Snapshot(tenant)
        actions = [each for each in self.graph.hourly if isinstance(each, Action)]
        arriving: dict[Place, Collection[str]] = {
            place: names for action in actions for place, names in action.waiting(tenant).items()
        }
        everything = {each.part for asset in self.graph.hourly for each in asset.inputs if each.part}
        arriving |= dict.fromkeys(polled, everything)
        basis, (known, _, since) = self._basis(snapshot), cursor.partition(" ")
        changed = [hour for hour, at in snapshot.changed_at.items() if basis != known or at >= float(since)]
        # What a watch vouches for, and the end of an hour, change no hour's manifest.
        recent = [floor(datetime.now(UTC), HOUR) - HOUR]
        hours = self.after(tenant, [*changed, *recent], *(each.name for each in actions))
        hours += [place for place in arriving if isinstance(place, datetime)]
        return self.plan(tenant, hours, arriving), f"{basis} {now}"

    def _basis(self, snapshot: Snapshot) -> str:
        """It changes when any hour may have become stale, and once a day, so that nothing is missed for long."""
        today = floor(datetime.now(UTC), 24 * HOUR)
        datasets = (each for each in self.graph.hourly if isinstance(each, Dataset))
        return hashed(today, [PartitionState(self.graph, each, today, snapshot, Run()).basis for each in datasets])
