"""What a builder is handed: its declared inputs and settings, as they stood when it began, and nothing else."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from observability_assets.datasets.declaration import Asset, Dataset, Input, Scope
from observability_assets.datasets.formats import Format
from observability_assets.datasets.graph import AssetGraph
from resources.config.clock import HOUR, Window
from resources.config.settings import Settings, TenantSettings
from resources.lake.partition import Draft, Manifest, Partition, Place, incident_at
from resources.lake.reader import WATCHES, Reader
from resources.lake.tenant import Tenant
from resources.llm.gateway import Gateway, gateway_for

if TYPE_CHECKING:
    from resources.telemetry.journal import Journal


class Undeclared(RuntimeError):
    """A builder reached for something that its declaration does not name. It is a bug."""


@dataclass(frozen=True)
class Run:
    """What the builds of one run share."""

    id: str = ""
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    flags: Mapping[str, bool] = field(default_factory=dict)
    # The traceparent of the webhook that led to it.
    cause: str = ""
    # What the run with this id has built already is left as it is.
    is_retry: bool = False
    # What it selects is built even if it is not stale.
    rebuild: bool = False
    gateway_for: Callable[[Tenant], Gateway | None] = gateway_for


class Snapshot:
    """A tenant's manifests, each read once."""

    def __init__(self, tenant: Tenant) -> None:
        self.tenant, self._opened = tenant, dict[Place, tuple[Partition, Manifest]]()
        self._found: dict[Place, bool] = {}

    def open(self, place: Place) -> tuple[Partition, Manifest]:
        if place not in self._opened:
            partition = self.tenant.partition(place)
            self._opened[place] = partition, partition.manifest()
        return self._opened[place]

    def forget(self, place: Place) -> None:
        """For when it has been written."""
        self._opened.pop(place, None)
        vars(self).pop("changed_at", None)

    @cached_property
    def hours(self) -> list[datetime]:
        return self.tenant.hours()

    def has(self, place: Place) -> bool:
        """Listing the hours would cost each of a long history's builds as much as the history is long."""
        if place not in self._found:
            self._found[place] = self.tenant.partition(place).exists()
        return self._found[place]

    @cached_property
    def changed_at(self) -> dict[datetime, float]:
        """When each hour's manifest was last written."""
        manifests = [self.tenant.partition(hour).manifest_path for hour in self.hours]
        return dict(zip(self.hours, self.tenant.home.store.changed_at(manifests), strict=True))


class Inputs(Reader):
    def __init__(self, graph: AssetGraph, asset: Asset, place: Place, snapshot: Snapshot, run: Run) -> None:
        self.name, self.db, self.place, self.run = snapshot.tenant.name, snapshot.tenant.db, place, run
        self._graph, self._asset, self._snapshot, self._tenant = graph, asset, snapshot, snapshot.tenant
        self._places: dict[Input, set[Place]] = {}
        # What the builder has read and written so far.
        self.read: set[Input | str] = set()
        self.drafts: list[Draft] = []
        # Those of its files that stay as they are. Any other that it does not write is dropped.
        self.kept: set[str] = set()
        # Whether what is stored was built by the same code and settings, so that it may be added to.
        self.may_extend = False
        # The hours that have changed since the last build. It is all of them if anything else has.
        self.changed_hours: Sequence[datetime] = ()

    @property
    def hour(self) -> datetime:
        assert isinstance(self.place, datetime)
        return self.place

    @property
    def incident_id(self) -> str:
        return incident_at(self.place)

    @cached_property
    def window(self) -> Window:
        """The time whose hours are the partition's own."""
        if isinstance(self._asset, Dataset) and self._asset.period:
            return self._asset.period(self)
        return Window(self.hour, self.hour + HOUR)

    @property
    def settings(self) -> TenantSettings:
        return cast(TenantSettings, _DeclaredSettings(self._tenant.settings, self._asset, self.read))

    @property
    def home_settings(self) -> Settings:
        return cast(Settings, _DeclaredSettings(self._tenant.home_settings, self._asset, self.read))

    @property
    def journal(self) -> "Journal":
        return self._tenant.journal

    @property
    def identity(self) -> str:
        return self._tenant.identity

    @cached_property
    def model(self) -> Gateway | None:
        if not (isinstance(self._asset, Dataset) and self._asset.uses_model):
            raise Undeclared(f"{self._asset.name} does not declare that it uses the model")
        return self.run.gateway_for(self._tenant)

    def flag(self, name: str) -> bool:
        return self.run.flags.get(name, self._asset.flags[name].default)

    def own_file(self) -> Path | None:
        """The asset's own current file: for a builder the last one, and for a check the new one."""
        return self.file(self._asset.stored_name, self.place)

    def hours(self, within: Window | None = None) -> list[datetime]:
        return [hour for hour in self._snapshot.hours if not within or within.start - HOUR < hour < within.end]

    def write(self, name: str, schema: Format, value: Any, made_from: Sequence[str] = ()) -> str:
        """One of the dataset's files. All become current together, after the build. Returns its file's name."""
        if not self._owns(name):
            raise Undeclared(f"{self._asset.name} does not declare that it writes {name}")
        path = self._snapshot.open(self.place)[0].draft()
        try:
            self.drafts.append(draft := Draft.of(name, path, schema.suffix, schema.write(value, path), made_from))
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return draft.file

    def places(self, wanted: Input) -> Sequence[Place]:
        """Where a declared input is read."""
        source = self._graph[wanted.asset]
        if source.scope is Scope.HOUR:
            return self._snapshot.hours if wanted.back is None else wanted.hours_for(self._own_hours)
        return [source.folder if source.scope is Scope.TENANT else self.place]

    @cached_property
    def _own_hours(self) -> list[datetime]:
        return self.window.hours()

    def _open(self, name: str, place: Place) -> tuple[Partition, Manifest]:
        if allowing := list(self._allowing(name, place)):
            self.read.update(allowing)
        elif not self._owns(name):
            raise Undeclared(f"{self._asset.name} at {self.place} does not declare that it reads {name} at {place}")
        return self._snapshot.open(place)

    def _allowing(self, name: str, place: Place) -> Iterator[Input]:
        for wanted in _inputs_holding(self._graph, self._asset, name):
            if wanted not in self._places:
                self._places[wanted] = set(self.places(wanted))
            # Watches span hours, so they are kept with the tenant.
            if wanted.back is None or place in self._places[wanted] or name.startswith(WATCHES):
                yield wanted

    def _owns(self, name: str) -> bool:
        return _fits(name, self._asset.stored_names)


class _DeclaredSettings:
    def __init__(self, settings: object, asset: Asset, read: set[Input | str]) -> None:
        self._settings, self._asset, self._read = settings, asset, read

    def __getattr__(self, name: str) -> object:
        if name not in self._asset.settings:
            raise Undeclared(f"{self._asset.name} does not declare that it reads the setting {name}")
        self._read.add(name)
        return getattr(self._settings, name)


@lru_cache(maxsize=4096)
def _inputs_holding(graph: AssetGraph, asset: Asset, name: str) -> list[Input]:
    return [each for each in asset.inputs if _fits(name, graph.stored_names(each))]


def _fits(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
