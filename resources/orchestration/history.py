"""Questions for Dagster's event log."""

from collections.abc import Sequence

import dagster as dg


def latest_materializations(
    instance: dg.DagsterInstance, asset: dg.AssetKey, keys: Sequence[str]
) -> dict[str, dg.EventLogRecord]:
    """The newest of each of those partitions that has one."""
    found: dict[str, dg.EventLogRecord] = {}
    while missing := [key for key in keys if key not in found]:
        wanted = dg.AssetRecordsFilter(asset, asset_partitions=missing)
        if not (records := instance.fetch_materializations(wanted, limit=len(missing)).records):
            break
        found |= {str(record.partition_key): record for record in reversed(records)}
    return found
