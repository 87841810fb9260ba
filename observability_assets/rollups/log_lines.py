"""Which log lines are errors, and their patterns. Only the few that might be are looked at closely."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from observability_assets.rollups import log_hints, log_levels

# Any word with a digit in it: ids, times, addresses, sizes.
VARIABLE = r"[\w.:+-]*\d[\w.:+-]*"
ALARMING = "error|exception|fail|refused|timeout"
# An error has one of these words, or else a level or a status that says so.
_SUSPECT = f"{ALARMING}|fatal|panic|timed out|severe|critical"
COLOUR = r"(?:\x1b|\\u001[bB])\[[0-9;]*m"
_ERROR_WORDS = r"(?i-u)error\b|exception|\b(fatal|panic|fail(ed|ure)?|refused|timed out|timeout)\b"
_EMPTY = r"""(?:null|nil|<nil>|none|false|0(?:\.0+)?|\\?"0?\\?"|''|\[\]|\{\}|"?-"?)"""
_NO_EVIDENCE = "(?i)" + "|".join(
    [
        r"""[a-z]+://[^\s"']*|(?:^|[\s"'=(\[])\.{0,2}/[^\s"':,]*|[?&][\w.]+=[^\s"']*|[\w.-]+(?:/[\w.-]+){2,}""",
        rf"""[\w.]+(?:\\?["']\s*:\s*|=){_EMPTY}(?:$|[\s,;)}}\]])|[\w.]+:\s*{_EMPTY}\s*(?:$|[,;)}}\]])|\w+=(?:$|\s)""",
        r"""(?:^|\s)(?:0|no|without) (?:errors?|fail\w+|exceptions?)(?:$|[^\w ]| [^f])|timeout"?(?:=|": ?)"?\d""",
    ]
)
_METHOD = "(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)"
_IS_REQUEST = rf"""(?-u)\b{_METHOD}\b|(?i:\b(?:request|path|ur[il]|request_uri|route)\\?["']?[:=])"""
_STATUSES = (
    rf"""{_METHOD} +\S+(?: HTTP/[\d.]+)?\\?"? +(?:(?:-|->|=>) )?([1-5]\d\d)(?:$|[\s,"])""",
    r"""(?i)(?:status|status_?code|response_?code)\\?["']?[:=] ?\\?["']?([1-5]\d\d)(?-u:\b)""",
    r"\| ([1-5]\d\d) \|",
)

PATTERN = (
    pl.col("message")
    .str.slice(0, 400)
    .str.replace_all(COLOUR, "")
    .str.replace_all(f"(?-u){VARIABLE}", "#")
    .str.slice(0, 200)
)


def sorted_out(messages: Any, levels: Any) -> tuple[Any, NDArray[np.bool_]]:
    """Each error's pattern, as codes that are null for other lines, and which lines hold an alarming word."""
    # A search that heeds case is ten times as fast as one that does not.
    lowered = pc.ascii_lower(messages)
    each_line = pl.Series(lowered)
    meanings = pa.array([log_levels.is_error(level or "") for level in levels.dictionary.to_pylist()], pa.bool_())
    by_level = pl.Series(meanings.take(levels.indices))
    is_suspect = (each_line.str.contains(_SUSPECT) | by_level).fill_null(False).to_numpy()
    if by_level.null_count():
        is_suspect = is_suspect | log_hints.in_fields(lowered, each_line) | log_hints.in_heads(lowered)
    rows = np.flatnonzero(is_suspect)
    suspects = pl.DataFrame({"row": rows, "message": messages.take(rows)})
    errors = suspects.filter(_are_errors(suspects["message"], by_level.gather(rows))).with_columns(pattern=PATTERN)
    patterns: Any = errors["pattern"].to_arrow().cast(pa.string()).dictionary_encode()
    codes, alarming = np.full(len(messages), -1, np.int32), np.zeros(len(messages), np.bool_)
    codes[errors["row"].to_numpy()] = patterns.indices
    alarming[rows] = each_line.gather(rows).str.contains(ALARMING).to_numpy()
    return pa.DictionaryArray.from_arrays(codes, patterns.dictionary, mask=codes < 0), alarming


def _are_errors(messages: pl.Series, verdicts: pl.Series) -> pl.Series:
    """Each test sees only the lines that those before it left open."""
    for test in (log_levels.stated_in, _by_status, _by_words):
        if len(rows := verdicts.is_null().arg_true()):
            verdicts.scatter(rows, test(messages.gather(rows).str.replace_all(COLOUR, "")))
    return verdicts


def _by_status(messages: pl.Series) -> pl.Series:
    request = pl.when(pl.col("message").str.contains(_IS_REQUEST)).then("message")
    status = pl.coalesce(pl.col("message").str.extract(log_levels.in_ascii(pattern)) for pattern in _STATUSES)
    return messages.to_frame("message").select(request).select(status.str.starts_with("5")).to_series()


def _by_words(messages: pl.Series) -> pl.Series:
    heads = messages.str.slice(0, 400)
    has_words = pl.when(heads.str.contains(_ERROR_WORDS)).then(heads)
    evidence = pl.select(message=has_words.str.replace_all(log_levels.in_ascii(_NO_EVIDENCE), " "))
    return evidence.select(PATTERN.str.contains(_ERROR_WORDS).fill_null(False)).to_series()
