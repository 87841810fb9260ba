"""An hour's segments become one deduplicated table, and the counts must add up."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from observability_assets.datasets.formats import Parquet
from observability_assets.datasets.inputs import Inputs
from observability_assets.datasets.versions import hashed
from observability_assets.lake.census import Census
from observability_assets.lake.merging import Merger
from observability_assets.lake.pieces import Piece, pieces_of
from observability_assets.lake.placing import LIMITS, placed_rows
from observability_assets.lake.tables import TABLES
from resources.lake.background import side_by_side
from resources.lake.database import Database, named_text
from resources.lake.partition import Partition, Place, Segment
from resources.lake.reader import Reader
from resources.lake.row_groups import row_groups

CENSUS = "_census"
# Where a table's identity depends on placing, the part of it that is the same before and after.
_UNPLACED_IDENTITY = {
    "spans": "trace_id, span_id, kind",
    "logs": "time, message",
    "metrics": "time, split_part(metric, '{', 1), value",
}
# Rows that are the same event agree on these, and few others do.
_ALIKE = {"spans": "span_id", "logs": "time, message", "metrics": "time, name_hash(component), metric, series, value"}


@dataclass(frozen=True)
class RowAccount:
    read: int
    kept: int
    duplicates: int
    rejected: int

    @property
    def balances(self) -> bool:
        return self.read == self.kept + self.duplicates + self.rejected


def schema_of(table: str) -> Parquet:
    return Parquet({**pl.DataFrame(TABLES[table].schema.empty_table()).schema, "segment": pl.Int32})


def compact(table: str, inputs: Inputs) -> list[pa.Table] | None:
    segments = inputs.segments(table, inputs.place)
    paths = [inputs.segment_file(each, inputs.place) for each in segments]
    if TABLES[table].is_telemetry:
        _write_pieces(table, inputs, pieces_of(table, inputs.place, segments, paths), paths)
        return None
    landed, files = landed_rows(table, paths), {"segments": list(map(str, paths))}
    if TABLES[table].is_placed:
        landed, files = placed_rows(table, inputs, inputs.db.frame(landed, files)), {}
    parts = {"landed": landed, "columns": ", ".join(TABLES[table].schema.names), "identity": TABLES[table].identity}
    return [inputs.db.arrow(named_text(__package__, "sql/compact.sql").format(**parts), files)]


def _write_pieces(table: str, inputs: Inputs, pieces: Sequence[Piece], paths: Sequence[Path]) -> None:
    """Those whose rows have changed."""
    census, names = Census(table, inputs.settings), [path.name for path in paths]
    placed = inputs.db.frame(placed_rows(table, inputs, _counted(census, inputs, paths, keep=len(pieces) > 1)))
    # The limits are for the hour. While they cut the same, new rows change nothing about earlier ones.
    cut = placed.filter(pl.col("dropped").is_in(LIMITS)).hash_rows().bitwise_xor()
    merger = Merger(census, placed, paths, inputs.db)

    def write(piece: Piece) -> None:
        # The last piece names every segment, which says how far the table has got.
        made_from = names if piece.name == table else [*(names[n] for n in piece.segments), hashed(piece, cut)]
        stored = inputs.version(piece.name, inputs.place)
        if inputs.may_extend and stored and stored.inputs == made_from:
            inputs.kept.add(piece.name)
        else:
            inputs.write(piece.name, schema_of(table), [merger.rows_of(piece)], made_from)

    list(side_by_side(write, pieces))


def _counted(census: Census, inputs: Inputs, paths: Sequence[Path], keep: bool) -> pl.DataFrame:
    """A large hour keeps its census, so that each segment is counted once."""
    name, names = census.table + CENSUS, [path.name for path in paths]
    stored, earlier = inputs.version(name, inputs.place), None
    if inputs.may_extend and stored and stored.inputs == names[: len(stored.inputs)]:
        earlier, paths = pl.read_parquet(inputs.files(name, [inputs.place]), glob=False), paths[len(stored.inputs) :]
    counted = census.of(row_groups(paths), earlier)
    if keep:
        rows = counted.drop("key").sort(pl.all())
        inputs.write(name, Parquet(rows.schema), [rows], names)
    return counted


def account(table: str, reader: Reader, place: Place) -> RowAccount:
    """Rows read, as noted at landing, against rows counted afresh in the files."""
    segments, version = reader.segments(table, place), reader.version(table, place)
    if not version:
        return RowAccount(sum(each.rows + each.rejected for each in segments), 0, 0, 0)
    # Segments only ever get appended; those that landed since the table was built belong to the next build.
    segments = segments[: len(version.inputs)]
    paths = [reader.segment_file(each, place) for each in segments]
    kept = [reader.fetch(each.file, place) for each in reader.pieces(table, place)]
    rejects = [reader.rejects_file(each, place) for each in segments if each.rejected]
    counts = [pq.read_metadata(path).num_rows for path in kept]
    pieces = pieces_of(table, place, segments, paths)
    # An earlier release kept any hour as one file.
    pieces = pieces if len(pieces) == len(kept) else [Piece(table, range(len(paths)), -1)] * len(kept)
    return RowAccount(
        read=sum(each.rows + each.rejected for each in segments),
        kept=sum(counts),
        duplicates=sum(
            _duplicates(table, reader.db, [paths[each] for each in piece.segments], piece, path)
            for piece, path, count in zip(pieces, kept, counts, strict=True)
            if count != piece.rows or _may_repeat(table, reader.db, path)
        ),
        rejected=sum(pq.read_metadata(path).num_rows for path in rejects if path.exists()),
    )


def _may_repeat(table: str, db: Database, kept: Path) -> bool:
    """If not, and it has as many rows as landed, the segments need not be read."""
    if table not in _ALIKE:
        return True
    query = f"SELECT hash({_ALIKE[table]}) FROM read_parquet($kept, hive_partitioning = false)"
    hashes = np.sort(db.arrow(query, {"kept": str(kept)}).column(0).to_numpy())
    return bool((hashes[1:] == hashes[:-1]).any())


def _duplicates(table: str, db: Database, segments: Sequence[Path], piece: Piece, kept: Path) -> int:
    landed, files = landed_rows(table, segments), {"segments": list(map(str, segments))}
    if table not in _UNPLACED_IDENTITY:
        return db.count(f"SELECT count(*) - count(DISTINCT ({TABLES[table].identity})) FROM ({landed})", files)
    landed += f" WHERE epoch_us(time) >= {piece.start_us} AND epoch_us(time) < {piece.end_us}"
    query = named_text(__package__, "sql/duplicates.sql").format(identity=_UNPLACED_IDENTITY[table], landed=landed)
    return db.count(query, {**files, "kept": str(kept)})


def rows_kept_from(table: str, partition: Partition, segments: Sequence[Segment]) -> int:
    manifest = partition.manifest()
    positions = [n for n, segment in enumerate(manifest.segments_of(table)) if segment in segments]
    paths = [partition.path(each) for each in manifest.pieces(table)]
    if not paths or not positions:
        return 0
    return int(pl.scan_parquet(paths, glob=False).select(pl.col("segment").is_in(positions).sum()).collect().item())


def landed_rows(table: str, segments: Sequence[Path]) -> str:
    """A query for every landed row, not yet placed, with the position of its segment in landing order."""
    # A segment has only the columns that its release knew, and that it has values for.
    stored = {name for path in segments for name in pq.read_schema(path).names}
    absent = "".join(f"NULL::VARCHAR AS {name}, " for name in TABLES[table].schema.names if name not in stored)
    files = "read_parquet($segments, hive_partitioning = false, union_by_name = true)"
    return f"SELECT *, {absent} file_index::INTEGER AS segment FROM {files}"
