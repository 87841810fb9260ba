"""A piece of knowledge, and the units in which it is indexed."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from observability_assets.knowledge.runbook import Runbook

SourceType = Literal["runbook", "postmortem", "ticket", "incident"]
Status = Literal["verified", "unverified", "disproved", "retired"]
SEVEN_FIELDS = ("service", "alert_rule", "severity", "environment", "start", "category", "mitigation_status")


class Fields(BaseModel, frozen=True):
    """With no value for a field, a document is general."""

    source_type: SourceType = "runbook"
    service: list[str] = []
    alert_rule: list[str] = []
    severity: list[str] = []
    environment: list[str] = []
    start: datetime | None = None
    end: datetime | None = None
    category: list[str] = []
    mitigation_status: Status | None = None
    period: list[str] = []
    region: list[str] = []
    # Where it applies, and how many calls or placements away it still does.
    location: str | None = None
    radius: int | None = None
    known_at: datetime | None = None
    valid_until: datetime | None = None


class Document(Fields, frozen=True):
    source_id: str
    # The path that was added.
    origin: str
    # If another added path has a different document of this `source_id`, the end of its folder that tells them apart.
    folder: str = ""
    commit: str | None
    title: str
    # What it says to do, and not to do.
    fix: list[str] = []
    avoid: list[str] = []
    runbook: Runbook | None = None

    @property
    def name(self) -> str:
        return f"{self.folder}/{self.source_id}" if self.folder else self.source_id


def folded(values: Iterable[str]) -> list[str]:
    """A field's values as they are compared. PostgreSQL's text cannot hold a NUL."""
    return [each.casefold().replace("\0", "") for each in values]


@dataclass(frozen=True)
class Unit:
    first_line: int
    last_line: int
    # The headings above it.
    path: str
    text: str
