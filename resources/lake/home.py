"""The folder that holds all state."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cached_property, lru_cache
from pathlib import Path

import platformdirs
from pydantic import AwareDatetime, BaseModel, ValidationError

from resources.config.clock import HOUR, floor
from resources.config.errors import InputError
from resources.config.settings import Cluster, Settings, read_settings
from resources.lake.storage.local import LocalStore
from resources.lake.storage.store import Store

# In format 2 a landed row may have labels in place of a component, and a large table is in pieces.
# Format 1 is read as it is.
FORMAT_VERSION = 2
STAMP = "store.json"
# A restore works in this folder of the home, and moves the stamp in last.
RESTORING = ".restoring"
HOUR_FOLDER = "%Y-%m-%dT%H"
# Dagster's UI slows with every hourly partition, so history starts recently unless there is older data.
DEFAULT_HISTORY = timedelta(days=7)
MAX_EMPTY_HISTORY = timedelta(days=30)


class _Stamp(BaseModel):
    format_version: int
    created: AwareDatetime


@dataclass(frozen=True)
class Home:
    path: Path

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.settings_file)

    @property
    def settings_file(self) -> Path:
        return self.path / "ontoscope.toml"

    @cached_property
    def store(self) -> Store:
        return _shared(self.path / "cache", self.settings.cluster) if self.settings.cluster else LocalStore(self.path)

    @cached_property
    def created(self) -> datetime:
        return _stamp(self.store).created

    def tenant_folder(self, name: str) -> Path:
        return self.store.root / "tenants" / name

    def tenants(self) -> list[str]:
        """Those with data, and those in the settings."""
        folders = self.store.find(self.store.root, "tenants/*/*")
        stored = (folder.parent.name for folder in folders if folder.name in ("hours", "undated", "knowledge"))
        return sorted({*stored, *self.settings.tenants})

    def hours(self, tenant: str) -> list[datetime]:
        folders = self.store.find(self.tenant_folder(tenant) / "hours", "????-??-??T??")
        return sorted(datetime.fromisoformat(folder.name).replace(tzinfo=UTC) for folder in folders)

    def first_hour(self) -> datetime:
        """Where the hourly partitions begin."""
        day, today, tenants = self.settings.first_day, floor(datetime.now(UTC), 24 * HOUR), self.tenants()
        if day:
            wanted = datetime.combine(day, time(), UTC)
        else:
            wanted = max(floor(self.created - DEFAULT_HISTORY, HOUR), today - MAX_EMPTY_HISTORY)
        kept = [each.retention_days for each in self.settings.tenants.values() if each.retention_days]
        if kept and len(kept) == len(tenants):
            # Whatever was built before then would be deleted.
            wanted = max(wanted, today - timedelta(days=max(kept)))
        return min([wanted, *(hour for tenant in tenants for hour in self.hours(tenant)[:1])])


def home_path() -> Path:
    return Path(os.environ.get("ONTOSCOPE_HOME") or platformdirs.user_data_dir("ontoscope")).expanduser().resolve()


def open_home(path: Path | None = None) -> Home:
    """Open the given folder, or `$ONTOSCOPE_HOME`, creating it on first use."""
    _stamp(LocalStore(path := path.expanduser().resolve() if path else home_path()))
    return Home(path)


def latest_home(path: Path) -> Home:
    """For what runs hundreds of times a second. The settings are parsed again only when their text has changed."""
    return _with_settings(path, LocalStore(path).read(Home(path).settings_file))


@lru_cache(maxsize=1)
def _with_settings(path: Path, text: bytes | None) -> Home:
    (home := open_home(path)).settings  # noqa: B018
    return home


@lru_cache(maxsize=4)
def _shared(cache: Path, settings: Cluster) -> Store:
    from resources.lake.storage.shared import SharedStore

    return SharedStore(cache, settings)


def read_stamp(store: Store) -> _Stamp | None:
    """It changes nothing, and refuses a store that this version cannot open."""
    if (text := store.read(stamp_file := store.root / STAMP)) is None:
        if (store.root / RESTORING).exists():
            raise InputError(f"a restore into {store.root} has not finished; let it, or run `ontoscope restore` again")
        return None
    try:
        stamp = _Stamp.model_validate_json(text)
    except ValidationError:
        raise InputError(f"{stamp_file} is damaged or is not Ontoscope's; restore it or set ONTOSCOPE_HOME") from None
    if stamp.format_version > FORMAT_VERSION:
        raise InputError(
            f"{store.root} is in format {stamp.format_version}, and this version reads up to {FORMAT_VERSION}; "
            "upgrade Ontoscope"
        )
    return stamp


def _stamp(store: Store) -> _Stamp:
    stamp_file = store.root / STAMP
    if not (stamp := read_stamp(store)):
        store.write(stamp_file, _Stamp(format_version=FORMAT_VERSION, created=datetime.now(UTC)).model_dump_json())
        return _stamp(store)
    if stamp.format_version < FORMAT_VERSION:
        # An older release must refuse the home from now on, or it would leave out the rows that it cannot read.
        store.write(stamp_file, _Stamp(format_version=FORMAT_VERSION, created=stamp.created).model_dump_json())
    return stamp
