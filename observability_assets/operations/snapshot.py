"""A consistent copy of a home that is in use. Files never change, so most of it is hard links."""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from pathlib import Path

from observability_assets.operations import retention
from resources.config.errors import InputError
from resources.lake.home import STAMP, Home
from resources.lake.partition import EXAMS, UNDATED, Partition

SETTINGS = "ontoscope.toml"
# All that a snapshot holds. The rest of a home is work in progress, or is not Ontoscope's.
PARTS = (SETTINGS, "dagster", "tenants", EXAMS, "keys", "logs", "state.db", STAMP)
BUSY_SECONDS = 60


def take(home: Home, target: Path) -> None:
    """What refers to something is copied before that thing is, so nothing in the copy refers to what it lacks."""
    _copy_dagster(home.path / "dagster", target / "dagster")
    for folder in sorted(home.path.glob("tenants/*/")):
        _copy_tenant(home, folder, target / "tenants" / folder.name)
    for name in (EXAMS, "keys"):
        _copy_folder(home, home.path / name, target / name)
    # A log is added to in place, and the settings may be a link to a mounted file.
    for path in (*home.path.glob("logs/[!.]*"), home.settings_file, home.path / STAMP):
        _copy_file(path, target / path.relative_to(home.path))
    if _copy_database(home.path / "state.db", target / "state.db"):
        _end_sessions(target / "state.db")


def _copy_tenant(home: Home, folder: Path, target: Path) -> None:
    undated, began = Partition(folder / "undated", UNDATED, home.store), home.store.now()

    def copy_inbox() -> None:
        _copy_folder(home, folder / "inbox", target / "inbox")

    def catch_up(partition: Partition) -> None:
        # Its manifest may now record a poll whose rows reached the inbox after that was copied.
        if partition.manifest_path.stat().st_mtime >= began:
            copy_inbox()

    # An hour that was deleted meanwhile would count as watched, and so as quiet.
    with undated.locked(retention.LOCK) if undated.exists() else nullcontext():
        _copy_folder(home, undated.folder, target / "undated")
        # Before the hours. A batch leaves the inbox only once its hour has it, and compaction drops what comes twice.
        copy_inbox()
        for each in sorted(folder.glob("[!.]*/")):
            if each.name not in ("undated", "inbox"):
                _copy_folder(home, each, target / each.name, catch_up)


def _copy_folder(
    home: Home, folder: Path, target: Path, while_locked: Callable[[Partition], None] = lambda partition: None
) -> None:
    def copy(entries: list[os.DirEntry[str]]) -> None:
        target.mkdir(parents=True, exist_ok=True)
        for entry in entries:
            if entry.is_dir():
                _copy_folder(home, folder / entry.name, target / entry.name, while_locked)
            else:
                _link(folder / entry.name, target / entry.name)

    if not folder.is_dir():
        return
    partition, listed = Partition(folder, UNDATED, home.store), _listing(folder)
    if all(entry.name != partition.manifest_path.name for entry in listed):
        copy(listed)
        return
    # Under this lock the manifest stays as it is, and no file that it names is deleted.
    with partition.locked():
        copy(_listing(folder))
        while_locked(partition)


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    """Without locks and drafts."""
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        return [entry for entry in entries if not entry.name.startswith(".")]
    return []


def _link(path: Path, target: Path) -> None:
    try:
        target.hardlink_to(path)
    except (FileNotFoundError, FileExistsError):
        pass
    # Some network volumes have no hard links.
    except OSError:
        _copy_file(path, target)


def _copy_file(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        shutil.copy2(path, target)


def _copy_dagster(folder: Path, target: Path) -> None:
    """Sensors' cursors refer to events, and events to runs."""
    _copy_file(folder / "dagster.yaml", target / "dagster.yaml")
    for pattern in ("schedules/*.db", "history/runs/index.db", "history/*.db", "history/runs/*-*.db"):
        for path in sorted(folder.glob(pattern)):
            _copy_database(path, target / path.relative_to(folder))


def _copy_database(path: Path, target: Path) -> bool:
    """As of one transaction, with what is still in its write-ahead log. Returns whether there is one."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with (
            closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", BUSY_SECONDS, uri=True)) as source,
            closing(sqlite3.connect(target)) as copy,
        ):
            copy.execute("PRAGMA synchronous = OFF")
            source.backup(copy)
    except sqlite3.Error as error:
        if path.exists():
            raise InputError(f"{path} cannot be copied: {error}") from error
        # A run's own database is deleted with the run.
        target.unlink(missing_ok=True)
        return False
    return True


def _end_sessions(database: Path) -> None:
    """A restore must not bring back a session that was signed out in the meantime."""
    with closing(sqlite3.connect(database)) as state, state:
        if state.execute("SELECT 1 FROM sqlite_master WHERE name = 'sessions'").fetchone():
            state.execute("PRAGMA secure_delete = ON")
            state.execute("DELETE FROM sessions")
