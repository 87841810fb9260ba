"""Attributes in a user's own table: one JSON object, columns named `attributes.<key>`, or both."""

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
    """Each row's filled cells as a JSON object."""
    filled = {key: cells.replace("", None) if (cells == "").any() else cells for key, cells in columns.items()}
    objects = pl.DataFrame(filled).to_struct().struct.json_encode()
    return without_nulls(objects) if any(cells.null_count() for cells in filled.values()) else objects


def without_nulls(objects: pl.Series) -> pl.Series:
    """For JSON with no spaces between its parts."""
    pairs = ("," + objects.str.strip_prefix("{")).str.replace_all(r',"(?:[^"\\]|\\.)*":null', "")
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
