"""OpenRCA's `query.csv`, which asks, and `record.csv` beside it, which lists every fault."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path

from observability_assets.detection.signal import comparison_of
from observability_assets.exam.case import Case, Fault
from observability_assets.exam.keys.labels import reason_of
from observability_assets.ranking.window import Question
from resources.config.clock import Window
from resources.config.errors import InputError
from resources.sources.csv_file import read_records

ZONE = timezone(timedelta(hours=8))
_POINT = re.compile(r"The (only|\d+-th) .*?(component is|reason is|\) of) (.+)")


def read(file: Path) -> list[Case]:
    record = read_records(file.with_name("record.csv"), ["component", "reason", "datetime"], [], _fault)
    return read_records(file, ["instruction", "scoring_points"], [], lambda row: _case(row, record))


def scoring_points(text: str) -> list[Fault]:
    elements: dict[str, dict[str, str]] = defaultdict(dict)
    for fault, element, value in _POINT.findall(text):
        elements[fault][element] = value.strip()
    return [
        Fault(component=each.get("component is"), label=each.get("reason is"), at=local_time(each.get(") of", "")))
        for each in elements.values()
    ]


def local_time(text: str) -> datetime | None:
    try:
        return datetime.strptime(text, "%Y-%m-%d %H:%M:%S").replace(tzinfo=ZONE)
    except ValueError:
        return None


def _fault(row: Mapping[str, str]) -> Fault:
    if not (at := local_time(row["datetime"])):
        raise InputError(f"{row['datetime']!r} is not a time like 2021-03-04 14:57:00")
    return Fault(component=row["component"], reason=reason_of(row["reason"]), label=row["reason"], at=at)


def _case(row: Mapping[str, str], record: Sequence[Fault]) -> Case:
    window, asked = _window(row["instruction"]), scoring_points(row["scoring_points"])
    if not asked:
        raise InputError("the scoring points name no component, reason or time")
    faults = [fault for fault in record if fault.at and window.start <= fault.at < window.end]
    return Case(name=f"row {row['line']}", question=Question(comparison_of(window)), faults=faults, asked=asked)


def _window(instruction: str) -> Window:
    day, times = re.search(r"[A-Z][a-z]+ \d+, \d{4}", instruction), re.findall(r"\d\d?:\d\d", instruction)
    try:
        start, end = (datetime.strptime(f"{day and day[0]} {t}", "%B %d, %Y %H:%M").replace(tzinfo=ZONE) for t in times)
    except ValueError:
        raise InputError("the instruction does not give one date, a start and an end") from None
    return Window(start, end if end > start else end + timedelta(days=1))
