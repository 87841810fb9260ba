"""The lake: every tenant's hourly partitions, and the database that reads them."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import duckdb

from resources.config.clock import HOUR, Window, ceil, floor
from resources.config.errors import InputError
from resources.config.settings import NAME, NAME_RULE, TenantSettings
from resources.lake.database import Database, connection_config
from resources.lake.home import HOUR_FOLDER, Home, open_home
from resources.lake.partition import UNDATED, Partition, Watch


@dataclass(frozen=True)
class Tenant:
    name: str
    home: Home
    db: Database

    def __post_init__(self) -> None:
        if not re.fullmatch(NAME, self.name):
            raise InputError(f"{self.name!r} cannot name a tenant; {NAME_RULE}")

    @property
    def settings(self) -> TenantSettings:
        return self.home.settings.tenants.get(self.name, TenantSettings())

    @property
    def rejects_folder(self) -> Path:
        return self.home.tenant_folder(self.name) / "rejects"

    def hours(self, within: Window | None = None) -> list[datetime]:
        """Those in which something is stored."""
        return [hour for hour in self.home.hours(self.name) if not within or within.start - HOUR < hour < within.end]

    @property
    def undated(self) -> Partition:
        return self._at("undated")

    @property
    def knowledge(self) -> Partition:
        return self._at("knowledge")

    def partition(self, hour: datetime) -> Partition:
        if hour == UNDATED:
            return self.undated
        return self._at(f"hours/{hour:{HOUR_FOLDER}}", hour)

    def incident(self, incident_id: str) -> Partition:
        return self._at(f"incidents/{incident_id}")

    def _at(self, folder: str, hour: datetime = UNDATED) -> Partition:
        return Partition(self.home.tenant_folder(self.name) / folder, hour, self.home.store)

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

    def watched(self, table: str, window: Window) -> list[datetime]:
        watches = [watch for watch in self.undated.manifest().watches if watch.table == table]
        return [hour for hour in window.hours() if any(watch.start <= hour < watch.end for watch in watches)]

    def files(self, dataset: str, hours: Iterable[datetime]) -> list[Path]:
        return [path for hour in hours if (path := self.partition(hour).file(dataset))]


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
def scratch_folder(home: Home) -> Iterator[Path]:
    """Working space on the lake's own disk, so that a finished file moves in by rename."""
    (home.path / "scratch").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.path / "scratch") as folder:
        yield Path(folder)


@contextmanager
def open_lake(home: Home) -> Iterator[Lake]:
    with scratch_folder(home) as spill, duckdb.connect(config={**connection_config(home)}) as connection:
        yield Lake(home, Database(connection, spill))


@contextmanager
def open_tenant(name: str) -> Iterator[Tenant]:
    """An existing tenant under `$ONTOSCOPE_HOME`."""
    with open_lake(open_home()) as lake:
        yield lake.tenant(name)
