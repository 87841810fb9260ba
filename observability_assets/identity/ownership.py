"""Which team owns a component, and when."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise

from observability_assets.identity.directory import Directory, Listing


@dataclass(frozen=True)
class Ownership:
    team: str
    valid_from: datetime | None
    valid_until: datetime | None


def team_of(directory: Directory, name: str, at: datetime) -> str | None:
    entity = directory.listed(name, at)
    return team_at((row for row in directory.listings if directory.entity_of(row) == entity), at)


def team_at(listings: Iterable[Listing], at: datetime) -> str | None:
    """Of one component's rows that hold at that time, the last decides."""
    # A row that is ingested again with a `valid_until` replaces itself.
    latest: dict[object, Listing] = {}
    for row in reversed(list(listings)):
        latest.setdefault((row.team, row.valid_from), row)
    return next((row.team for row in latest.values() if row.team and row.holds_at(at)), None)


def ownerships(listings: list[Listing]) -> list[Ownership]:
    """One component's owners in order of time. They never overlap."""
    changes = sorted({time for row in listings if row.team for time in (row.valid_from, row.valid_until) if time})
    periods: list[Ownership] = []
    for start, end in pairwise([None, *changes, None]):
        team = team_at(listings, start or datetime.min.replace(tzinfo=UTC))
        if periods and (periods[-1].team, periods[-1].valid_until) == (team, start):
            periods[-1] = replace(periods[-1], valid_until=end)
        elif team:
            periods.append(Ownership(team, start, end))
    return periods
