"""Attributes, events and links are kept as JSON text, scrubbed and within limits."""

from collections.abc import Callable

import polars as pl

from observability_assets.identity.labels import LOCATING, pattern_of
from resources.lake.database import Database
from resources.lake.scrubbing import MAY_HOLD_SECRET, scrub_values
from resources.sources.columns import JSON_LISTS, JSON_OBJECTS

# A column of a row may take this many bytes. Beyond that its values are cut, and if that is not enough it is dropped.
MAX_BYTES = 32_768
MAX_VALUE = 1024
MAX_MESSAGE = 65_536
_TOKEN = r'"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*|[^"\d-]+'


def kept(chunk: pl.DataFrame, db: Database | None = None) -> pl.DataFrame:
    """Adds `dropped`, which names a column that lost something. Without `db`, the JSON is known to be valid."""
    chunk = chunk.with_columns(dropped=pl.lit(None, pl.String))
    for name in (name for name in (*JSON_OBJECTS, *JSON_LISTS) if name in chunk and _has_values(chunk[name])):
        if not db and not chunk.select(_needs_cleaning(pl.col(name))).item():
            continue
        # A sender repeats its resource on every row.
        texts = chunk[name].unique() if name == "resource" else chunk[name]
        cleaned, lost = _cleaned(texts, "[" if name in JSON_LISTS else "{", db)
        if name == "resource":
            cleaned, lost = (chunk[name].replace_strict(texts, each) for each in (cleaned, lost))
        chunk = chunk.with_columns(cleaned.alias(name), dropped=pl.when(lost).then(pl.lit(name)).otherwise("dropped"))
    if "message" in chunk and (is_long := chunk["message"].str.len_bytes() > MAX_MESSAGE).any():
        is_long &= chunk["message"].str.len_chars() > MAX_MESSAGE
        dropped = pl.when(is_long).then(pl.lit("message")).otherwise("dropped")
        chunk = chunk.with_columns(pl.col("message").str.slice(0, MAX_MESSAGE), dropped=dropped)
    return chunk


def resource_among(attributes: pl.Series) -> pl.Series:
    """A user's own table has one set of attributes. These are the ones that say where its component runs."""
    pairs = attributes.str.extract_all(pattern_of(*LOCATING)).list.join(",")
    return ("{" + pairs + "}").replace("{}", None)


def _has_values(column: pl.Series) -> bool:
    return column.null_count() < len(column)


def _needs_cleaning(texts: pl.Expr) -> pl.Expr:
    return (texts.str.contains(MAY_HOLD_SECRET) | (texts.str.len_bytes() > MAX_BYTES)).any()


def _cleaned(texts: pl.Series, opening: str, db: Database | None) -> tuple[pl.Series, pl.Series]:
    """The texts, and which of them lost something."""
    is_bad = pl.repeat(False, len(texts), eager=True)
    if db:
        db.bind("texts", texts.to_frame("text"))
        is_valid = db.frame("SELECT json_valid(text) AND starts_with(text, $opening) FROM texts", {"opening": opening})
        is_bad = ~is_valid.to_series().fill_null(True)
        texts = texts.set(is_bad, None)
    texts = _rewritten(texts, texts.str.contains(MAY_HOLD_SECRET), scrub_values)
    is_long = (texts.str.len_bytes() > MAX_BYTES).fill_null(False)
    texts = _rewritten(texts, is_long, lambda keys, values: values.str.slice(0, MAX_VALUE))
    return texts.set(texts.str.len_bytes() > MAX_BYTES, None), is_bad | is_long


def _rewritten(texts: pl.Series, where: pl.Series, change: Callable[[pl.Series, pl.Series], pl.Series]) -> pl.Series:
    """Changes the texts and numbers inside JSON, given each one's key. What it leaves is still JSON."""
    if not len(rows := where.arg_true()):
        return texts
    token = pl.col("token")
    quoted, is_number = token.str.starts_with('"'), token.str.contains(r"^-?\d")
    tokens = (
        pl.DataFrame({"row": rows, "token": texts.gather(rows).str.extract_all(_TOKEN)})
        .explode("token")
        .with_columns(
            value=pl.when(quoted).then(token).str.json_path_match("$").fill_null(pl.when(is_number).then(token))
        )
        .with_columns(key=pl.when(token.shift().str.contains(r"^\s*:\s*\[?\s*$")).then(pl.col("value").shift(2)))
    )
    changed = pl.struct(v=change(tokens["key"].fill_null(""), tokens["value"]))
    encoded = changed.struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
    tokens = tokens.with_columns(
        token=pl.when(changed.struct.field("v") != pl.col("value")).then(encoded).otherwise(token)
    )
    return texts.clone().scatter(rows, tokens.group_by("row", maintain_order=True).agg(token.str.join())["token"])
