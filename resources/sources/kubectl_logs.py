"""What `kubectl logs --timestamps` prints, with or without `--prefix`."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from resources.config.errors import InputError
from resources.sources.csv_file import HEADER_SEARCH_LINES
from resources.sources.text_file import UNDECODED, line_chunks, naming, open_text

SUFFIXES = (".log", ".txt")
_PREFIX = r"\[pod/(?P<pod>[\w.-]+)/(?P<container>[\w.-]+)\] ?"
_TIME = r"(?P<time>\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+]\d\d:\d\d))(?: |$)"
# In the container runtime's own files, under /var/log/pods.
_STREAM = r"(?:std(?:out|err) [FP](?: |$))?"


def is_output(file: Path, encoding: str) -> bool:
    with naming(file, encoding), open_text(file, encoding, marking=True) as text:
        return any(re.match(f"(?:{_PREFIX})?{_TIME}", text.readline(1 << 16)) for _ in range(HEADER_SEARCH_LINES))


def check_has_times(file: Path, encoding: str) -> None:
    with naming(file, encoding), open_text(file, encoding, marking=True) as text:
        if re.match(_PREFIX, text.readline(1 << 16)):
            raise InputError(f"{file} has no times; run kubectl logs with --timestamps")


def chunks(file: Path, encoding: str) -> Iterator[pl.DataFrame]:
    """With no prefix, the file is named for its component."""
    name, last_time = re.sub(r"(?i)(\.(log|txt|out))?(\.gz)?$", "", file.name), None
    for lines in line_chunks(file, encoding, marking=True):
        text = pl.col("text").str.replace_all(UNDECODED, "\ufffd", literal=True)
        parts = text.str.extract_groups(f"^(?:{_PREFIX})?(?:{_TIME}{_STREAM})?(?P<message>.*)").struct.unnest()
        rows = _joined(lines.filter(text.str.contains(r"\S")).select("line", parts))
        # A record may go on from the chunk before.
        rows = rows.with_columns(pl.col("time").fill_null(pl.lit(last_time, pl.String)))
        last_time = rows["time"][-1] if len(rows) else last_time
        resource = pl.format('{{"k8s.pod.name":"{}","k8s.container.name":"{}"}}', "pod", "container")
        component = pl.when(pl.col("pod").is_null()).then(pl.lit(name))
        yield rows.select("line", "time", "message", resource=resource, component=component)


def _joined(rows: pl.DataFrame) -> pl.DataFrame:
    """A line with no time goes on from its container's last line, as in a stack trace."""
    if not rows["time"].null_count():
        return rows
    timed = pl.col("time").is_not_null()
    sender = pl.when(timed | pl.col("pod").is_not_null()).then(pl.struct("pod", "container")).forward_fill()
    rows = rows.with_columns(sender.struct.unnest())
    start = pl.when(timed).then("line").forward_fill().over("pod", "container").fill_null(pl.col("line"))
    return rows.group_by(start.alias("line"), maintain_order=True).agg(
        pl.col("time", "pod", "container").first(), pl.col("message").str.join("\n")
    )
