"""Says what a long history will cost, before any of it is stored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from observability_assets.lake.staging import StagedFile
from observability_assets.lake.tables import TABLES
from resources.lake.partition import UNDATED

# A history is long if it has rows in this many hours, or if its first and last are this far apart.
MANY_HOURS = 1000
LONG_SPAN = timedelta(days=365)


@dataclass(frozen=True)
class HourCost:
    """Of an hour with few rows, on two busy cores, as tests/benchmarks/history.py measures it."""

    seconds: float
    files: int
    kilobytes: int


TELEMETRY = HourCost(0.35, 17, 270)
RECORD = HourCost(0.15, 7, 110)


def cost_notice(staged: Sequence[StagedFile]) -> str:
    """Nothing, unless the history is long."""
    costs: dict[datetime, HourCost] = {}
    for file in sorted(staged, key=lambda file: not TABLES[file.reading.table].record):
        cost = RECORD if TABLES[file.reading.table].record else TELEMETRY
        costs |= {draft.hour: cost for draft in file.drafts if draft.hour != UNDATED}
    if not costs or (len(costs) < MANY_HOURS and max(costs) - min(costs) < LONG_SPAN):
        return ""
    minutes = math.ceil(sum(each.seconds for each in costs.values()) / 60)
    megabytes = math.ceil(sum(each.kilobytes for each in costs.values()) / 1000)
    return (
        f"These rows fall in {len(costs):,} hours, from {min(costs):%Y-%m-%d} to {max(costs):%Y-%m-%d}. "
        f"Building them takes about {minutes:,} min on two cores, and about "
        f"{sum(each.files for each in costs.values()):,} files of {megabytes:,} MB; more if the hours have many rows. "
        "To ingest less, press Ctrl-C and shorten the files."
    )
