import hashlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from resources.config.clock import MINUTE, Window
from resources.lake.incident_files import Entry

# A rule waits before it fires, so a fault begins before its alert.
LEAD = timedelta(minutes=5)
# The cause shows at the beginning. What comes later is mostly consequence, and people's response.
OPENING = timedelta(minutes=30)


class Member(BaseModel, frozen=True):
    """The firings of one alert on one component, or with no alert, the trouble that the detectors saw there."""

    alert: str
    component: str | None
    start: datetime
    last_start: datetime
    last_seen: datetime
    is_over: bool
    firings: int

    @property
    def name(self) -> str:
        return (self.alert or "signals") + (f" on {self.component}" if self.component else "")

    def matches(self, other: "Member") -> bool:
        """Late data may have moved the times of either."""
        return self.name == other.name and self.start <= other.last_seen and other.start <= self.last_seen


class Incident(Entry, frozen=True):
    end: datetime | None
    last_seen: datetime
    origin: Literal["alert", "detector"]
    components: list[str]
    alerts: int = 0
    alert_names: list[str] = []
    # The one service that alerted, if it is only one.
    symptom: str | None = None
    # Its environment, if that is one before production, such as staging.
    stage: str = ""
    # The stretch that an investigation looks at.
    since: datetime
    until: datetime
    # The ids of incidents that turned out to be this one.
    merged: list[str] = []
    # Empty if an earlier release found it, and its hours have been deleted since.
    members: list[Member] = []
    # For each of its ids, the member that the id was first given to, and which it follows when the incident splits.
    founders: dict[str, Member] = {}

    @property
    def ids(self) -> list[str]:
        return [self.id, *self.merged]

    @property
    def headline_alerts(self) -> list[str]:
        """The alert that opened it comes first, although others that arrived later may have begun earlier."""
        founder = self.founders.get(self.id)
        return sorted(self.alert_names, key=lambda name: not founder or name != founder.alert)

    @property
    def status_summary(self) -> str:
        """A person may close an incident that is not over."""
        going_on = [each for each in self.members if not each.is_over]
        if self.status == "open" or not going_on:
            return self.status
        return "closed, still firing" if any(each.alert for each in going_on) else "closed, still going on"

    def opening(self, now: datetime | None = None) -> Window:
        """As much of it as has happened. A sender's clock may run ahead of ours."""
        end = min(self.until, (now or datetime.now(UTC)).replace(microsecond=0))
        return Window(self.since if self.since <= end - MINUTE else end - LEAD, end)

    def has(self, member: Member | None) -> bool:
        return member is not None and any(map(member.matches, self.members))

    def with_ids(self, ids: Sequence[str], founders: dict[str, Member]) -> "Incident":
        own = {name: founder for name in ids if (founder := founders.get(name) or next(iter(self.members), None))}
        return self.model_copy(update={"id": ids[0], "merged": list(ids[1:]), "founders": own})


def incident_of(parts: Iterable[Member], stage: str) -> Incident:
    """Under the id that it would get if it were new. Its alerts come first, in order of their start."""
    members = _combined(parts)
    fired = sorted((each for each in members if each.alert), key=lambda each: each.start)
    members = [*fired, *(each for each in members if not each.alert)]
    start, last_seen = min(each.start for each in members), max(each.last_seen for each in members)
    is_over, owners = all(each.is_over for each in members), components_of(fired)
    if fired:
        first = fired[0].start
        since = max(min(start, first - LEAD), first - OPENING)
        until = min(last_seen, first + OPENING) if is_over else first + OPENING
        identity = f"{first} {[fired[0].alert, *owners[:1]]}"
    else:
        since, until, identity = start, min(last_seen, start + OPENING), f"{last_seen} {components_of(members)}"
    name = f"{start:%Y%m%d-%H%M}-{hashlib.sha256(identity.encode()).hexdigest()[:6]}"
    return Incident(
        id=name,
        start=start,
        end=last_seen if is_over else None,
        last_seen=last_seen,
        status="resolved" if is_over else "open",
        origin="alert" if fired else "detector",
        components=components_of(members),
        alerts=sum(each.firings for each in fired),
        alert_names=list(dict.fromkeys(each.alert for each in fired)),
        symptom=owners[0] if len(owners) == 1 else None,
        stage=stage,
        since=since,
        until=until,
        members=members,
        founders={name: members[0]},
    )


def components_of(members: Iterable[Member]) -> list[str]:
    return list(dict.fromkeys(each.component for each in members if each.component))


def _combined(parts: Iterable[Member]) -> list[Member]:
    by_name: dict[str, list[Member]] = {}
    for part in parts:
        by_name.setdefault(part.name, []).append(part)
    return [
        Member(
            alert=alike[0].alert,
            component=alike[0].component,
            start=min(each.start for each in alike),
            last_start=max(each.last_start for each in alike),
            last_seen=max(each.last_seen for each in alike),
            is_over=all(each.is_over for each in alike),
            firings=sum(each.firings for each in alike),
        )
        for alike in by_name.values()
    ]
