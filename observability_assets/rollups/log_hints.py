"""A quick search of lines in lower case for those whose level or status may say "error" without the word."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# Each pattern begins with one of a few plain texts, which makes its search several times as fast.
_SUSPECT_FIELDS = (
    r"""(?:level|lvl|severity|priority)[a-z_]*\\?["']?[:=] ?\\?["']?(?:[1-3](?:[^0]|$)|[efc]|al|[4-8]0)"""
    r"""|(?:status|code)\\?["']?[:=] ?\\?["']?5[0-9][0-9]|" 5[0-9][0-9]| 50[0-4] [-0-9(|i]"""
)
_SUSPECT_HEAD = r'err[^o]|erro[^r]|ftl|fata|crit|crt[ \]]|emerg|alert[\]:]|\[[ef]\]|\[[ec] | [ef][ !]|"[ef]"'
_HEAD_BYTES = 64
_BLOCK_LINES = 16


def in_fields(lowered: Any, each_line: pl.Series) -> NDArray[np.bool_]:
    found = _in_block(lowered, _SUSPECT_FIELDS)
    rows = np.flatnonzero(found)
    found[rows] = each_line.gather(rows).str.contains(_SUSPECT_FIELDS).to_numpy()
    return found


def in_heads(lowered: Any) -> NDArray[np.bool_]:
    heads: Any = pc.binary_slice(lowered.cast(pa.large_binary()), 0, _HEAD_BYTES)
    starts, text = _bytes_of(heads)
    # A character that was cut in two would not be text.
    text = text & 0x7F
    heads = pa.Array.from_buffers(pa.large_string(), len(heads), [None, pa.py_buffer(starts), pa.py_buffer(text)])
    found = _in_block(heads, _SUSPECT_HEAD)
    rows = np.flatnonzero(found)
    found[rows] = pl.Series(heads.take(rows)).str.contains(_SUSPECT_HEAD).to_numpy()
    if len(text):
        # As klog's E0517, and syslog's <11>.
        first, second = (text.take(starts[:-1] + place, mode="clip") for place in (0, 1))
        found |= (first == ord("<")) | ((first == ord("e")) | (first == ord("f"))) & (second < ord("a"))
    return found


def _in_block(lines: Any, pattern: str) -> NDArray[np.bool_]:
    """Whether each line's block has the pattern. Starting a search costs more than going through a line."""
    starts, text = _bytes_of(lines)
    edges: Any = np.append(starts[:-1:_BLOCK_LINES], starts[-1])
    blocks = pa.Array.from_buffers(pa.large_string(), len(edges) - 1, [None, pa.py_buffer(edges), pa.py_buffer(text)])
    return pl.Series(blocks).str.contains(pattern).to_numpy().repeat(_BLOCK_LINES)[: len(lines)]


def _bytes_of(lines: Any) -> tuple[Any, Any]:
    """Where each line starts and the last one ends, and the bytes of them all."""
    _, starts, text = lines.cast(pa.large_binary()).buffers()
    return np.frombuffer(starts, np.int64)[lines.offset :][: len(lines) + 1], np.frombuffer(text or b"", np.uint8)
