"""Forgets the hours that are older than a tenant wants kept."""

from datetime import UTC, datetime, timedelta

from observability_assets.datasets.declaration import Action, Scope
from resources.config.clock import HOUR, floor, iso
from resources.lake import inbox
from resources.lake.tenant import Tenant

# A backup holds it too, while it lists the tenant's files.
LOCK = "retention"


def expire(tenant: Tenant) -> int:
    """Returns the number of hours deleted. Incidents, their investigations and the catalogue stay."""
    if tenant.settings.retention_days is None:
        return 0
    with tenant.undated.locked(LOCK):
        return _delete_before(tenant, floor(datetime.now(UTC) - timedelta(days=tenant.settings.retention_days), HOUR))


def _delete_before(tenant: Tenant, horizon: datetime) -> int:
    # First, so that a forgotten hour is never taken for a quiet one.
    with tenant.undated.editing() as manifest:
        kept = (watch for watch in manifest.watches if watch.end > horizon)
        manifest.watches = [watch.model_copy(update={"start": max(watch.start, horizon)}) for watch in kept]
    store, old = tenant.home.store, [hour for hour in tenant.hours() if hour < horizon]
    for partition in map(tenant.partition, old):
        for batch in inbox.waiting(tenant, partition.hour):
            store.delete(batch.path)
        with partition.locked():
            store.drop(partition.folder)
    for path, written in store.files(tenant.rejects_folder, "*.parquet").items():
        if written < horizon.timestamp():
            store.delete(path)
    if old:
        tenant.journal.note("hours deleted", f"before {iso(horizon)}", hours=len(old))
    return len(old)


ASSET = Action(
    "retention",
    "Deletes the hours older than `retention_days`.",
    group="lake",
    scope=Scope.TENANT,
    kinds=("python",),
    run=lambda tenant, place, may_poll: {"hours deleted": expire(tenant)},
)
