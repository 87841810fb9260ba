"""Short attributes go straight from protobuf to JSON. A general decoder takes several times as long over them.

An encoded KeyValue is 0x0A, the key's length, the key, 0x12, the value's length, a tag for its type, and its payload.
A length under 128 is one byte.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_KEY, _VALUE = 0x0A, 0x12
_STRING, _BOOL, _INT, _DOUBLE = 0x0A, 0x10, 0x18, 0x21
_SHORT = 128
# Room to look past the end of a pair that is cut short.
_PADDING = np.zeros(512, np.uint8)
# By the number of bytes in a varint: those bytes, and the bits that say that another follows.
_BYTES = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_MORE = _BYTES >> np.uint64(8) & np.uint64(0x8080_8080_8080_8080)
_TEXT = pa.large_string()
_Numbers = NDArray[Any]


def short_members(pairs: Any) -> Iterator[tuple[_Numbers, Any]]:
    """Positions among the pairs, and each one's `"key":value`. Whatever is long, nested or unusual is left out."""
    offsets = np.frombuffer(pairs.buffers()[1], np.int32, len(pairs) + 1, 4 * pairs.offset).astype(np.int64)
    data = np.concatenate([np.frombuffer(pairs.buffers()[2], np.uint8), _PADDING])
    start, end = offsets[:-1], offsets[1:]
    key_end = start + 2 + data[start + 1]
    payload = key_end + 3
    size = end - payload
    is_short = (data[start] == _KEY) & (data[start + 1] < _SHORT) & (data[key_end] == _VALUE)
    is_short &= (data[key_end + 1] == size + 1) & (size > 0) & (size + 1 < _SHORT)
    tags = data[key_end + 2] * is_short
    for tag, read in ((_STRING, _strings), (_INT, _ints), (_DOUBLE, _doubles), (_BOOL, _bools)):
        if len(rows := np.flatnonzero(tags == tag)):
            keys, is_plain = _texts(data, start[rows] + 2, key_end[rows])
            values, is_sound = read(data, payload[rows], size[rows])
            quote = '"' if tag == _STRING else ""
            parts: list[Any] = [_scalar('"'), keys, _scalar('":' + quote), values, _scalar(quote), _scalar("")]
            members: Any = pc.binary_join_element_wise(*parts)
            is_done = is_plain & is_sound
            yield (rows, members) if is_done.all() else (rows[is_done], members.filter(is_done))


def _scalar(text: str) -> Any:
    return pa.scalar(text, _TEXT)


def _texts(data: _Numbers, start: _Numbers, end: _Numbers) -> tuple[Any, _Numbers]:
    """Those stretches of the data, and whether each is ASCII that JSON need not escape."""
    cuts = np.column_stack([start, end]).ravel()
    buffers: list[Any] = [None, pa.py_buffer(cuts.data), pa.py_buffer(data.data)]
    texts: Any = pa.Array.from_buffers(_TEXT, len(cuts) - 1, buffers).take(np.arange(0, len(cuts), 2))
    ends = np.cumsum(end - start)
    signed = np.frombuffer(texts.buffers()[2], np.int8, ends[-1])
    odd = np.flatnonzero((signed < ord(" ")) | (signed == ord('"')) | (signed == ord("\\")))
    is_plain = np.ones(len(start), bool)
    is_plain[np.searchsorted(ends, odd, "right")] = False
    return texts, is_plain


def _strings(data: _Numbers, start: _Numbers, size: _Numbers) -> tuple[Any, _Numbers]:
    texts, is_plain = _texts(data, start + 1, start + size)
    return texts, is_plain & (data[start] == size - 1)


def _words(data: _Numbers, start: _Numbers) -> _Numbers:
    return np.asarray(sliding_window_view(data, 8).view("<u8")[start, 0])


def _ints(data: _Numbers, start: _Numbers, size: _Numbers) -> tuple[Any, _Numbers]:
    fits, size = size <= 8, np.minimum(size, 8)
    words = _words(data, start) & _BYTES[size]
    numbers: Any = sum(words >> np.uint64(n) & np.uint64(0x7F << 7 * n) for n in range(size.max()))
    return pa.array(numbers).cast(_TEXT), fits & (words & np.uint64(0x8080_8080_8080_8080) == _MORE[size])


def _doubles(data: _Numbers, start: _Numbers, size: _Numbers) -> tuple[Any, _Numbers]:
    numbers = _words(data, start).view("<f8")
    return pl.Series(numbers).cast(pl.String).to_arrow(), (size == 8) & np.isfinite(numbers)


def _bools(data: _Numbers, start: _Numbers, size: _Numbers) -> tuple[Any, _Numbers]:
    return pa.array(data[start] == 1).cast(_TEXT), (size == 1) & (data[start] <= 1)
