"""What receivers and pollers bring goes into the inbox, typed and scrubbed, and from there into an hour's segments."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from observability_assets.lake import landing, staging
from observability_assets.lake.tables import TABLES
from resources.config.errors import InputError
from resources.lake import inbox
from resources.lake.files import digest
from resources.lake.inbox import InboxBatch
from resources.lake.partition import Partition, Segment
from resources.lake.tenant import Tenant, scratch_folder
from resources.sources.reading import Reading, ReadOptions

_SOURCE_PATH = "source_path"


@dataclass(frozen=True)
class Receipt:
    rows: int
    rejected: int
    first_reject: str | None
    hours: list[datetime]


def deliver(
    tenant: Tenant, origin: str, reading: Reading, options: ReadOptions, only: Collection[datetime] = ()
) -> Receipt:
    """The rows are on disk when this returns. With `only`, those of other hours are left to their own polls."""
    if not TABLES[reading.table].hourly:
        raise InputError(f"{reading.name} is a catalogue; load it with `ontoscope ingest`")
    staging.prepare(tenant.db)
    with scratch_folder(tenant.home) as folder:
        staged = staging.stage(tenant, reading, options, folder)
        landing.keep_rejects(tenant, staged)
        drafts = [draft for draft in staged.drafts if not only or draft.hour in only]
        for number, draft in enumerate(drafts):
            if not reading.label:
                _note_path(draft.path, reading.name)
            inbox.put(tenant, InboxBatch(draft.hour, reading.table, origin, staged.source, draft.path), number)
        hours = sorted({draft.hour for draft in drafts})
        for hour in hours:
            tenant.home.store.make(tenant.partition(hour).folder)
        return Receipt(sum(draft.rows for draft in drafts), staged.rejected, staged.first_reject(), hours)


def _note_path(batch: Path, source_path: str) -> None:
    """A user's own file is still known by its path once its rows have been collected."""
    pl.read_parquet(batch, glob=False).write_parquet(batch, metadata={_SOURCE_PATH: source_path})


def collect(tenant: Tenant, partition: Partition) -> int:
    """Land the hour's waiting rows, and count them. After a crash some land twice, and compaction drops those."""
    with partition.locked("inbox"):
        bundles = defaultdict(list)
        for batch in inbox.waiting(tenant, partition.hour):
            noted = pl.read_parquet_metadata(partition.store.fetch(batch.path))
            bundles[batch.table, noted.get(_SOURCE_PATH, batch.origin)].append(batch)
        return sum(_land(partition, batches, source_path) for (_, source_path), batches in bundles.items())


def _land(partition: Partition, batches: Sequence[InboxBatch], source_path: str) -> int:
    draft, sources = partition.draft(), sorted({batch.source for batch in batches})
    paths = [partition.store.fetch(batch.path) for batch in batches]
    # A batch has only the columns that it has values for.
    schema = {name: kind for path in paths for name, kind in pl.read_parquet_schema(path).items()}
    pl.scan_parquet(paths, glob=False, schema=schema, missing_columns="insert").sink_parquet(draft)
    segment = Segment(
        table=batches[0].table,
        file=f"segments/{batches[0].table}-{digest(draft)}.parquet",
        rows=pq.read_metadata(draft).num_rows,
        size=draft.stat().st_size,
        source=sources[0] if len(sources) == 1 else hashlib.sha256(" ".join(sources).encode()).hexdigest()[:24],
        source_path=source_path,
        heard=datetime.now(UTC),
    )
    partition.store.put(draft, partition.folder / segment.file)
    with partition.editing() as manifest:
        manifest.segments = list(({each.file: each for each in manifest.segments} | {segment.file: segment}).values())
    for batch in batches:
        partition.store.delete(batch.path)
    return segment.rows
