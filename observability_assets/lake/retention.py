"""Forgets the hours that are older than a tenant wants kept."""

import shutil
from datetime import UTC, datetime, timedelta

from resources import inbox
from resources.clock import HOUR, floor, iso
from resources.lake import Tenant, scratch_folder
from resources.self_telemetry import audit


def expire(tenant: Tenant) -> int:
    """Returns the number of hours deleted. Incidents, their investigations and the catalogue stay."""
    if tenant.settings.retention_days is None:
        return 0
    horizon = floor(datetime.now(UTC) - timedelta(days=tenant.settings.retention_days), HOUR)
    # First, so that a forgotten hour is never taken for a quiet one.
    with tenant.undated.editing() as manifest:
        kept = (watch for watch in manifest.watches if watch.end > horizon)
        manifest.watches = [watch.model_copy(update={"start": max(watch.start, horizon)}) for watch in kept]
    old = [hour for hour in tenant.hours() if hour < horizon]
    for partition in map(tenant.partition, old):
        for parcel in inbox.waiting(tenant, partition.hour):
            parcel.path.unlink(missing_ok=True)
        inbox.clear_due(tenant, partition.hour)
        with scratch_folder(tenant.home) as bin_folder, partition.locked():
            shutil.move(partition.folder, bin_folder)
    for path in tenant.rejects_folder.glob("*.parquet"):
        if path.stat().st_mtime < horizon.timestamp():
            path.unlink()
    if old:
        audit.note(tenant, "hours deleted", f"before {iso(horizon)}", hours=len(old))
    return len(old)
