"""How long a server asks to be left alone."""

import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime

_NUMBER = r"[0-9]+(\.[0-9]+)?"


def retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds, from `retry-after-ms` or `Retry-After`. None if neither can be read."""
    values = {name.lower(): value.strip() for name, value in headers.items()}
    if re.fullmatch(_NUMBER, milliseconds := values.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if re.fullmatch(_NUMBER, asked := values.get("retry-after", "")):
        return float(asked)
    if (until := _timestamp(asked)) is None:
        return None
    # By the server's own clock, which may differ from ours.
    return max(0, until - (_timestamp(values.get("date", "")) or time.time()))


def _timestamp(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
