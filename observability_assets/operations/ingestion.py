"""Lands files, then materializes the hours that they touch."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from rich.progress import Progress

from observability_assets.datasets.planning import Planner
from observability_assets.lake import compaction, landing
from observability_assets.lake.landing import Landing
from observability_assets.lake.staging import StagedFile
from observability_assets.lake.tables import CATALOGUE_FILES
from observability_assets.operations.ingest_cost import cost_notice
from observability_assets.registry import GRAPH
from observability_assets.workers import sharing_hours
from resources import sources
from resources.config.clock import HOUR, Window
from resources.lake.partition import UNDATED
from resources.lake.reader import SEGMENTS
from resources.lake.tenant import Tenant
from resources.sources.reading import ReadOptions

# Fewer hours would not repay starting processes for them. A larger hour uses every core, and the memory, by itself.
MIN_SHARED_HOURS = 12
MAX_SHARED_ROWS = 1_000_000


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

    def foretell(staged: Sequence[StagedFile]) -> None:
        if notice := cost_notice(staged):
            progress.console.print(notice, soft_wrap=True)

    landed = landing.land(tenant, readings, options, lambda files, rows: progress.advance(task, files), foretell)
    with sharing_hours(tenant) if _is_many_small_hours(landed) else nullcontext():
        _materialize(tenant, landed, progress)
    rows = {
        table: sum(compaction.rows_kept_from(table, tenant.partition(hour), new) for hour, new in landed.added.items())
        for table in landed.tables
    }
    duplicates = landed.read - sum(rows.values()) - landed.rejected
    return Ingested(rows, duplicates, landed.rejected, len(landed.added.keys() - {UNDATED}), landed.first_reject)


def _is_many_small_hours(landed: Landing) -> bool:
    rows = [sum(segment.rows for segment in segments) for segments in landed.added.values() if segments]
    return len(rows) >= MIN_SHARED_HOURS and max(rows) <= MAX_SHARED_ROWS


def _materialize(tenant: Tenant, landed: Landing, progress: Progress) -> None:
    task = progress.add_task("Materializing", total=None)
    # Imported only now: the hourly partitions begin at the oldest hour that has landed.
    from observability_assets import on_demand, runs

    touched, earlier = sorted(landed.added.keys() - {UNDATED}), []
    if UNDATED in landed.added:
        on_demand.refresh(tenant, landed=CATALOGUE_FILES)
        earlier.append(runs.load_catalogue(tenant))
    # A catalogue changes what names mean, in every hour. A record's quiet hours are now known to have been quiet.
    between = tenant.hours(Window(touched[0], touched[-1] + HOUR)) if touched else []
    arriving = {hour: [SEGMENTS + table for table in landed.tables if tenant.segments(table, hour)] for hour in touched}
    plan = Planner(GRAPH).plan(tenant, tenant.hours() if earlier else between, arriving)
    assets = plan.assets(plan.hours)
    progress.update(task, total=len(plan.hours) * len(assets) or 1)
    runs.materialize(tenant, plan.hours, assets, lambda step: progress.advance(task, not step.is_check), False, earlier)
