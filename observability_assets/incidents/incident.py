from datetime import UTC, datetime, timedelta
from typing import Literal

from resources.config.clock import MINUTE, Window
from resources.lake.incident_files import Entry

# A rule waits before it fires, so a fault begins before its alert.
LEAD = timedelta(minutes=5)
# The cause shows at the beginning. What comes later is mostly consequence, and people's response.
OPENING = timedelta(minutes=30)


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

    def opening(self, now: datetime | None = None) -> Window:
        """As much of it as has happened. A sender's clock may run ahead of ours."""
        end = min(self.until, (now or datetime.now(UTC)).replace(microsecond=0))
        return Window(self.since if self.since <= end - MINUTE else end - LEAD, end)
