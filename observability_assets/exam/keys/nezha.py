"""Nezha's `<day>-fault_list.json`."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from observability_assets.detection.signal import comparison_of
from observability_assets.exam.case import Case, Fault
from observability_assets.exam.keys.labels import reason_of
from observability_assets.identity.pods import service_of
from observability_assets.ranking.window import Question
from resources.config.clock import MINUTE, Window, iso, parse_time

# The set's traces and logs last about this long after each fault.
LENGTH = 3 * MINUTE


class _Injection(BaseModel):
    # In UTC. Its neighbour `inject_timestamp` is hours off for Train Ticket.
    inject_time: str
    inject_pod: str
    inject_type: str


def read(file: Path) -> list[Case]:
    by_hour = TypeAdapter(dict[str, list[_Injection]]).validate_json(file.read_bytes())
    return [_case(injection) for injections in by_hour.values() for injection in injections]


def _case(injection: _Injection) -> Case:
    at, label = parse_time(injection.inject_time), injection.inject_type
    fault = Fault(component=service_of(injection.inject_pod), reason=reason_of(label), label=label, at=at)
    return Case(name=iso(at), question=Question(comparison_of(Window(at, at + LENGTH))), faults=[fault])
