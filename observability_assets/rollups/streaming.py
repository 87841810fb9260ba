"""Runs a tally over lake files, a row group at a time on each core, in memory that does not grow with them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from observability_assets.rollups.grouping import Groups
from observability_assets.rollups.tallies import MINUTE_US, PLACE, Bounds, Tally
from resources.config.cores import usable_cores
from resources.lake.background import side_by_side
from resources.lake.database import as_text
from resources.lake.row_groups import RowGroup, row_groups

GROUPS_A_BATCH = 8


def reaching(paths: Sequence[Path], bounds: tuple[int, int]) -> list[RowGroup]:
    return [each for each in row_groups(paths) if _may_reach(each, bounds)]


def tallied(tally: Tally, group: RowGroup, bounds: Bounds = None) -> pa.Table:
    return tally.count(_arrays(group.read(tally.columns, tally.coded)), bounds)


def minutes(tally: Tally, paths: Sequence[Path], schema: pa.Schema, bounds: tuple[int, int]) -> Iterator[pl.DataFrame]:
    """The rollup, in order, in one or more parts. `paths` are in order of time."""
    return side_by_side(partial(_finished, tally), _whole_minutes(tally, reaching(paths, bounds), schema, bounds))


def _whole_minutes(
    tally: Tally, groups: Sequence[RowGroup], schema: pa.Schema, bounds: tuple[int, int]
) -> Iterator[pa.Table]:
    nothing = _arrays(schema.empty_table())
    pending = tally.count(nothing | {name: nothing[name].dictionary_encode() for name in tally.coded}, None)
    with ThreadPoolExecutor(usable_cores()) as threads:
        for first in range(0, len(groups), GROUPS_A_BATCH):
            parts = threads.map(lambda each: tallied(tally, each, bounds), groups[first : first + GROUPS_A_BATCH])
            pending = merged(tally, [pending, *parts])
            for following in groups[first + GROUPS_A_BATCH :][:1]:
                is_complete = pc.field("minute") < following.extent("time")[0] // MINUTE_US
                yield pending.filter(is_complete)
                pending = pending.filter(~is_complete)
    yield pending


def _may_reach(group: RowGroup, bounds: tuple[int, int]) -> bool:
    first, last = group.extent("time")
    longest = group.extent("duration_us")[1] if "duration_us" in group.metadata.schema.names else 0
    return first < bounds[1] and last + longest >= bounds[0]


def merged(tally: Tally, parts: Sequence[pa.Table]) -> pa.Table:
    columns = _arrays(pa.concat_tables(parts).unify_dictionaries())
    keys = {name: column for name, column in columns.items() if name not in ("minute", *tally.merge)}
    groups = Groups(np.asarray(columns["minute"]), keys)
    return groups.table(**{name: groups.reduce(how, np.asarray(columns[name])) for name, how in tally.merge.items()})


def _finished(tally: Tally, rows: pa.Table) -> pl.DataFrame:
    keys = [name for name in rows.column_names if name not in tally.merge]
    return as_text(pl.DataFrame(rows)).sort(keys).select("minute", *PLACE, *tally.result)


def _arrays(table: pa.Table) -> dict[str, Any]:
    return {
        name: column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
