"""A tenant's incidents. One keeps its id when late data moves its start or end."""

import hashlib
from datetime import datetime
from typing import Literal

import polars as pl
from pydantic import BaseModel, TypeAdapter

from observability_assets.incidents.episodes import LONGEST_LULL, Episode, episodes
from observability_assets.signals import rollups, sweep
from resources.clock import MINUTE, Window, minute_start
from resources.errors import InputError
from resources.lake import Tenant

DATASET = "incidents"


class Incident(BaseModel, frozen=True):
    id: str
    start: datetime
    end: datetime | None
    last_seen: datetime
    status: Literal["open", "resolved"]
    origin: Literal["alert", "detector"] = "detector"
    components: list[str]
    alerts: int = 0

    @property
    def window(self) -> Window:
        return Window(self.start, self.last_seen)


INCIDENTS = TypeAdapter(list[Incident])


def refresh(tenant: Tenant) -> list[Incident]:
    """Bring the register up to date with every hour's signals."""
    with tenant.undated.locked():
        stored = tenant.undated.file(DATASET)
        known = INCIDENTS.validate_json(stored.read_bytes()) if stored else []
        newest = _newest_minute(tenant)
        incidents: list[Incident] = []
        for episode in episodes(tenant.files(sweep.DATASET, tenant.hours())):
            # It is over only once later data shows that it is.
            over = newest is None or newest - episode.end >= LONGEST_LULL
            incidents.append(
                Incident(
                    id=_id_for(episode, known, taken={incident.id for incident in incidents}),
                    start=episode.start,
                    end=episode.end if over else None,
                    last_seen=episode.end,
                    status="resolved" if over else "open",
                    components=episode.components,
                )
            )
        tenant.undated.publish_text(DATASET, INCIDENTS.dump_json(incidents).decode(), ".json", len(incidents))
    return incidents


def find(tenant: Tenant, incident_id: str) -> Incident:
    for incident in refresh(tenant):
        if incident.id == incident_id:
            return incident
    raise InputError(f"there is no incident {incident_id!r}; `ontoscope incidents --tenant {tenant.name}` lists them")


def _id_for(episode: Episode, known: list[Incident], taken: set[str]) -> str:
    overlapping = (old.id for old in known if old.window.overlaps(Window(episode.start, episode.end)))
    mark = hashlib.sha256(f"{episode.end} {episode.components}".encode()).hexdigest()[:4]
    return next((name for name in overlapping if name not in taken), f"{episode.start:%Y%m%d-%H%M}-{mark}")


def _newest_minute(tenant: Tenant) -> datetime | None:
    for hour in reversed(tenant.hours()):
        files = [path for rollup in rollups.ROLLUPS for path in tenant.files(rollup.name, [hour])]
        minutes = [pl.scan_parquet(path, glob=False).select(pl.max("minute")).collect().item() for path in files]
        if known := [minute for minute in minutes if minute is not None]:
            return minute_start(max(known)) + MINUTE
    return None
