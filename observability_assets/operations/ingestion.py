"""Lands files, then materializes the hours that they touch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.progress import Progress

from observability_assets.lake import compaction, landing
from observability_assets.lake.landing import Landing
from observability_assets.lake.tables import HOURS_AFFECTED, TABLES
from resources import sources
from resources.config.clock import HOUR, Window
from resources.lake.partition import UNDATED
from resources.lake.tenant import Tenant
from resources.sources.reading import ReadOptions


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
    _materialize(tenant, landed, progress)
    rows = {
        table: sum(compaction.rows_kept_from(table, tenant.partition(hour), new) for hour, new in landed.added.items())
        for table in landed.tables
    }
    duplicates = landed.read - sum(rows.values()) - landed.rejected
    return Ingested(rows, duplicates, landed.rejected, len(landed.added.keys() - {UNDATED}), landed.first_reject)


def _materialize(tenant: Tenant, landed: Landing, progress: Progress) -> None:
    task = progress.add_task("Materializing", total=None)
    # Imported only now: the hourly partitions begin at the oldest hour that has landed.
    from observability_assets import runs

    touched = landed.added.keys() - {UNDATED}
    affected = {hour + later * HOUR for hour in touched for later in range(HOURS_AFFECTED)}
    if touched and any(TABLES[table].record for table in landed.tables):
        # The hours between are now known to have been quiet.
        affected |= set(Window(min(touched), max(touched) + HOUR).hours())
    # A changed catalogue changes what names mean, in every hour.
    hours = [hour for hour in tenant.hours() if hour in affected or landed.added.get(UNDATED)]
    assets = runs.assets_after(tenant, landed.tables, hours)
    progress.update(task, total=len(hours) * len(assets) or 1)
    runs.materialize(
        tenant, hours, assets, UNDATED in landed.added, lambda step: progress.advance(task, not step.is_check)
    )
