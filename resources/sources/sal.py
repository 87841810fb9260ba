"""A server admin log: lines such as `* 09:18 nick: text` under headings such as `== 2024-07-21 ==`."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.text_file import line_chunks

_HEADING = r"^\s*[=#]*\s*(\d{4}-\d\d-\d\d)\s*=*\s*$"
_ENTRY = r"^\s*\*\s*(?<clock>\d\d?:\d\d)\s+(?<author>[^\s:@]+)(?:@\S+?)?:\s+(?<summary>.*)"


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, [".wiki", ".txt", ".md", ".log"]):
        yield Reading(file, "changes", _entries(file, options))


def _entries(file: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    text, day = pl.col("text"), None
    for chunk in line_chunks(file, options.encoding):
        dated = chunk.with_columns(day=text.str.extract(_HEADING).forward_fill().fill_null(pl.lit(day, pl.String)))
        day = dated["day"][-1]
        entries = (
            dated.filter(text.str.contains(r"^\s*\*\s*\d")).with_columns(text.str.extract_groups(_ENTRY)).unnest("text")
        )
        yield entries.select(
            "line",
            "author",
            time=pl.format("{} {}", "day", pl.col("clock").str.zfill(5)),
            summary=pl.col("summary").str.replace_all(r"\[\[(?:[^\]|]*\|)?([^\]]*)\]\]", "$1"),
            problem=pl.when(pl.col("clock").is_null())
            .then(pl.lit("not an entry like '* 09:18 nick: text'"))
            .when(pl.col("day").is_null())
            .then(pl.lit("no heading like '== 2024-07-21 ==' stands above it")),
        )
