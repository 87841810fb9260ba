"""IRC logs: `[2024-07-21 21:04:05] <nick> text`, or the same with the date in the file's name."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.text_file import line_chunks

_DAY = r"(\d{4})-?(\d\d)-?(\d\d)"
_SAID = (
    r"^\s*\[?(?:(?<day>\d{4}-\d\d-\d\d)[T ])?(?<clock>\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+][\d:]+)?)\]?"
    r"(?:\s+<[ @+%~&]?|\t[@+%~&]?)(?<author>[\w\[\]\\^{|}`][^\s>]*)(?:> ?|\t)(?<message>.*)"
)


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, [".log", ".txt"]):
        yield Reading(file, "chat", _messages(file, options))


def _messages(file: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    named = re.search(_DAY, file.name)
    day = pl.col("day").fill_null(pl.lit("-".join(named.groups()) if named else None, pl.String))
    channel = re.sub(_DAY, "", file.name.split(".")[0]).strip("#_- ") or file.absolute().parent.name.lstrip("#")
    for chunk in line_chunks(file, options.encoding):
        # Joins, parts and topics are not messages.
        said = chunk.with_columns(pl.col("text").str.extract_groups(_SAID)).unnest("text").drop_nulls("author")
        yield said.select(
            "line",
            "author",
            pl.col("message").str.replace_all(r"\x03\d{0,2}(,\d{1,2})?|[\x02\x0f\x16\x1d\x1f]", ""),
            time=pl.format("{} {}", day, "clock"),
            channel=pl.lit(channel),
            problem=pl.when(day.is_null()).then(pl.lit("no date; put it in the file's name, as 2024-07-21.log")),
        )
