"""The lake: every tenant's hourly partitions, and the database that reads them."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import duckdb

from resources.database import Database, connection_config
from resources.errors import InputError
from resources.home import HOUR_FOLDER, Home, open_home
from resources.partition import UNDATED, Partition
from resources.settings import TenantSettings

# Lower case only: two tenants must stay two folders on a file system that ignores case.
TENANT_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")


@dataclass(frozen=True)
class Tenant:
    name: str
    home: Home
    db: Database

    def __post_init__(self) -> None:
        if not TENANT_NAME.fullmatch(self.name):
            raise InputError(
                f"{self.name!r} cannot name a tenant; use up to 63 lower-case letters, digits, '-' and '_', "
                "starting with a letter or digit"
            )

    @property
    def settings(self) -> TenantSettings:
        return self.home.settings.tenants.get(self.name, TenantSettings())

    @property
    def rejects_folder(self) -> Path:
        return self.home.tenant_folder(self.name) / "rejects"

    def hours(self) -> list[datetime]:
        return self.home.hours(self.name)

    @property
    def undated(self) -> Partition:
        return Partition(self.home.tenant_folder(self.name) / "undated", UNDATED)

    def partition(self, hour: datetime) -> Partition:
        if hour == UNDATED:
            return self.undated
        return Partition(self.home.tenant_folder(self.name) / "hours" / hour.strftime(HOUR_FOLDER), hour)

    def files(self, dataset: str, hours: Iterable[datetime]) -> list[Path]:
        return [path for hour in hours if (path := self.partition(hour).file(dataset))]


@dataclass(frozen=True)
class Lake:
    home: Home
    db: Database

    def tenant(self, name: str) -> Tenant:
        known = self.home.tenants()
        if name not in known:
            way_out = f"known tenants: {', '.join(known)}" if known else "create one with `ontoscope ingest`"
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
