"""Reads spans once, in slices of time, for the three rollups that link them."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import polars as pl

from observability_assets.rollups import numbering, span_rollups
from observability_assets.rollups.linking import LOOK_BACK_US, Linked
from observability_assets.rollups.streaming import reaching
from observability_assets.rollups.tallies import MINUTE_US
from resources.lake.background import side_by_side
from resources.lake.row_groups import RowGroup

NAMES = ("operation_minutes", "span_shapes", "call_edges")
SPANS_A_SLICE = 700_000
# A run builds one rollup for all of its hours, and then the next.
MAX_WAITING = 64
_END = pl.col("end_us")
_NO_LINES = pl.DataFrame(schema={"trace": pl.UInt64, "id": pl.UInt64, "end_us": pl.Int64})
# What was made along with another rollup, until it is asked for. A file's name holds its hash, so none goes stale.
_waiting: dict[object, list[pl.DataFrame]] = {}


def minutes(name: str, files: Mapping[str, Sequence[Path]], bounds: tuple[int, int]) -> list[pl.DataFrame]:
    """The rollup, in parts that are in order of time."""
    key = (*files["spans"], *files["logs"], bounds)
    if (parts := _waiting.pop((name, key), None)) is not None:
        return parts
    slices = _slices(files["spans"], files["logs"], bounds)
    done = list(filter(None, side_by_side(partial(_rolled_up, last_us=bounds[1]), slices)))
    made = {each: [rollups[position] for rollups in done] for position, each in enumerate(NAMES)}
    _waiting.update({(each, key): parts for each, parts in made.items() if each != name})
    for oldest in list(_waiting)[:-MAX_WAITING]:
        _waiting.pop(oldest, None)
    return made[name]


@dataclass(frozen=True)
class _Slice:
    """The spans that have begun by its end, back at least as far as it looks, their labels, and the log lines."""

    start_us: int
    end_us: int
    spans: Sequence[pl.DataFrame]
    labels: pl.DataFrame
    lines: Sequence[pl.DataFrame]


def _rolled_up(part: _Slice, last_us: int) -> list[pl.DataFrame] | None:
    recent, is_own = pl.concat(part.spans), (part.start_us <= _END) & (part.end_us > _END)
    if (own := recent.filter(is_own)).is_empty():
        return None
    is_needed = (part.start_us - LOOK_BACK_US <= _END) & (last_us > _END)
    in_own_trace = pl.col("trace").is_in(own["trace"].unique().implode())
    relatives = recent.filter(is_needed & ~is_own & (pl.col("is_producer") | in_own_trace))
    linked = Linked(pl.concat([own, relatives], rechunk=True), part.labels, len(own))
    return [
        span_rollups.operation_minutes(linked),
        span_rollups.span_shapes(linked, pl.concat([_NO_LINES, *part.lines]).filter(is_needed & in_own_trace)),
        span_rollups.call_edges(linked, (part.start_us, part.end_us)),
    ]


def _slices(spans: Sequence[Path], logs: Sequence[Path], bounds: tuple[int, int]) -> Iterator[_Slice]:
    reach = (bounds[0] - LOOK_BACK_US, bounds[1])
    span_groups, log_groups = (deque(reaching(paths, reach)) for paths in (spans, logs))
    recent, labels, lines = list[pl.DataFrame](), numbering.NO_LABELS, list[pl.DataFrame]()
    for start, end in pairwise(_cuts(span_groups, bounds)):
        for group in _begun(span_groups, end):
            rows, labels = numbering.spans_in(group, labels)
            recent.append(rows)
        lines += map(numbering.lines_in, _begun(log_groups, end))
        recent, lines = (_ending_from(start - LOOK_BACK_US, each) for each in (recent, lines))
        if recent:
            yield _Slice(start, end, [*recent], labels, [*lines])


def _ending_from(since_us: int, parts: Sequence[pl.DataFrame]) -> list[pl.DataFrame]:
    """Only a part that has earlier rows is copied."""
    kept = (each if (is_kept := each["end_us"] >= since_us).all() else each.filter(is_kept) for each in parts)
    return list(filter(len, kept))


def _begun(groups: deque[RowGroup], end_us: int) -> Iterator[RowGroup]:
    while groups and groups[0].extent("time")[0] < end_us:
        yield groups.popleft()


def _cuts(groups: Sequence[RowGroup], bounds: tuple[int, int]) -> list[int]:
    """On whole minutes, so a slice is larger where one minute is."""
    cuts, rows = [bounds[0]], 0
    for group in groups:
        minute = group.extent("time")[0] // MINUTE_US * MINUTE_US
        if rows + group.rows > SPANS_A_SLICE and cuts[-1] < minute:
            cuts, rows = [*cuts, minute], 0
        rows += group.rows
    return [*cuts, bounds[1]]
