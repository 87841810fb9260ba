from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Plan:
    """The assets to build in each hour of one tenant."""

    by_hour: dict[datetime, set[str]] = field(default_factory=dict)

    def add(self, hour: datetime, asset: str) -> None:
        self.by_hour.setdefault(hour, set()).add(asset)

    @property
    def hours(self) -> list[datetime]:
        return sorted(self.by_hour)

    def assets(self, hours: list[datetime]) -> list[str]:
        return sorted({asset for hour in hours for asset in self.by_hour.get(hour, ())})
