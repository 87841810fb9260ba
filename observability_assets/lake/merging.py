"""Merges the segments of spans, logs or metrics into a piece of their table: placed, in order, and each event once.

What placing gives is looked up by a number and stays in dictionaries, so only a row's own columns are moved.
"""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from observability_assets.lake.census import Census
from observability_assets.lake.pieces import Piece
from observability_assets.lake.tables import TABLES
from resources.lake.database import Database, as_text, named_text
from resources.lake.row_groups import RowGroup, row_groups

# Rows that are the same event agree on these. `subject` numbers each series.
_ALIKE = {"spans": ("trace_id", "span_id"), "logs": ("time", "message"), "metrics": ("time", "subject")}
_MADE_HERE = ("peer", "segment")
# A row group that reaches into the next piece is not read twice.
_GROUPS_KEPT = 8


class Merger:
    def __init__(self, census: Census, placed: pl.DataFrame, segments: Sequence[Path], db: Database) -> None:
        """`placed` has each of the census's keys, and the columns that its rows get."""
        self._census, self._segments, self._db, self._table = census, segments, db, TABLES[census.table]
        self._names = [*self._table.schema.names, "segment"]
        shared = [name for name in self._names if name in placed.columns]
        self._own = [name for name in self._names if name not in (*shared, *_MADE_HERE)]
        placed = placed.sort(shared, nulls_last=True)
        self._placed: dict[str, Any] = {name: placed[name].to_arrow().dictionary_encode() for name in shared}
        subject = pl.struct(name for name in shared if name in ("component", "metric", "series")).hash()
        self._positions = placed.select("key", subject=subject, rank=pl.struct(shared).rle_id()).with_row_index("set")
        # Pieces are merged side by side, and share the connection.
        self._querying = threading.Lock()
        self._read = lru_cache(_GROUPS_KEPT)(self._read_anew)
        self._groups = lru_cache(None)(lambda position: row_groups([segments[position]]))

    def rows_of(self, piece: Piece) -> pa.Table:
        groups = [(each, n) for n in piece.segments for each in self._groups(n) if piece.reaches(*each.extent("time"))]
        groups.sort(key=lambda each: each[0].extent("time"))
        rows = pa.concat_tables(_within(self._read(*each), piece) for each in groups)
        order = self._table.order or [name for name in self._own if name != "time"]
        keys = pl.DataFrame(rows.select(["key", "time", *order])).with_row_index("position")
        keys = keys.join(self._positions, "key", "left", maintain_order="left")
        alike = keys.select(pl.struct(_ALIKE[self._census.table]).hash()).to_series()
        if _is_tied(np.sort(alike.to_numpy())).any():
            suspects = keys.with_columns(alike=alike).filter(alike.is_duplicated())
            keys = keys.join(self._repeats(rows, suspects), "position", "anti", maintain_order="left")
        return self._whole(rows, keys.select("position", "set")[_in_order(keys, order)]).select(self._names)

    def _read_anew(self, group: RowGroup, segment: int) -> pa.Table:
        rows = group.read([*self._own, "line"], [*self._census.coded, "source"])
        columns = {name: _as_stored(rows[name]) for name in (*self._own, "line", "source")}
        columns |= {
            "key": self._census.keys(rows).to_arrow(),
            "segment": pa.repeat(pa.scalar(segment, pa.int32()), len(rows)),
        }
        return pa.table(columns | ({"peer": self._peers(rows)} if "peer" in self._names else {}))

    def _peers(self, rows: pa.Table) -> Any:
        has_messages = {"producer", "consumer"} & set(rows["kind"].unique().to_pylist())
        if rows["attributes"].null_count == len(rows) and not has_messages:
            return pa.chunked_array([pa.nulls(len(rows), pa.large_string())])
        with self._querying:
            self._db.bind("calls", rows.select(["kind", "operation", "attributes"]))
            return _as_stored(self._db.arrow(named_text(__package__, "sql/peers.sql"))["peer"])

    def _repeats(self, rows: pa.Table, suspects: pl.DataFrame) -> pl.DataFrame:
        """Few events land twice, so only those that are alike are compared."""
        whole = as_text(pl.DataFrame(self._whole(rows, suspects, "line", "source")))
        with self._querying:
            self._db.bind("suspects", whole.with_columns(*suspects["position", "alike"], origin=suspects["key"]))
            return self._db.frame(named_text(__package__, "sql/repeats.sql").format(identity=self._table.identity))

    def _whole(self, rows: pa.Table, which: pl.DataFrame, *more: str) -> pa.Table:
        own = [name for name in (*self._own, *_MADE_HERE, *more) if name in rows.column_names]
        taken, sets = rows.select(own).take(which["position"].to_arrow()), which["set"].to_arrow()
        for name, column in self._placed.items():
            taken = taken.append_column(name, _taken(column, sets))
        return taken


def _taken(column: Any, positions: Any) -> Any:
    """With only the texts that those rows have, since a whole dictionary is written."""
    if not len(column.dictionary):
        return pa.nulls(len(positions), column.type)
    codes = column.indices.take(positions).dictionary_encode()
    return pa.DictionaryArray.from_arrays(codes.indices, column.dictionary.take(codes.dictionary))


def _in_order(keys: pl.DataFrame, tie_breakers: Sequence[str]) -> NDArray[np.intp]:
    """By time and subject, as one number. This sort merges the stretches that are in order already."""
    times, ranks = keys["time"].to_physical().to_numpy(), keys["rank"].to_numpy()
    numbers = (times - times.min()) * (int(ranks.max()) + 1) + ranks
    order = np.argsort(numbers, kind="stable")
    tied = np.flatnonzero(_is_tied(numbers[order]))
    among = keys.select(*tie_breakers, number=numbers)[order[tied]]
    order[tied] = order[tied][among.select(pl.arg_sort_by("number", *tie_breakers, nulls_last=True)).to_series()]
    return order


def _is_tied(ordered: NDArray[Any]) -> NDArray[np.bool_]:
    same = ordered[1:] == ordered[:-1]
    return np.asarray(np.append(same, False) | np.append(False, same))


def _within(rows: pa.Table, piece: Piece) -> pa.Table:
    times = rows["time"].cast(pa.int64()).to_numpy()
    inside = (times >= piece.start_us) & (times < piece.end_us)
    return rows if inside.all() else rows.filter(pa.array(inside))


def _as_stored(column: Any) -> Any:
    """Segments' writers differ in their type of text."""
    if pa.types.is_dictionary(column.type):
        return column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    return column.cast(pa.large_string()) if column.type in (pa.string(), pa.string_view()) else column
