"""What receivers and pollers bring goes into the inbox, typed and scrubbed, and from there into an hour's segments."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl
import pyarrow.parquet as pq

from observability_assets.lake import landing, staging
from observability_assets.lake.tables import HOURS_AFFECTED, TABLES
from resources.config.clock import HOUR
from resources.config.errors import InputError
from resources.lake import inbox
from resources.lake.files import digest
from resources.lake.inbox import InboxBatch
from resources.lake.partition import Partition, Segment
from resources.lake.tenant import Tenant, scratch_folder
from resources.sources.reading import Reading, ReadOptions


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
            inbox.put(tenant, InboxBatch(draft.hour, reading.table, origin, staged.source, draft.path), number)
        hours = sorted({draft.hour for draft in drafts})
        for hour in hours:
            _mark(tenant, tenant.partition(hour), reading.table, staged.source)
        return Receipt(sum(draft.rows for draft in drafts), staged.rejected, staged.first_reject(), hours)


def _mark(tenant: Tenant, partition: Partition, table: str, source: str) -> None:
    partition.store.make(partition.folder)
    if not TABLES[table].record:
        reached = (partition.hour + later * HOUR for later in range(HOURS_AFFECTED))
        inbox.mark_due(tenant, [hour for hour in reached if tenant.partition(hour).exists()])
    # An alert is delivered again and again while it fires.
    elif all(segment.source != source for segment in partition.manifest().segments):
        inbox.mark_due(tenant, [partition.hour])


def collect(tenant: Tenant, partition: Partition, table: str = "*") -> int:
    """Land the hour's waiting rows, and count them. After a crash some land twice, and compaction drops those."""
    with partition.locked("inbox"):
        bundles = defaultdict(list)
        for batch in inbox.waiting(tenant, partition.hour, table):
            bundles[batch.table, batch.origin].append(batch)
        return sum(_land(partition, batches) for batches in bundles.values())


def _land(partition: Partition, batches: Sequence[InboxBatch]) -> int:
    draft, sources = partition.draft(), sorted({batch.source for batch in batches})
    pl.scan_parquet([partition.store.fetch(batch.path) for batch in batches], glob=False).sink_parquet(draft)
    segment = Segment(
        table=batches[0].table,
        file=f"segments/{batches[0].table}-{digest(draft)}.parquet",
        rows=pq.read_metadata(draft).num_rows,
        size=draft.stat().st_size,
        source=sources[0] if len(sources) == 1 else hashlib.sha256(" ".join(sources).encode()).hexdigest()[:24],
        source_path=batches[0].origin,
        heard=datetime.now(UTC),
    )
    partition.store.put(draft, partition.folder / segment.file)
    with partition.editing() as manifest:
        manifest.segments = list(({each.file: each for each in manifest.segments} | {segment.file: segment}).values())
    for batch in batches:
        partition.store.delete(batch.path)
    return segment.rows
