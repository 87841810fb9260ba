"""Rows that arrived live wait here until their hour collects them, so that a sender never waits for a build."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from resources.lake.home import HOUR_FOLDER
from resources.lake.tenant import Tenant


@dataclass(frozen=True)
class InboxBatch:
    """One delivery's typed rows for one table and hour."""

    hour: datetime
    table: str
    # The receiver or poller that brought it, and the hash of what was delivered.
    origin: str
    source: str
    path: Path


def put(tenant: Tenant, batch: InboxBatch, number: int) -> None:
    """Move the parcel's file in. `number` tells apart the parcels of one delivery."""
    name = f"{batch.hour:{HOUR_FOLDER}}.{batch.table}.{batch.origin}.{batch.source}.{number}.parquet"
    tenant.home.store.put(batch.path, _folder(tenant) / name)


def waiting(tenant: Tenant, hour: datetime | None = None, table: str = "*") -> list[InboxBatch]:
    """In the order that they came, which keeps a segment near time order. On a cluster they are not fetched."""
    pattern = f"{hour.strftime(HOUR_FOLDER) if hour else '*'}.{table}.*.parquet"
    put_at = tenant.home.store.files(_folder(tenant), pattern)
    paths = sorted(put_at, key=put_at.__getitem__)
    return [InboxBatch(_hour_of(path), *path.name.split(".")[1:4], path=path) for path in paths]  # type: ignore[misc,arg-type]


def _folder(tenant: Tenant) -> Path:
    return tenant.home.tenant_folder(tenant.name) / "inbox"


def _hour_of(path: Path) -> datetime:
    return datetime.strptime(path.name.split(".")[0], HOUR_FOLDER).replace(tzinfo=UTC)
