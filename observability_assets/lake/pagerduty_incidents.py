"""PagerDuty's incidents, which are called pages here to tell them from ours. Each lands as an alert."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel, TypeAdapter

from observability_assets.lake.deliveries import Receipt, deliver
from resources.lake.reader import Reader
from resources.lake.scrubbing import scrub
from resources.lake.tenant import Tenant
from resources.on_call.pagerduty import Event
from resources.sources.reading import Reading, ReadOptions
from resources.sources.records import Row, chunk_of

DATASET = "pagerduty_incidents"
ORIGIN = "pagerduty-webhook"
# Since its last event. PagerDuty gives up on a delivery after two days.
KEPT = timedelta(days=30)


class Page(BaseModel, frozen=True):
    """An alert is known by its labels, so these stay as first heard, although PagerDuty lets people edit them."""

    title: str
    component: str | None
    urgency: str | None
    # When it was triggered or reopened, and when it was resolved.
    starts: list[datetime] = []
    ends: list[datetime] = []


_PAGES = TypeAdapter(dict[str, Page])


def stored(reader: Reader) -> dict[str, Page]:
    """By PagerDuty's id."""
    path = reader.file(DATASET)
    return _PAGES.validate_json(path.read_bytes()) if path else {}


def receive(tenant: Tenant, event: Event) -> Receipt:
    """Only events' own times count, so neither their order nor a repeat changes the result."""
    now, name = datetime.now(UTC), event.data.id
    with tenant.undated.locked(DATASET):
        known = stored(tenant)
        page = _after(event, known.get(name) or _new(tenant, event))
        kept = {key: each for key, each in known.items() if max(each.starts + each.ends) > now - KEPT} | {name: page}
        # First, so that no rows can land that say less than earlier ones. After a crash, the event comes again.
        tenant.undated.publish_text(DATASET, _PAGES.dump_json(kept).decode(), ".json", len(kept))
        rows = chunk_of({**row, "received_at": now.isoformat()} for row in _rows(name, page))
        reading = Reading(Path(ORIGIN), "alerts", rows, content=uuid4().hex, label=ORIGIN)
        return deliver(tenant, ORIGIN, reading, ReadOptions(settings=tenant.settings))


def _new(tenant: Tenant, event: Event) -> Page:
    assert tenant.settings.pagerduty
    service, components = event.data.service, tenant.settings.pagerduty.services
    component = components.get(service.id, components.get(service.summary, service.summary)).strip()
    title = " ".join(scrub(event.data.title).split()) or "unnamed"
    return Page(title=title, component=component or None, urgency=event.data.urgency)


def _after(event: Event, page: Page) -> Page:
    starts, ends = {*page.starts, event.data.created_at.astimezone(UTC)}, set(page.ends)
    moment = max(event.occurred_at, event.data.created_at).astimezone(UTC)
    if event.event_type == "incident.reopened":
        starts.add(moment)
    elif event.event_type == "incident.resolved":
        ends.add(moment)
    return page.model_copy(update={"starts": sorted(starts), "ends": sorted(ends)})


def _rows(name: str, page: Page) -> Iterator[Row]:
    """With an end and no status, a row is a whole firing."""
    labels = {"alertname": page.title, "pagerduty_incident": name}
    labels |= {"service": page.component} if page.component else {}
    for line, start in enumerate(page.starts, 1):
        end = next((each for each in page.ends if each >= start), None)
        yield {
            "line": line,
            "time": start.isoformat(),
            "end_time": end and end.isoformat(),
            "name": page.title,
            "severity": page.urgency,
            "labels": json.dumps(labels, sort_keys=True, ensure_ascii=False),
        }
