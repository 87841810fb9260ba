"""Reads spans once, in slices of time, for the three rollups that link them."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import polars as pl

from observability_assets.rollups import numbering, span_rollups
from observability_assets.rollups.linking import LOOK_BACK_US, Linked
from observability_assets.rollups.streaming import reaching
from observability_assets.rollups.tallies import MINUTE_US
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
    slices = list(_rolled_up(files["spans"], files["logs"], bounds))
    made = {each: [rollups[position] for rollups in slices] for position, each in enumerate(NAMES)}
    _waiting.update({(each, key): parts for each, parts in made.items() if each != name})
    for oldest in list(_waiting)[:-MAX_WAITING]:
        _waiting.pop(oldest, None)
    return made[name]


def _rolled_up(spans: Sequence[Path], logs: Sequence[Path], bounds: tuple[int, int]) -> Iterator[list[pl.DataFrame]]:
    with ThreadPoolExecutor(1) as thread:
        slices = _slices(spans, logs, bounds)
        # The next slice is read while this one is linked.
        following = thread.submit(next, slices, None)
        while current := following.result():
            following = thread.submit(next, slices, None)
            (start, end), recent, labels, lines = current
            is_own = (start <= _END) & (end > _END)
            if (own := recent.filter(is_own)).is_empty():
                continue
            is_relative = pl.col("is_producer") | pl.col("trace").is_in(own["trace"].implode())
            linked = Linked(
                pl.concat([own, recent.filter(~is_own).filter(is_relative)], rechunk=True), labels, len(own)
            )
            yield [
                span_rollups.operation_minutes(linked),
                span_rollups.span_shapes(linked, lines),
                span_rollups.call_edges(linked, (start, end)),
            ]


def _slices(
    spans: Sequence[Path], logs: Sequence[Path], bounds: tuple[int, int]
) -> Iterator[tuple[tuple[int, int], pl.DataFrame, pl.DataFrame, pl.DataFrame]]:
    """Each with the spans that have begun by its end, back as far as it looks, their labels, and the log lines."""
    reach = (bounds[0] - LOOK_BACK_US, bounds[1])
    span_groups, log_groups = (deque(reaching(paths, reach)) for paths in (spans, logs))
    recent, labels, lines = list[pl.DataFrame](), list[pl.DataFrame](), [_NO_LINES]
    for start, end in pairwise(_cuts(span_groups, bounds)):
        for rows, texts in map(numbering.spans_in, _begun(span_groups, end)):
            recent.append(rows)
            labels.append(texts)
        lines += map(numbering.lines_in, _begun(log_groups, end))
        if recent:
            is_needed = (start - LOOK_BACK_US <= _END) & (bounds[1] > _END)
            recent, lines = [pl.concat(recent).filter(is_needed)], [pl.concat(lines).filter(is_needed)]
            labels = [pl.concat(labels).unique("label")]
            yield (start, end), recent[0], labels[0], lines[0]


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
