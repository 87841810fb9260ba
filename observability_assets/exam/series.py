"""The anomalies' exam: the Numenta Anomaly Benchmark's standard score, on windows that are known to be anomalous."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from observability_assets.detection.anomalies import anomalies_in
from resources.config.clock import Window, parse_time
from resources.config.errors import InputError
from resources.lake.partition import EXAMS
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant
from resources.sources.csv_file import first_cells, read_records

DATASET = "series_exam_result"
WINDOWS, STORED_WINDOWS = "series_exam_windows", "windows"
# Beside a missed window, which costs 1.
FALSE_ALARM = 0.11


class Label(BaseModel, frozen=True):
    component: str
    # Alarms before this are not scored, as the detectors are still learning.
    scored_from: datetime
    # None for a component that has no anomaly.
    window: Window | None


class ComponentResult(BaseModel, frozen=True):
    component: str
    windows: int
    found: int
    false_alarms: int
    points: float


class Result(BaseModel, frozen=True):
    # Silence gets 0, and an alarm at the start of each window 100. None if there are no windows.
    score: float | None
    components: list[ComponentResult]

    def table(self) -> list[dict[str, str]]:
        return [
            {
                "component": each.component,
                "found": f"{each.found} of {each.windows}",
                "false alarms": str(each.false_alarms),
            }
            for each in self.components
        ]


_LABELS = TypeAdapter(list[Label])


def is_key(path: Path) -> bool:
    return path.is_file() and "scored_from" in first_cells(path, "utf-8")


def set_key(tenant: Tenant, path: Path) -> None:
    key = read_records(path, ["component", "scored_from"], ["start", "end"], _label)
    if not any(tenant.hours(each.window) for each in key):
        raise InputError(f"{tenant.name} has no data for any window in {path}; ingest it first, or check --tenant")
    tenant.partition(EXAMS).publish_text(STORED_WINDOWS, _LABELS.dump_json(key).decode(), ".json", len(key))


def _label(row: Mapping[str, str]) -> Label:
    window = Window(parse_time(row["start"]), parse_time(row["end"])) if row["start"] or row["end"] else None
    return Label(component=row["component"], scored_from=parse_time(row["scored_from"]), window=window)


def run_exam(reader: Reader) -> Result:
    if not (path := reader.file(STORED_WINDOWS, EXAMS)):
        raise InputError(f"{reader.name} has no labelled windows; set them with `ontoscope exam --cases`")
    key, found, results = _LABELS.validate_json(path.read_bytes()), anomalies_in(reader, None), []
    for component, since in {each.component: each.scored_from for each in key}.items():
        alarms = [each.detected_at for each in found if each.component == component and each.detected_at >= since]
        results.append(
            scored(component, [each.window for each in key if each.component == component and each.window], alarms)
        )
    windows = sum(each.windows for each in results)
    score = round(50 * (sum(each.points for each in results) + windows) / windows, 1) if windows else None
    return Result(score=score, components=results)


def scored(component: str, windows: Sequence[Window], alarms: Sequence[datetime]) -> ComponentResult:
    """A window's first alarm earns more the earlier it is. A false alarm costs less just after a window."""
    firsts = {each: min((at for at in alarms if each.start <= at <= each.end), default=None) for each in windows}
    points = sum(_worth((at - each.end) / each.length) / _worth(-1) if at else -1 for each, at in firsts.items())
    false = [at for at in alarms if not any(each.start <= at <= each.end for each in windows)]
    for at in false:
        last = max((each for each in windows if each.end < at), key=lambda each: each.end, default=None)
        points += FALSE_ALARM * (_worth((at - last.end) / last.length) if last else -1)
    found = sum(at is not None for at in firsts.values())
    return ComponentResult(
        component=component, windows=len(windows), found=found, false_alarms=len(false), points=points
    )


def _worth(lengths_after_end: float) -> float:
    return -math.tanh(2.5 * lengths_after_end)


def last_result(reader: Reader) -> Result:
    path = reader.file(DATASET, EXAMS)
    assert path
    return Result.model_validate_json(path.read_bytes())
