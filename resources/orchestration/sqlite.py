"""Dagster on SQLite starts afresh for each event and query. These savings rely on its version being pinned."""

import sqlite3
import weakref
from functools import cache, lru_cache
from pathlib import Path

from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Engine, event

_read_scripts = ScriptDirectory.from_config
_scripts: dict[str, ScriptDirectory] = {}


@cache
def tune() -> None:
    event.listen(Engine, "connect", _on_connect)
    ScriptDirectory.from_config = staticmethod(_scripts_of)  # type: ignore[method-assign]


def _scripts_of(config: Config) -> ScriptDirectory:
    """Dagster would load its hundred migrations three times for each instance, and so for each tick of a sensor."""
    if not (location := config.get_main_option("script_location", "")).startswith("dagster:"):
        return _read_scripts(config)
    if location not in _scripts:
        _scripts[location] = _read_scripts(config)
    return _scripts[location]


def _on_connect(connection: object, record: object) -> None:
    """SQLite would wait for the disk several times for each event."""
    if not isinstance(connection, sqlite3.Connection):
        return
    path = Path(connection.execute("PRAGMA database_list").fetchone()[2])
    is_event_log = path.parent.parts[-2:] == ("history", "runs")
    if is_event_log and connection.execute("PRAGMA journal_mode").fetchone() == ("wal",):
        # A power cut may then cost the last few events, but cannot damage the database.
        connection.execute("PRAGMA synchronous = NORMAL")
        _held_open(path, path.stat().st_ino)


class _Held:
    """The last connection to close copies the write-ahead log into the database, and deletes it."""

    def __init__(self, path: Path) -> None:
        connection = sqlite3.connect(path, check_same_thread=False)
        # Left to itself, it would stay open until the next full collection, and so would a log of megabytes.
        weakref.finalize(self, connection.close)
        connection.execute("PRAGMA schema_version").fetchall()


@lru_cache(maxsize=4)
def _held_open(path: Path, inode: int) -> _Held:
    return _Held(path)
