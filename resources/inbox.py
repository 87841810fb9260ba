"""Rows that arrived live wait here until their hour collects them, so that a sender never waits for a build."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from resources.files import promote
from resources.home import HOUR_FOLDER
from resources.lake import Tenant


@dataclass(frozen=True)
class Parcel:
    """One delivery's typed rows for one table and hour."""

    hour: datetime
    table: str
    # The receiver or poller that brought it, and the hash of what was delivered.
    origin: str
    source: str
    path: Path


def put(tenant: Tenant, parcel: Parcel, number: int) -> None:
    """Move the parcel's file in. `number` tells apart the parcels of one delivery."""
    name = f"{parcel.hour:{HOUR_FOLDER}}.{parcel.table}.{parcel.origin}.{parcel.source}.{number}.parquet"
    promote(parcel.path, _folder(tenant) / name)


def waiting(tenant: Tenant, hour: datetime | None = None, table: str = "*") -> list[Parcel]:
    paths = sorted(_folder(tenant).glob(f"{hour.strftime(HOUR_FOLDER) if hour else '*'}.{table}.*.parquet"))
    return [Parcel(_hour_of(path), *path.name.split(".")[1:4], path=path) for path in paths]  # type: ignore[misc,arg-type]


def mark_due(tenant: Tenant, hours: Sequence[datetime]) -> None:
    """These hours need building again."""
    _folder(tenant).mkdir(parents=True, exist_ok=True)
    for hour in hours:
        _mark(tenant, hour).touch()


def clear_due(tenant: Tenant, hour: datetime) -> None:
    _mark(tenant, hour).unlink(missing_ok=True)


def due(tenant: Tenant) -> list[datetime]:
    return sorted(map(_hour_of, _folder(tenant).glob("*.due")))


def _folder(tenant: Tenant) -> Path:
    return tenant.home.tenant_folder(tenant.name) / "inbox"


def _mark(tenant: Tenant, hour: datetime) -> Path:
    return _folder(tenant) / f"{hour:{HOUR_FOLDER}}.due"


def _hour_of(path: Path) -> datetime:
    return datetime.strptime(path.name.split(".")[0], HOUR_FOLDER).replace(tzinfo=UTC)
