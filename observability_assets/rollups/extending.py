"""A rollup never uses later data, so new rows leave its earlier minutes as they are."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain, takewhile

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from observability_assets.datasets.formats import Parquet
from observability_assets.datasets.inputs import Inputs
from resources.config.clock import EPOCH, MINUTE, floor, minute_number
from resources.lake.database import ROWS_A_GROUP
from resources.lake.row_groups import row_groups


def extend(
    inputs: Inputs,
    name: str,
    schema: Parquet,
    tables: Sequence[str],
    hours: Sequence[datetime],
    rows_from: Callable[[datetime], Iterable[pl.DataFrame]],
) -> None:
    """Writes the rollup, which is in order of minutes. It counts the rows of its first table, and looks up others."""
    main, *others = tables
    since, made = inputs.hour, inputs.version(name, inputs.hour)
    if inputs.may_extend and made:
        changes = [_first_new_row(inputs, table, hour, made.inputs) for table in others for hour in hours]
        since = max(
            floor(min([unchanged_until(inputs, main, hours, made.inputs), *filter(None, changes)]), MINUTE), since
        )
    made_from = [path.name for path in inputs.files(main, hours)]
    made_from += [each for table in others for hour in hours for each in _segments(inputs, table, hour)]
    inputs.write(name, schema, chain(minutes_before(inputs, since), rows_from(since)), made_from)


def unchanged_until(inputs: Inputs, table: str, hours: Sequence[datetime], made_from: Sequence[str]) -> datetime:
    """Where the pieces that are still the same end."""
    same = list(takewhile(lambda path: path.name in made_from, inputs.files(table, hours)))
    return EPOCH + timedelta(microseconds=max((each.extent("time")[1] for each in row_groups(same[-1:])), default=0))


def minutes_before(inputs: Inputs, end: datetime) -> Iterator[pa.Table]:
    """Of the rollup as it is stored."""
    if end > inputs.hour and (path := inputs.own_file()):
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(ROWS_A_GROUP):
                is_earlier = pl.Series(batch["minute"]) < minute_number(end)
                yield pa.Table.from_batches([batch if is_earlier.all() else batch.filter(is_earlier.to_arrow())])


def _first_new_row(inputs: Inputs, table: str, hour: datetime, made_from: Sequence[str]) -> datetime | None:
    """A table that is looked up may be one small piece, which changes whenever anything lands."""
    if not (new := [n for n, name in enumerate(_segments(inputs, table, hour)) if name not in made_from]):
        return None
    rows = pl.scan_parquet(inputs.files(table, [hour]), glob=False).filter(pl.col("segment").is_in(new))
    first: datetime | None = rows.select(pl.min("time")).collect().item()
    return first


def _segments(inputs: Inputs, table: str, hour: datetime) -> list[str]:
    return version.inputs if (version := inputs.version(table, hour)) else []
