"""JSON Lines, or a JSON list of records, as chunks of text cells."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from resources.sources.csv_file import plain
from resources.sources.decoding import select
from resources.sources.reading import suffix
from resources.sources.table_attributes import keys_among, with_attributes, without_nulls
from resources.sources.text_file import UNDECODED, line_chunks, read_text, wrong_encoding

# Half of an emoji is what a logger leaves when it cuts a text short. The group holds the escapes that are whole.
_HALF_A_PAIR = r"(\\\\|\\u(?i:d[89ab]\w\w)\\u(?i:d[c-f]\w\w))|\\u(?i:d[89a-f]\w\w)"


def records(file: Path, encoding: str) -> Iterator[pl.DataFrame]:
    """Columns `line` and `text`. In a list, a record's line is its place in the list."""
    for number, lines in enumerate(line_chunks(file, encoding, marking=True)):
        may_be_list = number == 0 and suffix(file) == ".json" and _first_character(lines["text"]) == "["
        if may_be_list:
            whole = pl.DataFrame({"text": [read_text(file, encoding, marking=True)]})
            if len(items := select("json_list", _mended(whole).to_arrow())):
                yield items.with_row_index("line", 1)
                return
        yield _mended(lines)


def keys_of(lines: pl.DataFrame) -> list[str]:
    return select("json_keys", lines.to_arrow())["key"].to_list()


def cells_of(lines: pl.DataFrame, keys: Sequence[str], theirs: Mapping[str, str], encoding: str) -> pl.DataFrame:
    """The fields that `theirs` names, whatever the case and spacing of their keys, under our names."""
    names = set(map(plain, theirs.values()))
    wanted = [key for key in keys if plain(key) in names]
    flat = set(keys_among(keys).values()) if "attributes" in theirs else set()
    others = json.dumps(dict.fromkeys(key for key in keys if key not in flat)) if flat else ""
    paths = ["/" + key.replace("~", "~0").replace("/", "~1") for key in wanted]
    found = select("json_cells", lines.to_arrow(), paths=paths or ["/"], others=others)
    cells = {
        ours: pl.coalesce(
            *(pl.col("cells").list.get(place) for place, key in enumerate(wanted) if plain(key) == plain(name)),
            pl.lit(None, pl.String),
        )
        for ours, name in theirs.items()
    }
    chunk = found.select("line", "problem", "raw", **cells)
    if len(undecoded := lines.filter(pl.col("text").str.contains(UNDECODED, literal=True))):
        problem = pl.when(pl.col("line").is_in(undecoded["line"].implode())).then(pl.lit(wrong_encoding(encoding)))
        chunk = chunk.with_columns(problem=pl.coalesce(problem, "problem"))
    return with_attributes(chunk, _without_prefix(found["flat"], flat)) if flat else chunk


def _without_prefix(objects: pl.Series, keys: set[str]) -> pl.Series:
    for prefix in {key[: key.index(".") + 1] for key in keys}:
        objects = objects.str.replace_all(f',"{prefix}', ',"', literal=True)
        objects = objects.str.replace(f'{{"{prefix}', '{"', literal=True)
    return without_nulls(objects)


def _first_character(texts: pl.Series) -> str:
    return "".join(texts.head(10)).lstrip()[:1]


def _mended(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.with_columns(pl.col("text").str.replace_all(_HALF_A_PAIR, "$1"))
