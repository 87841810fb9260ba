"""An hour's segments become one deduplicated table, and the counts must add up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from observability_assets.identity.pods import service_of
from observability_assets.lake.landing import rejects_file
from observability_assets.lake.tables import TABLES
from resources.config.clock import HOUR
from resources.lake.database import named_text
from resources.lake.partition import Partition, Segment
from resources.lake.tenant import Tenant

ROWS_A_MEGABYTE = 500
_REPEAT = "dense_rank() OVER (PARTITION BY source, time, component, message ORDER BY line) AS repeat"


@dataclass(frozen=True)
class RowAccount:
    read: int
    kept: int
    duplicates: int
    rejected: int

    @property
    def balances(self) -> bool:
        return self.read == self.kept + self.duplicates + self.rejected


def inputs_of(table: str, partition: Partition) -> list[Path]:
    return [partition.folder / segment.file for segment in partition.manifest().segments_of(table)]


def compact(table: str, tenant: Tenant, partition: Partition) -> Path | None:
    if not (segments := [partition.path(each) for each in partition.manifest().segments_of(table)]):
        return None
    parts = {"landed": _landed_rows(table, tenant, segments), "columns": ", ".join(TABLES[table].schema.names)}
    parts |= vars(TABLES[table])
    files, draft = {"segments": list(map(str, segments))}, partition.draft()
    for name in ("repeated", "firsts"):
        tenant.db.run(named_text(__package__, f"sql/{name}.sql").format(**parts), files)
    query = named_text(__package__, "sql/compact.sql")
    slices = [query.format(**parts, slice=each) for each in _slices(table, tenant, partition)]
    rows = tenant.db.write(slices, files, draft)
    tenant.db.run("DROP TABLE repeated; DROP TABLE firsts")
    return partition.publish(table, draft, ".parquet", rows, segments)


def _slices(table: str, tenant: Tenant, partition: Partition) -> list[str]:
    """Conditions on time, which together take every row. Sorting a large hour whole would spill to disk."""
    rows = sum(segment.rows for segment in partition.manifest().segments_of(table))
    count = math.ceil(rows / (tenant.home.settings.memory_limit_mb * ROWS_A_MEGABYTE))
    if count < 2 or not TABLES[table].hourly:
        return ["true"]
    cuts = ["-infinity", *((partition.hour + HOUR * n / count).isoformat() for n in range(1, count)), "infinity"]
    return [f"time >= '{start}'::TIMESTAMPTZ AND time < '{end}'::TIMESTAMPTZ" for start, end in pairwise(cuts)]


def keep_up(table: str, tenant: Tenant, partition: Partition) -> None:
    """Compact the table if rows have landed since it last was."""
    if inputs_of(table, partition):
        with partition.locked(table):
            if not partition.is_built(table, inputs_of(table, partition)):
                compact(table, tenant, partition)


def account(table: str, tenant: Tenant, partition: Partition) -> RowAccount:
    """Rows read, as noted at landing, against rows counted afresh in the files."""
    manifest = partition.manifest()
    version = manifest.current(table)
    if not version:
        return RowAccount(sum(s.rows + s.rejected for s in manifest.segments_of(table)), 0, 0, 0)
    # Segments only ever get appended; those that landed since the table was built belong to the next build.
    segments = manifest.segments_of(table)[: len(version.inputs)]
    paths = [partition.path(segment) for segment in segments]
    query = f"SELECT count(*) - count(DISTINCT ({TABLES[table].identity})) FROM ({_landed_rows(table, tenant, paths)})"
    rejects = [rejects_file(tenant, segment.source, segment.rejected) for segment in segments if segment.rejected]
    return RowAccount(
        read=sum(segment.rows + segment.rejected for segment in segments),
        kept=pq.read_metadata(partition.store.fetch(partition.folder / version.file)).num_rows,
        duplicates=tenant.db.count(query, {"segments": list(map(str, paths))}),
        rejected=sum(pq.read_metadata(path).num_rows for path in map(partition.store.fetch, rejects) if path.exists()),
    )


def rows_kept_from(table: str, partition: Partition, segments: Sequence[Segment]) -> int:
    positions = [n for n, segment in enumerate(partition.manifest().segments_of(table)) if segment in segments]
    path = partition.file(table)
    if not path or not positions:
        return 0
    return int(pl.scan_parquet(path, glob=False).select(pl.col("segment").is_in(positions).sum()).collect().item())


def _landed_rows(table: str, tenant: Tenant, segments: Sequence[Path]) -> str:
    """Binds the hour's pod-to-service table, and returns the query that uses it."""
    if "service" not in TABLES[table].schema.names:
        return "SELECT *, file_index::INTEGER AS segment FROM read_parquet($segments, hive_partitioning = false)"
    components = tenant.db.frame(
        "SELECT DISTINCT component FROM read_parquet($segments)", {"segments": list(map(str, segments))}
    )
    services = [service_of(name, tenant.settings) for name in components["component"]]
    tenant.db.bind("services", components.with_columns(service=pl.Series(services, dtype=pl.String)))
    resolved = named_text(__package__, "sql/resolve.sql")
    return f"SELECT *, {_REPEAT} FROM ({resolved})" if table == "logs" else resolved
