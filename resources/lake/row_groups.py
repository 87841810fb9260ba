"""Parquet files, a row group at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

_CODED: Any = pa.dictionary(pa.int32(), pa.string())
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class RowGroup:
    path: Path
    # The whole file's, so that its footer is parsed once.
    metadata: pq.FileMetaData
    number: int

    @property
    def rows(self) -> int:
        return self.metadata.row_group(self.number).num_rows

    def extent(self, column: str) -> tuple[int, int]:
        chunk = self.metadata.row_group(self.number).column(self.metadata.schema.names.index(column))
        found: Any = chunk.statistics
        return (found.min_raw, found.max_raw) if found and found.has_min_max else (0, 0)

    def has_any(self, *columns: str) -> bool:
        """Whether any of those may hold a value."""
        group, names = self.metadata.row_group(self.number), self.metadata.schema.names
        counts: list[Any] = [group.column(names.index(name)).statistics for name in columns if name in names]
        return any(not each or each.null_count < self.rows for each in counts)

    def read(self, columns: Sequence[str], coded: Sequence[str] = ()) -> pa.Table:
        """`coded` are read as dictionaries. A text column that the file lacks is null."""
        stored = self.metadata.schema.names
        as_codes, plain = ([name for name in names if name in stored] for names in (coded, columns))
        with pq.ParquetFile(self.path, metadata=self.metadata, read_dictionary=as_codes, pre_buffer=False) as file:
            rows = file.read_row_group(self.number, [*as_codes, *plain], use_threads=False)
        absent = {name: pa.nulls(self.rows, pa.large_string()) for name in columns if name not in stored}
        absent |= {name: pa.nulls(self.rows, _CODED) for name in coded if name not in stored}
        return pa.table({name: absent[name] if name in absent else rows[name] for name in (*coded, *columns)})


def row_groups(paths: Sequence[Path]) -> list[RowGroup]:
    footers = {path: pq.read_metadata(path) for path in paths}
    return [RowGroup(path, each, number) for path, each in footers.items() for number in range(each.num_row_groups)]


def row_keys(texts: pa.Table) -> NDArray[np.uint64]:
    """A number for each row that stands for its texts. Only each distinct text is hashed."""
    keys = np.zeros(len(texts), np.uint64)
    for column in texts.columns:
        keys *= _MIXER
        if column.null_count < len(column):
            coded: Any = column.dictionary_encode().combine_chunks()
            hashes = np.append(pl.Series(coded.dictionary).hash().to_numpy(), np.uint64(0))
            keys += hashes.take(coded.indices.fill_null(len(coded.dictionary)).to_numpy())
    return keys
