"""Decisions and changes of state. Nothing here is ever changed or deleted."""

import time
import uuid
from dataclasses import dataclass

import sqlalchemy as sa

from resources.lake.home import Home
from resources.lake.tenant import Tenant
from resources.state.connection import reading, writing
from resources.state.tables import audit
from resources.telemetry import tracing
from resources.telemetry.harmless import harmless

Detail = str | int | float | None


@dataclass(frozen=True)
class Entry:
    at: float
    tenant: str
    trace_id: str
    action: str
    subject: str
    detail: dict[str, Detail]


def note(tenant: Tenant, action: str, subject: str, **detail: Detail) -> None:
    """Outside any span, the entry is a trace by itself."""
    trace_id = tracing.trace_id() or uuid.uuid4().hex
    _insert(tenant.home, Entry(time.time(), tenant.name, trace_id, action, subject, detail))


def latest(home: Home, limit: int | None, **equal: str) -> list[Entry]:
    """The newest entries with these values, oldest first."""
    query = sa.select(*(column for column in audit.c if column.name != "id")).filter_by(**equal)
    with reading(home) as state:
        return [Entry(**row) for row in state.execute(query.order_by(audit.c.id.desc()).limit(limit)).mappings()][::-1]


@harmless("the audit")
def _insert(home: Home, entry: Entry) -> None:
    with writing(home) as state:
        state.execute(sa.insert(audit).values(vars(entry)))
