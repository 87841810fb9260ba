"""Attributes in a user's own table: one JSON object, columns named `attributes.<key>`, or both."""

import json
from collections.abc import Iterable, Mapping

import polars as pl

from resources.sources.decoding import select

PREFIX = "attributes."
# A table may have a column of one of these names that means something else.
_SHAPES = {"resource": r'^\s*\{\s*["}]', "events": r"^\s*\[\s*\{", "links": r"^\s*\[\s*\{", "buckets": r"^\s*\["}
_CHOICES = {"type": ["gauge", "counter", "delta"], "temporality": ["cumulative", "delta"]}


def keys_among(names: Iterable[str]) -> dict[str, str]:
    """Each attribute's key, and the name of its column."""
    found = {name.strip()[len(PREFIX) :]: name for name in names if name.strip().lower().startswith(PREFIX)}
    return {key: name for key, name in found.items() if key}


def object_of(columns: Mapping[str, pl.Series]) -> pl.Series:
    """Each row's filled cells as a JSON object. Pasting texts together is much faster than encoding them."""
    parts: list[pl.Expr] = []
    for key, cells in columns.items():
        opening, values = f',{json.dumps(key, ensure_ascii=False)}:"', pl.lit(_escaped(cells))
        if cells.null_count() or (cells == "").any():
            parts.append(pl.when(values != "").then(pl.concat_str(pl.lit(opening), values, pl.lit('"'))))
        else:
            parts += [pl.lit(opening), values, pl.lit('"')]
    pairs = pl.select(pl.concat_str(*parts, pl.lit("}"), ignore_nulls=True)).to_series()
    return ("{" + pairs.str.strip_prefix(",")).replace("{}", None)


def with_attributes(chunk: pl.DataFrame, more: pl.Series) -> pl.DataFrame:
    """Where both have a key, `more` wins."""
    if "attributes" in chunk and chunk["attributes"].null_count() < len(chunk):
        more = select("merged_attributes", chunk.select("attributes", more=more).to_arrow()).to_series()
    return chunk.with_columns(attributes=more)


def without_unrelated(chunk: pl.DataFrame) -> pl.DataFrame:
    checked = [pl.when(pl.col(name).str.contains(shape)).then(name) for name, shape in _SHAPES.items() if name in chunk]
    for name in _CHOICES.keys() & chunk.columns:
        word = pl.col(name).str.strip_chars().str.to_lowercase()
        checked.append(pl.when(word.is_in(_CHOICES[name])).then(word))
    return chunk.with_columns(checked)


def _escaped(cells: pl.Series) -> pl.Series:
    if not pl.select(pl.lit(cells).str.join().str.contains(r'["\\\x00-\x1f]')).item():
        return cells
    encoded = pl.struct("v").struct.json_encode().str.strip_prefix('{"v":"').str.strip_suffix('"}')
    return cells.to_frame("v").select(pl.when(pl.col("v").is_not_null()).then(encoded)).to_series()
