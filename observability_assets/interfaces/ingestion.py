"""Lands files, then materializes the hours that they touch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from rich.progress import Progress

from observability_assets.lake import compaction, landing
from resources import sources
from resources.clock import HOUR
from resources.lake import Tenant
from resources.partition import UNDATED
from resources.sources.reading import ReadOptions

# Rollups read the hour before, and signals read the hour before of those.
HOURS_AFFECTED = 3


@dataclass(frozen=True)
class Ingested:
    # Rows that were not in the lake before.
    rows: dict[str, int]
    duplicates: int
    rejected: int
    hours: int
    first_reject: str | None


def ingest(tenant: Tenant, paths: Mapping[str, Sequence[Path]], options: ReadOptions, progress: Progress) -> Ingested:
    """`paths` are by format."""
    readings = [reading for name in paths for reading in sources.readings(name, paths[name], options)]
    task = progress.add_task("Landing files", total=len(readings))
    landed = landing.land(tenant, readings, options, lambda files, rows: progress.advance(task, files))
    _materialize(tenant, list(landed.added), progress)
    rows = {
        table: sum(compaction.rows_kept_from(table, tenant.partition(hour), new) for hour, new in landed.added.items())
        for table in landed.tables
    }
    duplicates = landed.read - sum(rows.values()) - landed.rejected
    return Ingested(rows, duplicates, landed.rejected, len(landed.added.keys() - {UNDATED}), landed.first_reject)


def _materialize(tenant: Tenant, touched: Sequence[datetime], progress: Progress) -> None:
    task = progress.add_task("Materializing", total=None)
    # Imported only now: the hourly partitions begin at the oldest hour that has landed.
    from observability_assets.interfaces import runs

    affected = {hour + later * HOUR for hour in touched for later in range(HOURS_AFFECTED)}
    hours = [hour for hour in tenant.hours() if hour in affected]
    progress.update(task, total=len(hours) * runs.STEPS_AN_HOUR)
    runs.materialize(tenant, [UNDATED] * (UNDATED in touched) + hours, lambda asset: progress.advance(task))
