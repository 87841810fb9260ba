"""What placing reads of a row is the same in a great many rows. A census has each such set once, with its count."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from observability_assets.identity import labels
from resources.config.settings import TenantSettings
from resources.lake.database import as_text
from resources.lake.row_groups import RowGroup, row_keys

_COMMON = ("component", "service", "node", "resource", "dropped")
_READ = {"spans": (*_COMMON, "operation"), "logs": _COMMON, "metrics": (*_COMMON, "attributes", "metric")}
# To bound the memory, this many row groups are counted before their counts are added up.
_AT_ONCE = 16


@dataclass(frozen=True)
class Census:
    table: str
    settings: TenantSettings

    @property
    def coded(self) -> tuple[str, ...]:
        """The columns that it takes whole."""
        return _READ[self.table]

    @property
    def searched(self) -> list[str]:
        """Searching every span's attributes costs, so it is done only for labels that the settings name."""
        return ["attributes"] if "attributes" not in self.coded and labels.own_names(self.settings) else []

    def of(self, groups: Sequence[RowGroup], earlier: pl.DataFrame | None = None) -> pl.DataFrame:
        """With `key`, and added to an `earlier` one."""
        nothing = pl.DataFrame(schema={**dict.fromkeys([*self.coded, *self.searched], pl.String), "count": pl.Int64})
        found = nothing if earlier is None else earlier
        found = found.with_columns(key=row_keys(found.drop("count").to_arrow()))
        sets, counts = found.drop("count"), found.select("key", "count")
        with ThreadPoolExecutor(2) as threads:
            for first in range(0, len(groups), _AT_ONCE):
                read = list(threads.map(self._read, groups[first : first + _AT_ONCE]))
                keys = pl.DataFrame({"key": np.concatenate([each for _, each in read])}).with_row_index()
                counted = keys.group_by("key").agg(pl.first("index"), count=pl.len().cast(pl.Int64))
                counts = pl.concat([counts, counted.drop("index")]).group_by("key").sum()
                if len(new := counted.join(sets.select("key"), "key", "anti")):
                    texts = pa.concat_tables(each for each, _ in read).take(new["index"].to_arrow())
                    sets = pl.concat([sets, as_text(pl.DataFrame(texts)).with_columns(new["key"])])
        return sets.join(counts, "key")

    def keys(self, rows: pa.Table) -> pl.Series:
        return pl.Series("key", row_keys(self._clues(rows)))

    def _clues(self, rows: pa.Table) -> pa.Table:
        clues = rows.select(self.coded)
        for name in self.searched:
            pairs = pl.Series(rows[name]).str.extract_all(labels.pattern_of(*labels.own_names(self.settings)))
            clues = clues.append_column(name, ("{" + pairs.list.join(",") + "}").to_arrow())
        return clues

    def _read(self, group: RowGroup) -> tuple[pa.Table, NDArray[np.uint64]]:
        clues = self._clues(group.read(self.searched, self.coded))
        return clues, row_keys(clues)
