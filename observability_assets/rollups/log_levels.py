"""What a log line's own level says: that it is an error, that it is not, or nothing."""

import re
from functools import lru_cache

import polars as pl

_ERROR = re.compile(r"(err|severe|crit|fatal|d?panic|emerg|alert).*|e|f|c|eror|ftl|fata|crt|pnc|fail|exception")
_CALM = re.compile(
    r"(trace|debug|info|notice|warn|verbose|fine).*|[tdiwvn]|trce?|dbg|dbug|debu|inf|wrn|vrb|log|note|config"
)
# Syslog, OpenTelemetry, pino and Bunyan, Monolog, and Logback.
_ERROR_NUMBERS = (range(1, 4), range(17, 25), range(50, 100), range(400, 1000), range(40_000, 100_000))


def in_ascii(pattern: str) -> str:
    """Unicode's classes take longer to compile than a row group takes to search."""
    for short, name in (("w", "word"), ("d", "digit"), ("s", "space"), ("S", "^space")):
        pattern = pattern.replace(f"\\{short}", f"[[:{name}:]]")
    return pattern


_KEY = r"(?i-u:(?:log[._]?|@)?level(?:_?name|no)?|lvl|severity(?:_?text|_?number)?|@l)"
# In JSON, which may itself be quoted in JSON, and in logfmt. The group keeps the key, which names a number's scale.
_JSON_FIELD = rf"""["']((?:{_KEY}|PRIORITY|s)\\?["']\s*:\s*\\?["']?\w+)"""
_LOGFMT_FIELD = rf"""(?:^|\s)({_KEY}=\\?["']?\w+)"""
# Datadog's name for the level. Only these words, since any other status is not one.
_JSON_STATUS = r'"status"\s*:\s*"(?i-u:debug|info|notice|warn|warning|critical|emergency)\b'
_NESTED = r""":\s*\{[^{}]*\}|="(?:[^"\\]|\\.)* (?:[^"\\]|\\.)*\""""
_IS_STRUCTURED = r"(?-u)^\s*(\{|[\w.@]+=)"
_CAPITALS = "TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL|D?PANIC"
_SHORT = "TRC|VRB|DBG|DEBU|INF|WRN|ERR|FTL|CRT|CRIT|EMERG|ERRO|FATA"
_WORDS = "(?i-u:trace|debug|dbug|info|information|notice|note|warn|warning|err|error|crit|critical|fatal|panic|emerg)"
# The first of these in a line of plain text counts.
_PLACES_IN_TEXT = [
    r"^([IWEF])(?:\d{4} |\d{8} |, \[)",  # klog, glog and Ruby
    r"^([VDIWEF])/[\w.-]+ *[(:]",  # Android
    r"^\[([DIWEC]) \d",  # Tornado
    r"^[\d:.TZ+-]+ ([DIWE])! ",  # Telegraf
    rf"\] [\w-]+\.({_CAPITALS}|ALERT|EMERGENCY): ",  # Monolog
    rf": ({_CAPITALS})/\w",  # Celery
    r"^(<\d{1,3})>",  # syslog
    rf"^({_WORDS}|fail|trce|FINE[RST]*|CONFIG|[DIWEF])(?:[:\t]|\s+[-|\[])",
    rf"^[\d\[][\d\s:.,/TZ+\]-]{{7,}}\s({_WORDS}|[DIWEF])[\s:]",  # after the time
    rf"(?:^|[^[:word:]/=?&.%-])({_CAPITALS}|{_SHORT})(?:$|[^[:word:]/=.-]|\.(?:\s|$))",
    rf"[\[<|](?:\w+:)?\s*({_WORDS}|alert|[DIWEF])\s*[\]>|]",
    r"\s(LOG):  ",  # PostgreSQL
    rf"""(?:^|[\s,\[])({_KEY}(?:=|: ?)"?[A-Za-z]{{3,}})""",
    _JSON_FIELD,
]
_IN_TEXT = in_ascii("|".join(_PLACES_IN_TEXT))
HEAD_CHARACTERS = 120


def stated_in(messages: pl.Series) -> pl.Series:
    """Whether each line's own text says that it is an error. Null if it has no level."""
    is_structured = messages.str.contains(_IS_STRUCTURED)
    found = pl.repeat(None, len(messages), dtype=pl.Boolean, eager=True)
    for field in (_JSON_FIELD, _LOGFMT_FIELD, _JSON_STATUS):
        if len(rows := (is_structured & found.is_null()).arg_true()):
            found.scatter(rows, verdicts(_own_field(messages.gather(rows), field)))
    if len(rows := found.is_null().arg_true()):
        # Finding a match is fast and finding its groups is slow, so that is done once for each distinct match.
        matches = messages.gather(rows).str.slice(0, HEAD_CHARACTERS).str.extract(_whole(_IN_TEXT), 0)
        distinct = matches.unique()
        levels = distinct.str.extract_groups(_IN_TEXT).struct.unnest().select(pl.coalesce(pl.all())).to_series()
        found.scatter(rows, matches.replace_strict(distinct, verdicts(levels), return_dtype=pl.Boolean))
    return found


def _own_field(messages: pl.Series, field: str) -> pl.Series:
    """Where a line has two, the one in a nested object or a quoted text is not its own."""
    pattern = _whole(f"(?-u){field}")
    found = messages.str.extract(pattern, 0)
    if len(rows := (messages.str.count_matches(pattern) > 1).arg_true()):
        outer = messages.gather(rows).str.replace_all(_NESTED, "").str.extract(pattern, 0)
        found.scatter(rows, outer.fill_null(found.gather(rows)))
    return found


def _whole(pattern: str) -> str:
    """The pattern without its groups."""
    return re.sub(r"\((?!\?)", "(?:", pattern)


def verdicts(levels: pl.Series) -> pl.Series:
    distinct = levels.drop_nulls().unique()
    meanings = pl.Series([is_error(level) for level in distinct], dtype=pl.Boolean)
    return levels.replace_strict(distinct, meanings, default=None, return_dtype=pl.Boolean)


@lru_cache(4096)
def is_error(level: str) -> bool | None:
    """`level` may have its key before it."""
    if re.fullmatch(r"<\d{1,3}", level):
        return int(level[1:]) % 8 <= 3
    words = re.findall(r"[a-z0-9_]+", re.sub(r"\x1b\[[\d;]*m|\.0$", "", level.lower())) or [""]
    key, value = words[0], words[-1]
    if key == "s" and len(words) > 1 and value not in ("d", "i", "w", "e", "f"):
        # Only MongoDB means the level by this key.
        return None
    if value.isdigit() and len(value) < 6:
        return _is_error_number(int(value), key)
    return True if _ERROR.fullmatch(value) else False if _CALM.fullmatch(value) else None


def _is_error_number(number: int, key: str) -> bool | None:
    if key == "levelno":
        return number >= 40
    if key.endswith("number"):
        return number >= 17 if number else None
    # Many loggers write 0 for "not set".
    if number == 0:
        return None
    # Python's 20 and 40 are lost among the others' numbers: they are read as pino's debug and warning.
    return number != 20 and any(number in numbers for numbers in _ERROR_NUMBERS)
