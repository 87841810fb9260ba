"""Copies of objects without their secrets, and without what is only bulk."""

import hashlib
import re
from datetime import date
from functools import lru_cache
from typing import Any

import polars as pl

from resources.lake.scrubbing import MIN_SECRET, SCRUBBED, scrub_column

MAX_VALUES = 200_000
MAX_DEPTH = 100
MAX_TEXT = 8000
# The latest of these is when a snapshot was taken. Others, such as an expiry, may lie in the future.
_PAST = frozenset(
    (
        *("creationTimestamp", "firstTimestamp", "lastTimestamp", "eventTime", "lastObservedTime", "time"),
        *("lastTransitionTime", "lastHeartbeatTime", "lastUpdateTime", "lastProbeTime", "renewTime"),
        *("startTime", "startedAt", "finishedAt", "completionTime"),
    )
)
# The first two repeat the whole object, secrets included.
_DROPPED = ("kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original", "fieldsV1", "images")
# Objects find each other by these, and they hold no secrets.
_NAMES = re.compile(r"name|namespace|uid|kind|apiVersion|key|topologyKey|image|imageID|containerID|.+Name")
_LABELS = ("labels", "matchLabels", "selector", "nodeSelector")
_SECRET_WORD = r"pass(?!ive|through)|pwd|secret|token|key(?!cloak|space|word)|credential|auth(?!or(?!iz))|salt|cookie"
_SECRET_NAME = re.compile(rf"(?i){_SECRET_WORD}|signature|licen[cs]e|(?<![a-z])(pw|pin)(?![a-z])")
_NAMES_A_PLACE = re.compile(r"(?i)(addr(ess)?|host(name)?|url|uri|endpoint|port|file|path|dir|name|service|server)s?$")
_SWITCH = re.compile(r"(?i)true|false|yes|no|on|off|\d{0,2}")
_PATTERNS = (
    # A setting in a file, or a flag.
    r"(?i)((?:pass(?:word|wd|phrase)?|pwd|secret|token|key|credentials?|auth|salt)[\"']? ?(?:=|: ) ?)"
    r"(?:\"[^\"\n]+\"|'[^'\n]+'|[^\s&]+)()",
    r"(?i)((?:requirepass|masterauth|--?\w*password|--token) +)[^\s-]\S*()",
    # A connection string with no scheme, or no user.
    r"((?:^|[\s=])[\w.-]+:)[^\s/@]+(@(?:tcp\(|[\w.-]+[:/]))",
    r"(://:?)[^\s/@:]+(@)",
)
# A value that is nothing but a long run of letters and digits.
_RANDOM = r"^(?:[a-z]{2,6}_){0,2}[A-Za-z0-9+/]{24,}={0,2}$"
# Where people write settings. Elsewhere, such as in an event, "secret: not found" is no setting.
_SETTINGS = ("value", "data", "args", "command", "annotations")


class TooLarge(Exception):
    pass


class Scrubber:
    """`copy` each object, and then `finish`, which scrubs all the copies' texts at once."""

    def __init__(self) -> None:
        # The times in the objects so far.
        self.times: set[str] = set()
        self._texts: list[tuple[Any, Any]] = []
        self._settings: list[tuple[Any, Any]] = []
        self._budget = 0

    def copy(self, given: dict[str, Any]) -> dict[str, Any]:
        self._budget = MAX_VALUES
        kind, about = given.get("kind"), given.get("metadata")
        if kind == "Secret" and isinstance(about, dict):
            keys = [key for part in ("data", "stringData") if isinstance(given.get(part), dict) for key in given[part]]
            given = {name: given.get(name) for name in ("apiVersion", "kind", "type")}
            given |= {"metadata": {**about, "annotations": None}, "data": dict.fromkeys(keys, SCRUBBED) or None}
        elif isinstance(given.get("binaryData"), dict):
            given = {**given, "binaryData": dict.fromkeys(given["binaryData"], "")}
        return self._mapping(given, "", 0)

    def finish(self) -> None:
        for slots, patterns in ((self._texts, ()), (self._settings, _PATTERNS)):
            before = pl.Series(list({holder[key] for holder, key in slots}), dtype=pl.String)
            after = scrub_column(before)
            for pattern in patterns:
                after = after.str.replace_all(pattern, "${1}" + SCRUBBED + "${2}")
            if patterns:
                is_random = after.str.contains(_RANDOM) & after.str.contains(r"\d") & ~after.str.starts_with("/")
                after = after.set(is_random, SCRUBBED)
            differs = (before != after) | (after.str.len_chars() > MAX_TEXT)
            changed = dict(zip(before.filter(differs), map(_cut, after.filter(differs)), strict=True))
            for holder, key in slots if changed else ():
                holder[key] = changed.get(holder[key], holder[key])
            slots.clear()

    def _mapping(self, given: dict[Any, Any], within: str, depth: int) -> dict[str, Any]:
        self._spend(len(given), depth)
        copy: dict[str, Any] = {}
        is_settings = within in _SETTINGS
        for given_key, value in given.items():
            if value is None or (key := str(given_key)) in _DROPPED:
                continue
            if isinstance(value, dict):
                copy[key] = self._mapping(value, key, depth + 1)
            elif isinstance(value, list):
                copy[key] = self._list(value, key, depth + 1)
            elif within in _LABELS or (not is_settings and _is_name(key)):
                copy[key] = _plain(value)
            elif key in _PAST and not is_settings:
                copy[key] = _plain(value)
                self.times.add(str(copy[key]))
            elif _is_secret(str(given.get("name")) if key == "value" else key, value):
                copy[key] = SCRUBBED
            else:
                copy[key] = value = _plain(value)
                if isinstance(value, str) and len(value) >= MIN_SECRET:
                    (self._settings if is_settings or key == "value" else self._texts).append((copy, key))
        return copy

    def _list(self, given: list[Any], within: str, depth: int) -> list[Any]:
        self._spend(len(given), depth)
        copy: list[Any] = []
        for value in given:
            if isinstance(value, dict):
                copy.append(self._mapping(value, within, depth + 1))
            elif isinstance(value, list):
                copy.append(self._list(value, within, depth + 1))
            elif copy and re.fullmatch(r"-[\w.-]+", flag := str(copy[-1])) and _is_secret(flag, value):
                copy.append(value if str(value).startswith("--") and "=" not in str(value) else SCRUBBED)
            else:
                copy.append(_plain(value))
                if isinstance(value, str):
                    (self._settings if within in _SETTINGS else self._texts).append((copy, len(copy) - 1))
        return copy

    def _spend(self, values: int, depth: int) -> None:
        """YAML's aliases can make a few lines into an endless object."""
        self._budget -= values
        if self._budget < 0 or depth > MAX_DEPTH:
            raise TooLarge(f"it has over {MAX_VALUES:,} values, or is over {MAX_DEPTH} levels deep")


@lru_cache(maxsize=4096)
def _is_name(key: str) -> bool:
    return bool(_NAMES.fullmatch(key))


@lru_cache(maxsize=4096)
def _names_a_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _NAMES_A_PLACE.search(name)


def _is_secret(name: str, value: object) -> bool:
    is_duration = name.endswith("Seconds")
    return _names_a_secret(name) and not is_duration and not _SWITCH.fullmatch(str(value))


def _plain(value: object) -> object:
    """YAML has more types than JSON."""
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    return value if isinstance(value, str | int | float | None) else str(value)


def _cut(text: str) -> str:
    """The digest shows a change in the part that is cut."""
    return f"{text[:MAX_TEXT]}… {hashlib.sha256(text.encode()).hexdigest()[:12]}" if len(text) > MAX_TEXT else text
