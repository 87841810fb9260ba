"""Lands a case in a home of its own, and asks for its cause."""

import hashlib
import shutil
import tempfile
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question, rank_window
from resources.config.clock import Window
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from tests.production.cases import affected_requests, draw_case
from tests.production.files import write_files
from tests.production.scenario import Expected
from tests.telemetry import at, land_file, prepare_for_ranking

TENANT = "estate"
NOT_GENERATOR = ("marking.py",)


@dataclass(frozen=True)
class Landed:
    generator: str
    start: datetime
    end: datetime
    expected: Expected
    description: str


LANDED = TypeAdapter(Landed)


def land_case(folder, seed, fault, traffic):
    """Reuses the folder if this generator filled it."""
    key = folder / "case.json"
    if key.exists() and (landed := LANDED.validate_json(key.read_text())).generator == _generator():
        return landed
    shutil.rmtree(folder / "home", ignore_errors=True)
    case = draw_case(seed, fault, traffic)
    origin = at(case.first_minute)
    with open_lake(open_home(folder / "home")) as lake, tempfile.TemporaryDirectory() as files:
        for format_name, path in write_files(case, Path(files), origin):
            if rejected := land_file(lake.tenant_to_fill(TENANT), format_name, path).rejected:
                raise RuntimeError(f"{rejected} rows of {path.name} were rejected in {folder}")
    start, end = (origin + timedelta(seconds=seconds) for seconds in (case.start, case.end))
    landed = Landed(_generator(), start, end, case.traffic.scenario.expected, _describe(case))
    key.write_bytes(LANDED.dump_json(landed, indent=2))
    return landed


def answer_for(folder, landed):
    with open_lake(open_home(folder / "home")) as lake:
        tenant = lake.tenant(TENANT)
        prepare_for_ranking(tenant)
        return rank_window(tenant, Question(comparison_of(Window(landed.start, landed.end))))


@cache
def _generator():
    sources = (path for path in sorted(Path(__file__).parent.rglob("*.py")) if path.name not in NOT_GENERATOR)
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _describe(case):
    traffic = case.traffic
    habits = [name for name, value in vars(traffic.habits).items() if value is True]
    effects = [
        f"{each.site.name.lower()} of {each.target or 'all'} {each.when or ''} {each.share:.0%} "
        + (
            f"fail with {each.failure.exception or each.failure.message}"
            if each.failure
            else f"+{each.delay_ms:.0f} ms"
        )
        for each in traffic.scenario.effects
    ]
    counts = f"{len(traffic.spans):,} spans, {affected_requests(traffic)} requests affected"
    return "; ".join(
        [counts, *effects, ", ".join(habits), f"entry only: {', '.join(sorted(traffic.habits.entry_only))}"]
    )
