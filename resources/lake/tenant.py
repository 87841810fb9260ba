"""The lake: every tenant's hourly partitions, and the database that reads them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from resources.config.clock import HOUR, Window, ceil, floor
from resources.config.errors import InputError
from resources.config.settings import NAME, NAME_RULE, Settings, TenantSettings
from resources.lake.database import Database, connect
from resources.lake.home import HOUR_FOLDER, Home, open_home
from resources.lake.partition import EXAMS, KNOWLEDGE, UNDATED, Manifest, Partition, Place, Watch, incident_place
from resources.lake.reader import Reader
from resources.lake.scratch import scratch_folder

if TYPE_CHECKING:
    from resources.telemetry.journal import Journal


@dataclass(frozen=True)
class Tenant(Reader):
    """All of a tenant, for what lands data, answers a request or runs a build. No builder is given one."""

    name: str
    home: Home
    db: Database

    def __post_init__(self) -> None:
        if not re.fullmatch(NAME, self.name):
            raise InputError(f"{self.name!r} cannot name a tenant; {NAME_RULE}")

    @cached_property
    def settings(self) -> TenantSettings:
        return self.home.settings.tenants.get(self.name) or TenantSettings()

    @property
    def home_settings(self) -> Settings:
        return self.home.settings

    @property
    def journal(self) -> "Journal":
        # It brings in OpenTelemetry and SQLAlchemy, which most commands never need.
        from resources.telemetry.journal import Journal

        return Journal(self)

    @property
    def identity(self) -> str:
        return f"{self.home.created} {self.name}"

    @cached_property
    def folder(self) -> Path:
        return self.home.tenant_folder(self.name)

    @property
    def rejects_folder(self) -> Path:
        return self.folder / "rejects"

    def hours(self, within: Window | None = None) -> list[datetime]:
        return [hour for hour in self.home.hours(self.name) if not within or within.start - HOUR < hour < within.end]

    def incident_ids(self) -> list[str]:
        """Of those that have a folder."""
        return [folder.name for folder in self.home.store.find(self.folder, incident_place("*"))]

    @property
    def undated(self) -> Partition:
        return self.partition(UNDATED)

    @property
    def knowledge(self) -> Partition:
        return self.partition(KNOWLEDGE)

    def incident(self, incident_id: str) -> Partition:
        return self.partition(incident_place(incident_id))

    @cached_property
    def partition(self) -> Callable[[Place], Partition]:
        """A build looks at dozens of hours, and making their paths would take longer than reading them."""
        return lru_cache(maxsize=1024)(self._partition)

    def _partition(self, place: Place) -> Partition:
        store = self.home.store
        if isinstance(place, datetime):
            folder = "undated" if place == UNDATED else f"hours/{place:{HOUR_FOLDER}}"
            return Partition(self.folder / folder, place, store)
        # Answer keys are kept outside the tenant's folder, which is all that the ranker reads.
        return Partition(store.root / EXAMS / self.name if place == EXAMS else self.folder / place, UNDATED, store)

    def _open(self, name: str, place: Place) -> tuple[Partition, Manifest]:
        partition = self.partition(place)
        return partition, partition.manifest()

    def watch(self, table: str, window: Window) -> None:
        """Note that the table's source was looked at in the window's hours."""
        start, end = floor(window.start, HOUR), ceil(window.end, HOUR)
        if any(w.table == table and w.start <= start and end <= w.end for w in self.undated.manifest().watches):
            return
        with self.undated.editing() as manifest:
            touching = [w for w in manifest.watches if w.table == table and w.start <= end and start <= w.end]
            start, end = min([start, *(w.start for w in touching)]), max([end, *(w.end for w in touching)])
            others = [watch for watch in manifest.watches if watch not in touching]
            manifest.watches = [*others, Watch(table=table, start=start, end=end)]


@dataclass(frozen=True)
class Lake:
    home: Home
    db: Database

    def tenant(self, name: str) -> Tenant:
        known = self.home.tenants()
        if name not in known:
            way_out = (
                f"known tenants: {', '.join(known)}"
                if known
                else "create one with `ontoscope ingest` or `ontoscope init`"
            )
            raise InputError(f"there is no tenant {name!r}; {way_out}")
        return self.tenant_to_fill(name)

    def tenant_to_fill(self, name: str) -> Tenant:
        """A tenant that need not exist yet: its first landed rows create it."""
        return Tenant(name, self.home, self.db)


@contextmanager
def open_lake(home: Home) -> Iterator[Lake]:
    with scratch_folder(home) as spill, connect(spill, home.settings.memory_limit_mb) as db:
        yield Lake(home, db)


@contextmanager
def open_tenant(name: str) -> Iterator[Tenant]:
    """An existing tenant under `$ONTOSCOPE_HOME`."""
    with open_lake(open_home()) as lake:
        yield lake.tenant(name)
