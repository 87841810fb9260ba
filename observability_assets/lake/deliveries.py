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
from resources.lake.scratch import scratch_folder
from resources.lake.tenant import Tenant
from resources.sources.reading import Format, Reading, ReadOptions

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
        for draft in [] if reading.label else drafts:
            _note_path(draft.path, reading.name)
        hours = enqueue(tenant, reading.table, origin, staged.source, drafts)
        return Receipt(sum(draft.rows for draft in drafts), staged.rejected, staged.first_reject(), hours)


def deliver_body(tenant: Tenant, origin: str, read: Format, body: bytes, is_json: bool) -> Receipt:
    """Reads a request's body as a file of that format."""
    with scratch_folder(tenant.home) as folder:
        path, options = folder / ("body.json" if is_json else "body.pb"), ReadOptions(settings=tenant.settings)
        # A text that was cut in the middle of a character must not cost its batch.
        path.write_bytes(body.decode(errors="replace").encode() if is_json else body)
        try:
            (reading,) = read(path, options)
            return deliver(tenant, origin, reading.labelled(origin), options)
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}/", "")) from None


def enqueue(tenant: Tenant, table: str, origin: str, source: str, drafts: Sequence[staging.Draft]) -> list[datetime]:
    """Moves the drafts to the inbox, and returns their hours."""
    for number, draft in enumerate(drafts):
        inbox.put(tenant, InboxBatch(draft.hour, table, origin, source, draft.path), number)
    hours = sorted({draft.hour for draft in drafts})
    for hour in hours:
        tenant.home.store.make(tenant.partition(hour).folder)
    return hours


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
    rows = pl.scan_parquet(paths, glob=False, schema=schema, missing_columns="insert")
    rows.sink_parquet(draft, compression="zstd", compression_level=1)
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
