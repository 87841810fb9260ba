"""A partition's data version: a hash of its code version, the settings that it reads, and its inputs' versions.

It is stale when that hash differs from the one that it was last built with. Nothing else makes it stale, and only
retention keeps it from being.
"""

import hashlib
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import cast

from observability_assets.datasets.declaration import Dataset, Input, Scope
from observability_assets.datasets.graph import AssetGraph
from observability_assets.datasets.inputs import Inputs, Run, Snapshot
from resources.config.clock import HOUR
from resources.lake.partition import UNDATED, Build, Manifest, Place, Version
from resources.lake.reader import POLLS, SEGMENTS, WATCHES

# The data version of a partition that has none of its main inputs.
EMPTY = "empty"


def hashed(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class PartitionState:
    """One partition of a dataset, beside what it would be built from now."""

    graph: AssetGraph
    dataset: Dataset
    place: Place
    snapshot: Snapshot
    run: Run

    @property
    def last_build(self) -> Build | None:
        return self._manifest(self.place).builds.get(self.dataset.stored_name)

    @property
    def stored(self) -> dict[str, Version]:
        manifest = self._manifest(self.place)
        return {name: each for part in self.dataset.stored_names for name, each in manifest.matching(part).items()}

    @property
    def is_stale(self) -> bool:
        if self.last_build and self.last_build.basis == self.basis and self._has_lost_history:
            return False
        if self.last_build:
            return self.last_build.data_version != self.data_version
        return self.data_version != EMPTY or bool(self.stored)

    @property
    def _has_lost_history(self) -> bool:
        """What retention has deleted was there when it was built. Building it again would only make it know less."""
        days, place = self.snapshot.tenant.settings.retention_days, self.place
        back = max((max(each.back or [0]) for each in self.dataset.inputs if each.is_snapshot), default=0)
        return bool(
            days and back and isinstance(place, datetime) and place - back * HOUR < self.run.now - days * 24 * HOUR
        )

    @cached_property
    def main_files(self) -> list[str]:
        """The names of the files that it is made from."""
        return [file.rpartition("/")[2] for file in self._main_files()]

    def _main_files(self) -> Iterator[str]:
        mains = (each for each in self.dataset.inputs if each.is_main)
        return (file for each in mains for place in self._inputs.places(each) for file in self._files(each, place))

    @cached_property
    def is_empty(self) -> bool:
        return any(each.is_main for each in self.dataset.inputs) and not any(self._main_files())

    @cached_property
    def data_version(self) -> str:
        if self.is_empty:
            return EMPTY
        hourly = [each for each in self.dataset.inputs if self.graph[each.asset].scope is Scope.HOUR]
        states = [self._state(each) for each in hourly if each.back is not None]
        states += [self._state(each) for each in self.dataset.inputs if each.is_overlay]
        whole = self._all_hours() if any(each.back is None for each in hourly) else None
        return hashed(self.basis, states, whole, self.dataset.clock and self.dataset.clock(self._inputs))

    @cached_property
    def basis(self) -> str:
        """The part of the data version that is neither hourly data nor an overlay."""
        tenant = self.snapshot.tenant
        settings = [
            getattr(tenant.settings, name, None) or getattr(tenant.home_settings, name, None)
            for name in self.dataset.settings
        ]
        others = (each for each in self.dataset.inputs if self.graph[each.asset].scope is not Scope.HOUR)
        return hashed(self.dataset.version, settings, [self._state(each) for each in others if not each.is_overlay])

    @property
    def changed_hours(self) -> list[datetime]:
        since = last.began if (last := self.last_build) and last.basis == self.basis and self.stored else 0
        return [hour for hour, at in self.snapshot.changed_at.items() if at >= since]

    @cached_property
    def _inputs(self) -> Inputs:
        return Inputs(self.graph, self.dataset, self.place, self.snapshot, self.run)

    def _manifest(self, place: Place) -> Manifest:
        return self.snapshot.open(place)[1]

    def _all_hours(self) -> object:
        """Reading a year of manifests would hold up every alert, so their times stand for their content."""
        times = list(self.snapshot.changed_at.values())
        # A write within the same tick of the clock would leave no trace.
        is_settled = max(times, default=0) < self.snapshot.tenant.home.store.now()
        return times if is_settled else uuid.uuid4()

    def _state(self, wanted: Input) -> object:
        places = self._inputs.places(wanted)
        if wanted.part and wanted.part.startswith(WATCHES):
            hours = cast(list[datetime], places)
            return [*map(str, self._manifest(UNDATED).watched(wanted.part.removeprefix(WATCHES), hours))]
        states = ((place, [*self._files(wanted, place), *self._status(wanted, place)]) for place in places)
        return [(str(place), state) for place, state in states if state]

    def _files(self, wanted: Input, place: Place) -> Iterator[str]:
        manifest = self._manifest(place)
        for name in self.graph.stored_names(wanted):
            if name.startswith(SEGMENTS):
                yield from (segment.file for segment in manifest.segments_of(name.removeprefix(SEGMENTS)))
            else:
                yield from (version.file for version in manifest.matching(name).values())

    def _status(self, wanted: Input, place: Place) -> Iterator[object]:
        manifest = self._manifest(place)
        if wanted.part == POLLS:
            yield from ((name, poll.tables, poll.status, poll.note) for name, poll in manifest.polls.items())
        for name in self.graph.stored_names(wanted) if wanted.reads_status else ():
            yield from ((each.inputs, each.file in manifest.rolled_back) for each in manifest.matching(name).values())
            if (build := manifest.builds.get(name)) and build.refusal:
                yield "refused"
