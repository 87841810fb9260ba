"""What a piece of work may tell Ontoscope's own audit, log and traces. It gives no way to a tenant's data."""

from contextlib import AbstractContextManager

from opentelemetry.trace import Span

from resources.lake.tenant import Tenant
from resources.telemetry import audit, counting, incident_trace, log, tracing


class Journal:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant

    def note(self, action: str, subject: str, **detail: audit.Detail) -> None:
        audit.note(self._tenant, action, subject, **detail)

    def latest(self, action: str, limit: int) -> list[audit.Entry]:
        return audit.latest(self._tenant.home, limit, tenant=self._tenant.name, action=action)

    def incident_opened(self, incident_id: str, origin: str, heard: str) -> None:
        incident_trace.note_opening(self._tenant, incident_id, origin, heard)

    def incident_changed(self, incident_id: str, action: str, **detail: audit.Detail) -> None:
        incident_trace.note_change(self._tenant, incident_id, action, **detail)

    def failure(self, event: str, error: Exception) -> None:
        log.failure(self._tenant.home, event, error)

    def count(self, metric: counting.Metric, amount: float = 1, **labels: str) -> None:
        counting.add(self._tenant.home, metric, amount, **labels)

    def span(self, name: str, attributes: tracing.Attributes) -> AbstractContextManager[Span]:
        return tracing.span(self._tenant.home, name, {"ontoscope.tenant": self._tenant.name, **attributes})
