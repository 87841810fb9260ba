"""Adds source files to a tenant as immutable, content-hashed segments."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain

import polars as pl

from observability_assets.lake import staging
from observability_assets.lake.staging import Draft, StagedFile
from observability_assets.lake.tables import TABLES
from resources.config.clock import HOUR, Window
from resources.config.errors import InputError
from resources.lake.files import digest, draft_in
from resources.lake.partition import Segment
from resources.lake.reader import rejects_path
from resources.lake.scratch import scratch_folder
from resources.lake.tenant import Tenant
from resources.sources.reading import Reading, ReadOptions


@dataclass(frozen=True)
class Landing:
    tables: list[str]
    read: int
    rejected: int
    first_reject: str | None
    # Every hour that the files touch, with the segments that were not there before.
    added: dict[datetime, list[Segment]]


def land(
    tenant: Tenant,
    readings: Sequence[Reading],
    options: ReadOptions,
    on_progress: Callable[[int, int], None] = lambda files, rows: None,
    on_staged: Callable[[Sequence[StagedFile]], None] = lambda files: None,
) -> Landing:
    """Land every file, or none if one cannot be read.

    `on_progress` hears of files and rows newly done, and `on_staged` of all the files before anything is stored.
    """
    staging.prepare(tenant.db)
    with scratch_folder(tenant.home) as folder, ThreadPoolExecutor(1) as thread:
        staged = staging.stage_all(tenant, _read_ahead(readings, thread), options, folder, on_progress)
        first_reject = next(filter(None, (file.first_reject() for file in staged)), None)
        if not any(file.drafts for file in staged):
            raise InputError(
                f"every row was rejected; {first_reject}" if first_reject else f"{readings[0].path} has no rows"
            )
        on_staged(staged)
        return Landing(
            tables=sorted({file.reading.table for file in staged if file.read}),
            read=sum(file.read for file in staged),
            rejected=sum(file.rejected for file in staged),
            first_reject=first_reject,
            added=_commit(tenant, staged),
        )


def _read_ahead(readings: Sequence[Reading], thread: ThreadPoolExecutor) -> Iterator[Reading]:
    """The next chunk, of this file or the next, is read while the last is typed and written."""
    chunks = (chunk for reading in readings for chunk in chain(reading.chunks, [None]))
    following = thread.submit(next, chunks, None)

    def of_one_file() -> Iterator[pl.DataFrame]:
        nonlocal following
        while True:
            chunk, following = following.result(), thread.submit(next, chunks, None)
            if chunk is None:
                return
            yield chunk

    return (replace(reading, chunks=of_one_file()) for reading in readings)


def _commit(tenant: Tenant, staged: Sequence[StagedFile]) -> dict[datetime, list[Segment]]:
    by_hour: dict[datetime, list[tuple[StagedFile, Draft]]] = defaultdict(list)
    for file in staged:
        keep_rejects(tenant, file)
        for draft in file.drafts:
            by_hour[draft.hour].append((file, draft))
    added = {hour: _add_segments(tenant, hour, by_hour[hour]) for hour in sorted(by_hour)}
    for table in sorted({file.reading.table for file in staged if TABLES[file.reading.table].record}):
        # Files of a source that is silent when nothing happens vouch for the hours between their first and last rows.
        if hours := [draft.hour for file in staged if file.reading.table == table for draft in file.drafts]:
            tenant.watch(table, Window(min(hours), max(hours) + HOUR))
    return added


def keep_rejects(tenant: Tenant, file: StagedFile) -> None:
    if file.rejects:
        rows = pl.scan_parquet(file.rejects, glob=False)
        draft = draft_in(tenant.rejects_folder)
        rows.sink_parquet(draft)
        tenant.home.store.put(draft, rejects_path(tenant.home.store.root, tenant.name, file.source, file.rejected))


def _add_segments(tenant: Tenant, hour: datetime, drafts: Sequence[tuple[StagedFile, Draft]]) -> list[Segment]:
    partition = tenant.partition(hour)
    added = []
    with partition.editing() as manifest:
        known = {segment.file for segment in manifest.segments}
        for file, draft in drafts:
            segment = Segment(
                table=file.reading.table,
                file=f"segments/{file.reading.table}-{digest(draft.path)}.parquet",
                rows=draft.rows,
                size=draft.path.stat().st_size,
                source=file.source,
                source_path=file.reading.name,
                rejected=file.rejected if draft is file.drafts[0] else 0,
            )
            tenant.home.store.put(draft.path, partition.folder / segment.file)
            if segment.file not in known:
                known.add(segment.file)
                added.append(segment)
        manifest.segments += added
    return added
