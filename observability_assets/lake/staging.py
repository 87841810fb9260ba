"""Types a file's rows and writes them, hour by hour, to drafts that nothing reads yet."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from observability_assets.lake import attributes, privacy
from observability_assets.lake.distinct import by_value
from observability_assets.lake.tables import TABLES
from observability_assets.lake.telemetry_types import TYPED
from ontology.closed_lists import allowed
from ontology.vocabulary import ALERT
from resources.config.clock import EARLIEST, HOUR, MINUTE, microseconds
from resources.lake.background import Background
from resources.lake.database import Database, arrow_schema, as_arrow, named_text, write_parquet
from resources.lake.files import digest, draft_in
from resources.lake.tenant import Tenant
from resources.sources.columns import COLUMNS, DURATIONS, KEPT
from resources.sources.reading import Reading, ReadOptions

# Clocks drift, but a row further ahead than this has the wrong zone or unit.
CLOCK_SKEW = HOUR
MAX_NAME = 16_384
_TIMES = "^(time|end_time|known_at|entry_time|valid_from|valid_until)$"
_NAMES = "^(component|service|node|metric|name|calls|aliases)$"
_TOO_LONG = f"a name is over {MAX_NAME:,} bytes"
_UNREPEATED = ("time", "end_time", "trace_id", "span_id", "parent_id", "value", *DURATIONS)
# Compaction reads a large hour a few minutes at a time, and can skip only whole row groups.
_ROW_GROUP_TIME, _MIN_ROW_GROUP = 2 * MINUTE, 4096


@dataclass(frozen=True)
class Draft:
    hour: datetime
    path: Path
    rows: int


@dataclass
class StagedFile:
    reading: Reading
    zone: str
    read: int = 0
    rejected: int = 0
    drafts: list[Draft] = field(default_factory=list)
    rejects: list[Path] = field(default_factory=list)

    @cached_property
    def source(self) -> str:
        """Worked out on first use, since an OTLP file has a reading for each table and most have no rows."""
        content = digest(self.reading.path) if self.reading.content is None else self.reading.content
        return hashlib.sha256(f"{content} {self.reading.table} {self.zone}".encode()).hexdigest()[:24]

    def first_reject(self) -> str | None:
        rows = pl.read_parquet(self.rejects[0], n_rows=1, glob=False).to_dicts() if self.rejects else []
        return "{file}, line {line}: {reason}".format(**rows[0]) if rows else None


def stage(tenant: Tenant, reading: Reading, options: ReadOptions, folder: Path) -> StagedFile:
    return stage_all(tenant, [reading], options, folder)[0]


def stage_all(
    tenant: Tenant,
    readings: Iterable[Reading],
    options: ReadOptions,
    folder: Path,
    on_progress: Callable[[int, int], None] = lambda files, rows: None,
) -> list[StagedFile]:
    zone, files = options.timezone.key if options.timezone else "UTC", []
    # A chunk is written while the next, of this file or the next, is typed.
    with Background() as writer:
        for reading in readings:
            files.append(StagedFile(reading, zone))
            for chunk in filter(len, reading.chunks):
                writer.then(_stage_chunk, files[-1], *_typed(tenant, reading.table, chunk, zone), folder)
                on_progress(0, len(chunk))
            on_progress(1, 0)
    for each in files:
        written = sum(pq.read_metadata(path).num_rows for path in [*(d.path for d in each.drafts), *each.rejects])
        if written != each.read:
            raise RuntimeError(f"{each.reading.path}: read {each.read} rows but wrote {written}")
    return files


def prepare(db: Database) -> None:
    db.run("SET VARIABLE earliest_us = $us", {"us": microseconds(EARLIEST)})
    db.run("SET VARIABLE latest_us = $us", {"us": microseconds(datetime.now(UTC) + CLOCK_SKEW)})
    db.run("SET VARIABLE alert_statuses = $statuses", {"statuses": sorted(allowed(ALERT.status))})
    db.run(named_text(__package__, "sql/macros.sql"))


def _typed(tenant: Tenant, table: str, chunk: pl.DataFrame, zone: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The chunk with every column present, and its typed rows in the same order."""
    absent = [name for name in (*COLUMNS[table].names, "problem", "raw") if name not in chunk]
    chunk = chunk.with_columns(pl.col("line").cast(pl.Int64), *(pl.lit(None, pl.String).alias(n) for n in absent))
    chunk, db = privacy.without_secrets(chunk), tenant.db
    chunk = privacy.without_people(chunk, tenant) if TABLES[table].record else chunk
    if table in KEPT:
        given = pl.col(name for name in KEPT[table] if name not in absent).str.strip_chars()
        chunk = attributes.kept(chunk.with_columns(pl.when(given != "").then(given)), db)
    cells = chunk.drop(name for name in KEPT.get(table, ()) if name != "resource")
    texts = (chunk[name] for name in COLUMNS[table].names if name not in ("message", *KEPT.get(table, ()), *absent))
    cells = cells.with_columns(_trimmed(each) if each.name in _UNREPEATED else by_value(each, _tidy) for each in texts)
    too_long = cells.select(pl.any_horizontal(False, pl.col(_NAMES).str.len_bytes() > MAX_NAME)).to_series()
    if too_long.any():
        cells = cells.with_columns(pl.col("problem").fill_null(pl.when(too_long).then(pl.lit(_TOO_LONG))))
    cells = cells.with_columns(_year_first(db, each) for each in cells.select(_TIMES))
    db.run("SET TimeZone = $zone", {"zone": zone})
    try:
        if table in TYPED:
            return chunk, TYPED[table](cells, db).hstack(_kept_columns(table, chunk))
        db.bind("chunk", cells)
        return chunk, db.frame(named_text(__package__, f"sql/type_{table}.sql"))
    finally:
        db.run("SET TimeZone = 'UTC'")


def _trimmed(texts: pl.Series) -> pl.Series:
    texts = texts.str.strip_chars()
    return texts.replace("", None) if (texts == "").any() else texts


def _tidy(texts: pl.Series) -> pl.Series:
    # An accented name must be one name, however the editor composed it.
    return _trimmed(texts).str.normalize("NFC") if re.match(_NAMES, texts.name) else _trimmed(texts)


def _year_first(db: Database, times: pl.Series) -> pl.Series:
    """Other forms of date are rare, and the query that reads them is slow to plan."""
    if times.cast(pl.Int64, strict=False).null_count() == times.null_count():
        return times
    # An M may be that of AM or PM.
    is_iso = times.str.contains(r"^[0-9]{4}[-/][0-9][^Mm]*$")
    if (is_iso | times.cast(pl.Float64, strict=False).is_not_null()).all():
        return times
    db.bind("dates", times.to_frame("text"))
    return db.frame(named_text(__package__, "sql/year_first.sql")).to_series().alias(times.name)


def _kept_columns(table: str, chunk: pl.DataFrame) -> list[pl.Series]:
    """Only those that hold anything."""
    if table != "metrics" and chunk["resource"].null_count() == len(chunk) > chunk["attributes"].null_count():
        chunk = chunk.with_columns(resource=attributes.resource_among(chunk["attributes"]))
    return [chunk[name] for name in (*KEPT[table], "dropped") if chunk[name].null_count() < len(chunk)]


def _stage_chunk(staged: StagedFile, text: pl.DataFrame, typed: pl.DataFrame, folder: Path) -> None:
    if TABLES[staged.reading.table].keeps_lines:
        typed = typed.with_columns(source_line=text["line"])
    # One line of JSON may hold many rows, and identical ones must stay apart.
    typed = typed.with_columns(line=pl.int_range(pl.len()) + staged.read + 1)
    staged.read += len(text)
    bad = typed["problem"].is_not_null()
    if bad.any():
        cells = [name for name in COLUMNS[staged.reading.table].names if text[name].null_count() < len(text)]
        rejects = text.filter(bad).select(
            file=pl.lit(staged.reading.name),
            line="line",
            reason=typed["problem"].filter(bad),
            row=pl.col("raw").fill_null(pl.struct(cells or ["line"]).struct.json_encode()),
        )
        staged.rejected += len(rejects)
        staged.rejects.append(draft_in(folder))
        rejects.write_parquet(staged.rejects[-1])
    rows = typed.filter(~bad).drop("problem")
    rows = rows.with_columns(pl.col("time").cast(pl.Datetime("us", "UTC")), source=pl.lit(staged.source))
    hours = rows["time"].dt.truncate("1h").alias("hour")
    parts = [((hours[0],), rows)] if hours.n_unique() == 1 else rows.group_by(hours, maintain_order=True)
    for (hour,), part in parts:
        staged.drafts.append(Draft(hour.astimezone(UTC), draft_in(folder), len(part)))
        _write(part, staged.drafts[-1].path)


def _write(rows: pl.DataFrame, path: Path) -> None:
    extent = rows.select(pl.max("time") - pl.min("time")).item()
    size = max(int(len(rows) * _ROW_GROUP_TIME / max(extent, _ROW_GROUP_TIME)), _MIN_ROW_GROUP)
    rows = rows.sort("time", maintain_order=True) if size < len(rows) else rows
    write_parquet(arrow_schema(rows.schema), map(as_arrow, rows.iter_slices(size)), path)
