"""Counts the incidents in a simulated week that is healthy but for a three-hour fault and a twelve-hour leak."""

import argparse
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from observability_assets import on_demand
from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question, rank_window
from resources.config.clock import MINUTE, Window
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from tests import building
from tests.systems.cases import land_tables
from tests.systems.week import DAY, Planted, service_name, week_of

MONDAY = datetime(2024, 5, 6, tzinfo=UTC)


def at(minute):
    return MONDAY + minute * MINUTE


def report(tenant, planted):
    failing, leaking = service_name(0), service_name(1)
    periods = {
        failing: Window(at(planted.failing - 5), at(planted.failing + planted.failing_minutes)),
        leaking: Window(at(planted.leak), at(planted.leak + planted.leak_minutes)),
    }
    for each in building.incidents(tenant):
        period = periods.get(each.components[0])
        kind = "planted" if period and period.start <= each.start < period.end else "FALSE"
        print(f"{kind:8} {each.start:%a %H:%M} to {each.last_seen:%a %H:%M}  {', '.join(each.components)}")
    print(f"The fault ends at {periods[failing].end:%a %H:%M}, and the leak at {periods[leaking].end:%a %H:%M}.")
    starts = range(planted.failing, planted.failing + planted.failing_minutes, 20)
    questions = [Question(comparison_of(Window(at(start), at(start + 10)))) for start in starts]
    on_demand.evidence_for(tenant, questions)
    right = sum(rank_window(tenant, each).likeliest == failing for each in questions)
    print(f"The failing service is first in {right} of {len(questions)} windows.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pods", type=int, default=1000)
    parser.add_argument("--days", type=int, default=7, choices=range(2, 15))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the home here")
    options, began = parser.parse_args(), time.monotonic()
    planted = Planted(failing=(options.days - 2) * DAY + 13 * 60 + 17, leak=(options.days - 1) * DAY + 5 * 60)
    metrics, changes = week_of(options.seed, options.pods, options.days, MONDAY, planted)
    with tempfile.TemporaryDirectory() as folder, open_lake(open_home(options.keep or Path(folder))) as lake:
        tenant = lake.tenant_to_fill("week")
        land_tables(tenant, [("metrics", metrics), ("changes", changes)])
        building.refresh(tenant, "signals", "lasting_signals")
        report(tenant, planted)
    print(f"{len(metrics):,} samples, {len(changes)} deploys, {time.monotonic() - began:.0f} s")
