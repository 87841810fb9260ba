"""Types the text of spans, logs and metrics, and says what is wrong with a row.

They are nearly all of the rows, so this is Polars, which leaves alone what does not change. The other tables are typed
in SQL.
"""

from collections.abc import Callable

import polars as pl

from observability_assets.lake.distinct import by_value
from resources.lake.database import Database, named_text

_NO_PARENT = r"^((0x)?0{16,}|null|NULL|None|NaN|-)$"
_FAILED = r"(status_code_)?error|fail(ed|ure)?|5\d\d"
_STATUSES = rf"{_FAILED}|(status_code_)?(ok|unset)|success|[1-4]\d\d"
_NO_VALUE = ["null", "na", "n/a", "none"]
_MICROSECONDS_IN = {"duration_us": 1.0, "duration_ns": 1e-3, "duration_ms": 1e3, "duration_s": 1e6}
_YEAR_US = 366 * 86_400_000_000
_WHERE = ("component", "service", "node")

# Which rows have a problem, and the words for it. `{}` stands for the start of a text, in quotes.
Problem = tuple[pl.Series, str] | tuple[pl.Series, str, pl.Series]


def spans(chunk: pl.DataFrame, db: Database) -> pl.DataFrame:
    start, time_problem = _times(chunk["time"], db)
    given = [name for name in (*_MICROSECONDS_IN, "end_time") if chunk[name].null_count() < len(chunk)]
    given = given or ["duration_us"]
    lengths = [
        _times(chunk[name], db)[0] - start if name == "end_time" else _numbers(chunk[name]) * _MICROSECONDS_IN[name]
        for name in given
    ]
    length = pl.select(pl.coalesce(map(pl.lit, lengths)).round().cast(pl.Int64, strict=False)).to_series()
    timing = chunk.select(pl.coalesce(given)).to_series()
    outcome = by_value(chunk["status"], _outcomes)
    problems: list[Problem] = [
        _no_component(chunk),
        (chunk["trace_id"].is_null(), "no trace_id"),
        (chunk["span_id"].is_null(), "no span_id"),
        (timing.is_not_null() & length.is_null(), "duration {} is unreadable", timing),
        (length < 0, "the span ends before it starts"),
        (length > _YEAR_US, "the span lasts over a year; check the unit of its duration"),
        (outcome < 0, "status {} is not ok, error or an HTTP status", chunk["status"]),
    ]
    parent = pl.col("parent_id")
    return chunk.select(
        "line",
        start.alias("time"),
        *_WHERE,
        "trace_id",
        "span_id",
        pl.when((parent != pl.col("span_id")) & ~parent.str.contains(_NO_PARENT)).then(parent),
        pl.col("operation").fill_null(""),
        kind=by_value(chunk["kind"], lambda kinds: kinds.str.to_lowercase().str.replace_all("span_kind_", "")),
        duration_us=length,
        failed=(outcome > 0).fill_null(False),
        problem=_first(chunk["problem"].fill_null(time_problem), problems),
    )


def logs(chunk: pl.DataFrame, db: Database) -> pl.DataFrame:
    time, time_problem = _times(chunk["time"], db)
    return chunk.select(
        "line",
        time.alias("time"),
        *_WHERE,
        by_value(chunk["level"], lambda levels: levels.str.to_lowercase()),
        pl.col("message").str.replace_all("\r\n", "\n", literal=True).fill_null(""),
        "trace_id",
        "span_id",
        problem=_first(chunk["problem"].fill_null(time_problem), [_no_component(chunk)]),
    )


def metrics(chunk: pl.DataFrame, db: Database) -> pl.DataFrame:
    time, time_problem = _times(chunk["time"], db)
    text, number = chunk["value"], _numbers(chunk["value"])
    is_unreadable = number.is_null() & text.is_not_null()
    if is_unreadable.any():
        is_unreadable &= ~text.str.to_lowercase().is_in(_NO_VALUE)
    problems: list[Problem] = [
        _no_component(chunk),
        (chunk["metric"].is_null(), "no metric"),
        (is_unreadable, "value {} is not a plain number", text),
    ]
    return chunk.select(
        "line",
        time.alias("time"),
        *_WHERE,
        "metric",
        # NaN and infinity are how exporters say "nothing to measure".
        value=pl.when(number.is_finite()).then(number),
        problem=_first(chunk["problem"].fill_null(time_problem), problems),
    )


TYPED: dict[str, Callable[[pl.DataFrame, Database], pl.DataFrame]] = {"spans": spans, "logs": logs, "metrics": metrics}


def _times(texts: pl.Series, db: Database) -> tuple[pl.Series, pl.Series]:
    """In microseconds, and what is wrong with each. Whole numbers take a quicker way to the same rule."""
    whole = texts.cast(pl.Int64, strict=False)
    is_whole = whole.null_count() == texts.null_count()
    db.bind("times", (whole if is_whole else texts).to_frame("time"))
    us = "epoch_to_us(time, time)" if is_whole else "time_us(time)"
    found = db.frame(named_text(__package__, "sql/times.sql").format(us=us))
    return found["us"], found["problem"]


def _numbers(texts: pl.Series) -> pl.Series:
    return texts.cast(pl.Float64, strict=False)


def _outcomes(statuses: pl.Series) -> pl.Series:
    """1 for a failure, 0 for a success and -1 for anything else."""
    failed, known = (statuses.str.contains(f"(?i)^({each})$").cast(pl.Int8) for each in (_FAILED, _STATUSES))
    return failed + known - 1


def _no_component(chunk: pl.DataFrame) -> Problem:
    return chunk["component"].is_null() & chunk["resource"].is_null(), "no component"


def _first(found: pl.Series, problems: list[Problem]) -> pl.Series:
    for where, words, *texts in (each for each in problems if each[0].any()):
        quoted = (pl.struct(v=each.str.slice(0, 40)).struct.json_encode().str.slice(5).str.head(-1) for each in texts)
        found = found.fill_null(pl.select(pl.when(where).then(pl.format(words, *quoted))).to_series())
    return found
