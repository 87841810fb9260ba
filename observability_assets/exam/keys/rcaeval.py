"""RCAEval's `<service>_<fault>/<n>/inject_time.txt`."""

import re
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter

from observability_assets.detection.signal import comparison_of
from observability_assets.exam.case import Case, Fault
from observability_assets.exam.keys.labels import reason_of
from observability_assets.ranking.window import Question
from resources.config.clock import MINUTE, Window
from resources.config.errors import InputError

# Every edition has at least this much data after the injection.
LENGTH = 5 * MINUTE


def read(file: Path) -> list[Case]:
    named = re.fullmatch(r"([^_]+)_([^_]+)(_\d+)?", file.parents[1].name)
    if not named:
        raise InputError(f"{file} is not in a folder <service>_<fault>/<n>, whose name is the answer")
    at = TypeAdapter(datetime).validate_python(file.read_bytes().strip())
    fault = Fault(component=named[1], reason=reason_of(named[2]), label=named[2], at=at)
    question = Question(comparison_of(Window(at, at + LENGTH)))
    return [Case(name=f"{named[0]}/{file.parent.name}", question=question, faults=[fault])]
