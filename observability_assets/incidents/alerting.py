"""The short way from a received alert to its incident, which waits for no harvest."""

from observability_assets.incidents import register
from observability_assets.lake import compaction, deliveries
from resources.lake import inbox
from resources.lake.tenant import Tenant


def register_received_alerts(tenant: Tenant, heard: str = "") -> None:
    for hour in {batch.hour for batch in inbox.waiting(tenant, table="alerts")}:
        deliveries.collect(tenant, tenant.partition(hour), "alerts")
    # A run may have collected them first.
    for partition in map(tenant.partition, {*inbox.due(tenant), *tenant.hours()[-2:]}):
        compaction.keep_up("alerts", tenant, partition)
    register.refresh(tenant, heard)
