"""An hour's segments become one deduplicated table, and the counts must add up."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from observability_assets.lake.placing import placed_rows
from observability_assets.lake.tables import TABLES
from resources.config.clock import HOUR
from resources.lake.database import Database, named_text
from resources.lake.partition import Partition, Place, Segment
from resources.lake.reader import Reader

ROWS_A_MEGABYTE = 500
# Where a table's identity depends on placing, the part of it that is the same before and after.
_UNPLACED_IDENTITY = {
    "spans": "trace_id, span_id, kind",
    "logs": "time, message",
    "metrics": "time, split_part(metric, '{', 1), value",
}


@dataclass(frozen=True)
class RowAccount:
    read: int
    kept: int
    duplicates: int
    rejected: int

    @property
    def balances(self) -> bool:
        return self.read == self.kept + self.duplicates + self.rejected


def compact(table: str, reader: Reader, place: Place) -> Iterator[pa.Table]:
    segments = reader.segments(table, place)
    paths = [reader.segment_file(each, place) for each in segments]
    landed = landed_rows(table, paths)
    if TABLES[table].is_placed:
        landed = placed_rows(table, reader, landed, paths)
    parts = {"landed": landed, "columns": ", ".join(TABLES[table].schema.names)}
    parts |= vars(TABLES[table])
    files = {"segments": list(map(str, paths))}
    for name in ("repeated", "firsts"):
        reader.db.run(named_text(__package__, f"sql/{name}.sql").format(**parts), files)
    for condition in _slices(table, sum(each.rows for each in segments), place, reader.db.memory_limit_mb):
        yield from reader.db.stream(named_text(__package__, "sql/compact.sql").format(**parts, slice=condition), files)
    reader.db.run("DROP TABLE repeated; DROP TABLE firsts")


def _slices(table: str, rows: int, hour: Place, memory_limit_mb: int) -> list[str]:
    """Conditions on time, which together take every row. Sorting a large hour whole would spill to disk."""
    count = math.ceil(rows / (memory_limit_mb * ROWS_A_MEGABYTE))
    if count < 2 or not (TABLES[table].hourly and isinstance(hour, datetime)):
        return ["true"]
    cuts = ["-infinity", *((hour + HOUR * n / count).isoformat() for n in range(1, count)), "infinity"]
    return [f"time >= '{start}'::TIMESTAMPTZ AND time < '{end}'::TIMESTAMPTZ" for start, end in pairwise(cuts)]


def account(table: str, reader: Reader, place: Place) -> RowAccount:
    """Rows read, as noted at landing, against rows counted afresh in the files."""
    segments, version = reader.segments(table, place), reader.version(table, place)
    if not version:
        return RowAccount(sum(each.rows + each.rejected for each in segments), 0, 0, 0)
    # Segments only ever get appended; those that landed since the table was built belong to the next build.
    segments = segments[: len(version.inputs)]
    paths = [reader.segment_file(each, place) for each in segments]
    kept = reader.fetch(version.file, place)
    rejects = [reader.rejects_file(each, place) for each in segments if each.rejected]
    return RowAccount(
        read=sum(each.rows + each.rejected for each in segments),
        kept=pq.read_metadata(kept).num_rows,
        duplicates=_duplicates(table, reader.db, paths, kept),
        rejected=sum(pq.read_metadata(path).num_rows for path in rejects if path.exists()),
    )


def _duplicates(table: str, db: Database, segments: Sequence[Path], kept: Path) -> int:
    landed, files = landed_rows(table, segments), {"segments": list(map(str, segments))}
    if table not in _UNPLACED_IDENTITY:
        return db.count(f"SELECT count(*) - count(DISTINCT ({TABLES[table].identity})) FROM ({landed})", files)
    query = named_text(__package__, "sql/duplicates.sql").format(identity=_UNPLACED_IDENTITY[table], landed=landed)
    return db.count(query, {**files, "kept": str(kept)})


def rows_kept_from(table: str, partition: Partition, segments: Sequence[Segment]) -> int:
    positions = [n for n, segment in enumerate(partition.manifest().segments_of(table)) if segment in segments]
    path = partition.file(table)
    if not path or not positions:
        return 0
    return int(pl.scan_parquet(path, glob=False).select(pl.col("segment").is_in(positions).sum()).collect().item())


def landed_rows(table: str, segments: Sequence[Path]) -> str:
    """A query for every landed row, not yet placed, with the position of its segment in landing order."""
    # A segment has only the columns that its release knew, and that it has values for.
    stored = {name for path in segments for name in pq.read_schema(path).names}
    absent = "".join(f"NULL::VARCHAR AS {name}, " for name in TABLES[table].schema.names if name not in stored)
    files = "read_parquet($segments, hive_partitioning = false, union_by_name = true)"
    return f"SELECT *, {absent} file_index::INTEGER AS segment FROM {files}"
