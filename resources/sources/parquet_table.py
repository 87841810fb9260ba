"""Parquet as chunks of text cells."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from resources.sources.csv_file import plain
from resources.sources.decoding import select
from resources.sources.table_attributes import keys_among, object_of, with_attributes

CHUNK_ROWS = 200_000


def chunks(parquet: pq.ParquetFile, theirs: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    spelling = {plain(name): name for name in parquet.schema_arrow.names}
    present = {ours: spelling[plain(name)] for ours, name in theirs.items() if plain(name) in spelling}
    flat = keys_among(parquet.schema_arrow.names) if "attributes" in theirs else {}
    first = 1
    for batch in parquet.iter_batches(CHUNK_ROWS, columns=sorted({*present.values(), *flat.values()})):
        columns: dict[str, Any] = {ours: batch[name] for ours, name in present.items()}
        attributes = {key: batch[name] for key, name in flat.items()}
        if "attributes" in columns and pa.types.is_struct(columns["attributes"].type):
            fields = columns.pop("attributes")
            attributes = {**dict(zip(fields.type.names, fields.flatten(), strict=True)), **attributes}
        chunk = pl.DataFrame({ours: _text(column) for ours, column in columns.items()})
        if attributes:
            chunk = with_attributes(chunk, object_of({key: _text(column) for key, column in attributes.items()}))
        yield chunk.with_row_index("line", first)
        first += len(batch)


def _text(column: Any) -> pl.Series:
    if pa.types.is_nested(column.type):
        return select("json_text", pa.table({"nested": column})).to_series()
    try:
        return pl.Series(column.cast(pa.string()))
    except pa.ArrowInvalid:
        # Bytes that are no text, as ids often are.
        return pl.Series(column).bin.encode("hex")
