"""Which log lines are errors, and their patterns. Only the few that might be are looked at closely."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# Any word with a digit in it: ids, times, addresses, sizes.
VARIABLE = r"[\w.:+-]*\d[\w.:+-]*"
ALARMING = "error|exception|fail|refused|timeout"
# An error has one of these words, or else a level that says so.
_SUSPECT = f"{ALARMING}|fatal|panic|timed out|severe|critical"
_ERROR_LEVEL = "^(err|severe|crit|fatal|panic|emerg|alert)"
_LEVEL = r"(?-u)\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL)\b"
_ERROR_WORDS = r"(?i-u)error\b|exception|\b(fatal|panic|fail(ed|ure)?|refused|timed out|timeout)\b"
_CALM_FIELD = r"(?i)\b(level|severity)\W{1,4}(trace|debug|info)\b"

PATTERN = pl.col("message").str.slice(0, 400).str.replace_all(f"(?-u){VARIABLE}", "#").str.slice(0, 200)
_STATED = pl.coalesce("level", pl.col("message").str.slice(0, 120).str.extract(_LEVEL).str.to_lowercase())


def sorted_out(messages: Any, levels: Any) -> tuple[Any, NDArray[np.bool_]]:
    """Each error's pattern, as codes that are null for other lines, and which lines hold an alarming word."""
    # A search that heeds case is ten times as fast as one that does not.
    lowered = pl.Series(pc.ascii_lower(messages))
    by_level = pl.Series(pc.match_substring_regex(levels.dictionary, _ERROR_LEVEL).take(levels.indices))
    rows = (lowered.str.contains(_SUSPECT) | by_level.fill_null(False)).arg_true().to_numpy()
    suspects = pl.DataFrame(
        {"row": rows, "message": messages.take(rows), "level": levels.take(rows).dictionary_decode()}
    )
    errors = (
        suspects.with_columns(stated=_STATED.str.contains(_ERROR_LEVEL))
        .filter(pl.col("stated").fill_null(True))
        .with_columns(pattern=PATTERN)
        .filter(
            pl.col("stated")
            | pl.col("pattern").str.contains(_ERROR_WORDS) & ~pl.col("pattern").str.contains(_CALM_FIELD)
        )
    )
    patterns: Any = errors["pattern"].to_arrow().cast(pa.string()).dictionary_encode()
    codes, alarming = np.full(len(messages), -1, np.int32), np.zeros(len(messages), np.bool_)
    codes[errors["row"].to_numpy()] = patterns.indices
    alarming[rows] = lowered.gather(rows).str.contains(ALARMING).to_numpy()
    return pa.DictionaryArray.from_arrays(codes, patterns.dictionary, mask=codes < 0), alarming
