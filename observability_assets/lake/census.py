"""What placing reads of a row is the same in a great many rows. A census has each such set once, with its count."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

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
        parts = [] if earlier is None else [earlier.with_columns(self.keys(earlier.to_arrow()))]
        with ThreadPoolExecutor(2) as threads:
            for first in range(0, len(groups), _AT_ONCE):
                parts = [_added_up([*parts, *threads.map(self._counted, groups[first : first + _AT_ONCE])])]
        return parts[0]

    def keys(self, rows: pa.Table) -> pl.Series:
        return pl.Series("key", row_keys(self._clues(rows)))

    def _clues(self, rows: pa.Table) -> pa.Table:
        clues = rows.select(self.coded)
        for name in self.searched:
            pairs = pl.Series(rows[name]).str.extract_all(labels.pattern_of(*labels.own_names(self.settings)))
            clues = clues.append_column(name, ("{" + pairs.list.join(",") + "}").to_arrow())
        return clues

    def _counted(self, group: RowGroup) -> pl.DataFrame:
        rows = self._clues(group.read(self.searched, self.coded))
        keys = pl.DataFrame({"key": row_keys(rows)}).with_row_index()
        firsts = keys.group_by("key").agg(pl.first("index"), count=pl.len().cast(pl.Int64))
        return as_text(pl.DataFrame(rows.take(firsts["index"].to_arrow()))).with_columns(firsts["count"], firsts["key"])


def _added_up(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(parts)
    return rows.group_by("key").agg(pl.exclude("count").first(), pl.sum("count")).select(rows.columns)
