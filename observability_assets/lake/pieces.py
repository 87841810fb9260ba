"""A large hour of telemetry is kept as several files, each for a stretch of its time.

So a piece is sorted in memory, and new rows cost only the pieces that they fall in.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from observability_assets.lake.tables import TABLES
from resources.config.clock import microseconds
from resources.lake.partition import PIECE, Place, Segment

ROWS_A_PIECE = 250_000
# An hour, made a power of two so that every half is whole seconds.
_SECONDS = 4096


@dataclass(frozen=True)
class Piece:
    # Its name in the manifest. The last piece has the table's own.
    name: str
    # The positions of the segments that have rows in it, and how many rows those are.
    segments: Sequence[int]
    rows: int
    start_us: int = 0
    end_us: int = 2**62

    def reaches(self, first_us: int, last_us: int) -> bool:
        return first_us < self.end_us and last_us >= self.start_us


def pieces_of(table: str, hour: Place, segments: Sequence[Segment], paths: Sequence[Path]) -> list[Piece]:
    rows = sum(each.rows for each in segments)
    if rows <= ROWS_A_PIECE or not TABLES[table].is_telemetry:
        return [Piece(table, range(len(segments)), rows)]
    assert isinstance(hour, datetime)
    origin = microseconds(hour)
    counts = [_rows_by_second(path, origin) for path in paths]
    bounds = [0, *_cuts(np.sum(counts, axis=0), 0, _SECONDS), _SECONDS]
    by_piece = np.add.reduceat(counts, bounds[:-1], axis=1).T
    return [
        Piece(
            table if end == _SECONDS else f"{table}{PIECE}{start:04}",
            np.flatnonzero(own).tolist(),
            int(own.sum()),
            origin + start * 10**6,
            origin + end * 10**6,
        )
        for (start, end), own in zip(pairwise(bounds), by_piece, strict=True)
    ]


@lru_cache(maxsize=512)
def _rows_by_second(segment: Path, origin_us: int) -> NDArray[np.int64]:
    """The build asks, and then its check. A segment's name holds its hash."""
    times = pl.read_parquet(segment, columns=["time"], glob=False)["time"].to_physical().to_numpy()
    return np.bincount((times - origin_us) // 10**6, minlength=_SECONDS)


def _cuts(counts: NDArray[np.int64], start: int, end: int) -> Iterator[int]:
    """By halving. More rows then add cuts and never move one, so the other pieces stay as they are."""
    middle = (start + end) // 2
    if counts[start:end].sum() > ROWS_A_PIECE and start < middle:
        yield from _cuts(counts, start, middle)
        if counts[start:middle].any() and counts[middle:end].any():
            yield middle
        yield from _cuts(counts, middle, end)
