"""Groups rows by dictionary codes, with no hashing and no strings.

That is why the minute rollups run near the speed at which Parquet is decoded.
"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Codes = NDArray[np.intp]
How = Literal["sum", "max", "last"]
# Up to this many possible keys, a table of them all is quicker than a sort.
DENSE = 1 << 21
# These nearly always follow from the other keys, and checking that is cheaper than grouping by them.
IMPLIED = ("service", "node", "location", "series", "unit", "type")


class Groups:
    def __init__(self, minutes: NDArray[Any], keys: Mapping[str, Any]) -> None:
        """`keys` are Arrow dictionary arrays."""
        self._minutes, self._keys = minutes, keys
        first, last = (minutes.min(), minutes.max()) if len(minutes) else (0, 0)
        self._codes: Codes = np.subtract(minutes, first, out=working(len(minutes), np.intp))
        self._space = int(last - first) + 1
        for name in (name for name in keys if name not in IMPLIED):
            self._split(keys[name])
        self._settle()
        for column in (keys[name] for name in IMPLIED if name in keys and keys[name].null_count < len(minutes)):
            own, usual = _indices(column), working(len(minutes), np.int32)
            if (own[self._last_row].take(self._codes, out=usual, mode="clip") != own).any():
                self._split(column)
                self._settle()

    def count(self, where: Any = None) -> NDArray[np.int64]:
        """Of all rows, or of those where an Arrow array is true."""
        codes = self._codes if where is None else self._codes[np.asarray(pc.indices_nonzero(where))]
        return np.bincount(codes, minlength=self._space)[self._used]

    def reduce(self, how: How, values: NDArray[Any]) -> NDArray[Any]:
        reduced = np.zeros(self._space, values.dtype) if how == "sum" else values[self._last_row]
        if how != "last":
            (np.add if how == "sum" else np.maximum).at(reduced, self._codes, values)
        return reduced[self._used]

    def table(self, **measures: NDArray[Any]) -> pa.Table:
        rows = self._last_row[self._used]
        keys = {name: column.take(rows) for name, column in self._keys.items()}
        return pa.table({"minute": self._minutes[rows].astype(np.int32), **keys, **measures})

    def _split(self, column: Any) -> None:
        self._codes *= (size := len(column.dictionary) + 1)
        self._codes += _indices(column)
        self._space *= size
        if self._space > DENSE:
            distinct, self._codes = np.unique(self._codes, return_inverse=True)
            self._space = len(distinct)

    def _settle(self) -> None:
        """Finds each code's last row, or -1. Gaps between the codes are closed if they outnumber the rows."""
        self._last_row = np.full(self._space, -1, np.int32)
        self._last_row[self._codes] = np.arange(len(self._codes), dtype=np.int32)
        self._used = np.flatnonzero(self._last_row >= 0)
        if self._space > len(self._codes):
            numbers, self._last_row = self._last_row, self._last_row[self._used]
            numbers[self._used] = np.arange(len(self._used))
            self._used = np.arange(len(self._used))
            self._codes, self._space = numbers.take(self._codes).astype(np.intp), len(self._used)


def working(length: int, kind: type[np.generic]) -> NDArray[Any]:
    """From Arrow's pool, which keeps its pages. NumPy's would be faulted in anew for every row group."""
    return np.frombuffer(memoryview(pa.allocate_buffer(length * np.dtype(kind).itemsize)), kind)


def _indices(column: Any) -> NDArray[np.int32]:
    """Null comes after the last."""
    return np.asarray(column.indices.fill_null(len(column.dictionary)) if column.null_count else column.indices)
