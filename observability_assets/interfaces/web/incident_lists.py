"""The lists of incidents, and the review of a period's."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import compress
from typing import Literal

from pydantic import BaseModel, Field

from observability_assets.feedback.listing import Listed, listed
from observability_assets.feedback.tally import tally
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.interfaces.web.fields import checked
from observability_assets.interfaces.web.site import Page, Visit
from resources.lake.tenant import Tenant

A_PAGE = 100
REFRESH_SECONDS = 30
NEWEST_OF_A_TENANT = 5


class Filter(BaseModel):
    q: str = ""
    status: Literal["", "open", "resolved"] = ""
    show: Literal["", "unacknowledged", "unconcluded", "concluded"] = ""
    start: date | None = None
    end: date | None = None
    page: int = Field(default=1, ge=1)

    def covers(self, incident: Incident) -> bool:
        is_within = (self.start or date.min) <= incident.start.date() <= (self.end or date.max)
        return is_within and self.status in ("", incident.status)

    def keeps(self, row: Listed) -> bool:
        names = (row.id, row.likeliest_cause, row.assignee, row.acknowledged_by, *row.components, *row.alert_names)
        text = " ".join(filter(None, names)).casefold()
        shown = {
            "unacknowledged": not row.acknowledged_by,
            "unconcluded": not row.conclusion,
            "concluded": bool(row.conclusion),
        }
        return shown.get(self.show, True) and all(word in text for word in self.q.casefold().split())


class Period(BaseModel):
    days: int = Field(default=30, ge=1, le=36_500)


def overview(tenants: Sequence[Tenant]) -> Page:
    rows = []
    for tenant in tenants:
        found = newest_first(tenant)
        counts = {status: sum(each.status == status for each in found) for status in ("open", "resolved")}
        rows.append({"name": tenant.name, **counts, "incidents": listed(tenant, found[:NEWEST_OF_A_TENANT])})
    rows.sort(key=lambda row: not row["open"])
    return Page("tenants.html", {"tenants": rows}, refresh_seconds=REFRESH_SECONDS)


def incidents(visit: Visit) -> Page:
    wanted = checked(Filter, {name: value for name, value in visit.asked.items() if value})
    found, last = list(filter(wanted.covers, newest_first(visit.tenant))), wanted.page * A_PAGE
    # A row can cost a file to read, so only a search makes rows beyond its page.
    if wanted.q or wanted.show:
        found = list(compress(found, map(wanted.keeps, listed(visit.tenant, found))))
    counts = {"total": len(found), "first": last - A_PAGE + 1, "more": len(found) > last}
    asked = wanted.model_dump(mode="json", exclude_defaults=True, exclude={"page"})
    shown = {
        "incidents": listed(visit.tenant, found[last - A_PAGE : last]),
        "status": wanted.status,
        "page": wanted.page,
    }
    return Page("incidents.html", {**shown, **counts, "filter": asked})


def review(visit: Visit) -> Page:
    days = checked(Period, visit.asked).days
    return Page("review.html", {"days": days, "review": tally(visit.tenant, datetime.now(UTC) - timedelta(days=days))})


def newest_first(tenant: Tenant) -> list[Incident]:
    return sorted(register.stored(tenant), key=lambda each: (each.status == "open", each.start), reverse=True)
