"""Times and windows. Everything here is in UTC."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from resources.config.errors import InputError

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
LATEST = datetime(2200, 1, 1, tzinfo=UTC)


def parse_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{text!r} is not an ISO 8601 time; write it like 2024-05-17T09:30:00Z") from None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not EARLIEST <= moment < LATEST:
        raise InputError(f"{text!r} is not between the years {EARLIEST.year} and {LATEST.year}")
    return moment.astimezone(UTC)


def parse_time_or_now(text: str) -> datetime:
    """For a time that a person asks about. In data, "now" would mean something else at each reading."""
    return datetime.now(UTC).replace(microsecond=0) if text.strip().casefold() == "now" else parse_time(text)


def zone_named(name: str | None) -> ZoneInfo | None:
    if name is not None and name not in available_timezones():
        raise InputError(f"there is no time zone {name!r}; use a name such as UTC or Asia/Shanghai")
    return ZoneInfo(name) if name else None


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def floor(moment: datetime, step: timedelta) -> datetime:
    return moment - (moment - EPOCH) % step


def ceil(moment: datetime, step: timedelta) -> datetime:
    return moment + (EPOCH - moment) % step


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def minute_number(moment: datetime) -> int:
    return (moment - EPOCH) // MINUTE


def minute_start(number: int) -> datetime:
    return EPOCH + number * MINUTE


@dataclass(frozen=True)
class Window:
    """From `start`, up to but not including `end`."""

    start: datetime
    end: datetime

    def __post_init__(self) -> None:
        if self.end <= self.start:
            raise InputError(f"the end ({iso(self.end)}) must come after the start ({iso(self.start)})")

    def __str__(self) -> str:
        return f"{iso(self.start)} to {iso(self.end)}"

    @property
    def length(self) -> timedelta:
        return self.end - self.start

    def overlaps(self, other: "Window") -> bool:
        return self.start < other.end and other.start < self.end

    def hours(self) -> list[datetime]:
        first = floor(self.start, HOUR)
        return [first + n * HOUR for n in range((ceil(self.end, HOUR) - first) // HOUR)]

    def hour_before(self) -> "Window":
        return Window(self.start - HOUR, self.start)
