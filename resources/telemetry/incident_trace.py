"""An incident has one trace for its whole life. The audit of its opening says which."""

import uuid
from contextlib import suppress

from resources.config.errors import InputError
from resources.lake.home import Home
from resources.lake.tenant import Tenant
from resources.telemetry import audit, tracing

OPENED = "incident opened"


def note_opening(tenant: Tenant, incident_id: str, origin: str, heard: str = "") -> None:
    """`heard` is the traceparent of the webhook that brought it, if one did."""
    own = uuid.uuid5(uuid.NAMESPACE_URL, f"{tenant.name} {incident_id}").hex
    with tracing.span(tenant.home, "open incident", {"ontoscope.incident": incident_id}, heard, new_trace=own):
        audit.note(tenant, OPENED, incident_id, origin=origin, traceparent=tracing.traceparent())


def note_change(tenant: Tenant, incident_id: str, action: str, **detail: audit.Detail) -> None:
    with tracing.within(opening_of(tenant.home, tenant.name, incident_id)):
        audit.note(tenant, action, incident_id, **detail)


def opening_of(home: Home, tenant: str, incident_id: str) -> str:
    """As a traceparent. Empty if it was not recorded or cannot be read."""
    with suppress(InputError):
        for entry in audit.latest(home, 1, tenant=tenant, subject=incident_id, action=OPENED):
            return str(entry.detail["traceparent"])
    return ""
