"""How a period's incidents went: how good and how fast the answers were, and what keeps coming back."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from statistics import median

from pydantic import BaseModel

from observability_assets.feedback.listing import Listed, listed
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from resources.lake.incident_files import outcomes
from resources.lake.reader import Reader

ROWS = 10
# An incident that was first answered later than this was loaded as history, and nobody was waiting.
LIVE = timedelta(hours=6)


class NoisyAlert(BaseModel, frozen=True):
    name: str
    firings: int
    incidents: int
    # Of those incidents.
    without_a_cause: int


class RecurringCause(BaseModel, frozen=True):
    name: str
    incidents: int
    concluded: int
    last: datetime


class Tally(BaseModel, frozen=True):
    incidents: int
    # Those on which a person has concluded, and of these, where the card named that cause, another or none.
    concluded: int
    confirmed: int
    overruled: int
    unnamed: int
    answered_live: int
    # From the first alert, or else the first signal, to the first answer.
    median_seconds: float | None
    longest_seconds: float | None
    noisiest_alerts: list[NoisyAlert]
    recurring_causes: list[RecurringCause]


def tally(reader: Reader, since: datetime) -> Tally:
    incidents = [each for each in register.stored(reader) if each.start >= since]
    rows, waits = listed(reader, incidents), _waits(reader, incidents)
    said = [each.conclusion for each in rows if each.conclusion]
    return Tally(
        incidents=len(rows),
        concluded=len(said),
        confirmed=sum(each.component == each.proposed for each in said),
        overruled=sum(each.proposed not in (None, each.component) for each in said),
        unnamed=sum(each.proposed is None for each in said),
        answered_live=len(waits),
        median_seconds=median(waits) if waits else None,
        longest_seconds=max(waits, default=None),
        noisiest_alerts=_noisiest(incidents, rows),
        recurring_causes=_recurring(rows),
    )


def _waits(reader: Reader, incidents: Iterable[Incident]) -> list[float]:
    answered, waits = {name: each.first_answered for name, each in outcomes(reader).items()}, []
    for incident in incidents:
        began = min((each.start for each in incident.members if each.alert), default=incident.start)
        if (first := min(filter(None, map(answered.get, incident.ids)), default=None)) and first - began < LIVE:
            waits.append(max((first - began).total_seconds(), 0))
    return waits


def _noisiest(incidents: Sequence[Incident], rows: Sequence[Listed]) -> list[NoisyAlert]:
    firings = Counter[str]()
    for member in (each for incident in incidents for each in incident.members if each.alert):
        firings[member.alert] += member.firings
    return [
        NoisyAlert(
            name=name,
            firings=count,
            incidents=sum(name in each.alert_names for each in rows),
            without_a_cause=sum(name in each.alert_names and not each.likeliest_cause for each in rows),
        )
        for name, count in firings.most_common(ROWS)
    ]


def _recurring(rows: Iterable[Listed]) -> list[RecurringCause]:
    by_cause = defaultdict(list)
    for row in rows:
        by_cause[row.likeliest_cause].append(row)
    found = [
        RecurringCause(
            name=name,
            incidents=len(alike),
            concluded=sum(bool(each.conclusion) for each in alike),
            last=max(each.start for each in alike),
        )
        for name, alike in by_cause.items()
        if name and len(alike) > 1
    ]
    return sorted(found, key=lambda each: (-each.incidents, each.name))[:ROWS]
