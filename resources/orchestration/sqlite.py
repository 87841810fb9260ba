"""Dagster opens a connection for each event, and SQLite would wait for the disk several times for each."""

import sqlite3
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Engine, event


def spare_the_disk() -> None:
    event.listen(Engine, "connect", _on_connect)


def _on_connect(connection: object, record: object) -> None:
    if not isinstance(connection, sqlite3.Connection):
        return
    path = Path(connection.execute("PRAGMA database_list").fetchone()[2])
    is_event_log = path.parent.parts[-2:] == ("history", "runs")
    if is_event_log and connection.execute("PRAGMA journal_mode").fetchone() == ("wal",):
        # A power cut may then cost the last few events, but cannot damage the database.
        connection.execute("PRAGMA synchronous = NORMAL")
        _held_open(path, path.stat().st_ino)


@lru_cache(maxsize=4)
def _held_open(path: Path, inode: int) -> sqlite3.Connection:
    """The last connection to close copies the write-ahead log into the database, and deletes it."""
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.execute("PRAGMA schema_version").fetchall()
    return connection
