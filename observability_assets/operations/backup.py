"""Backs a home up while it is in use, and restores it. Neither changes the format that it is stored in."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from observability_assets.operations import archive, snapshot, verify
from observability_assets.operations.archive import Summary
from observability_assets.operations.snapshot import PARTS, SETTINGS
from resources.config.errors import InputError
from resources.lake.files import promote
from resources.lake.home import RESTORING, STAMP, Home, read_stamp
from resources.lake.partition import UNDATED, Partition
from resources.lake.storage.local import LocalStore


def back_up_to(home: Home, file: Path) -> Summary:
    """The file gets its name only when it is complete, and only its owner can read it."""
    if file.exists():
        raise InputError(f"{file} exists already; name a new file")
    if not file.parent.is_dir():
        raise InputError(f"there is no folder {file.parent}")
    descriptor, draft = tempfile.mkstemp(".partial", f"{file.name}.", file.parent)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            summary = back_up(home, stream)
        promote(Path(draft), file)
    finally:
        Path(draft).unlink(missing_ok=True)
    return summary


def back_up(home: Home, stream: IO[bytes]) -> Summary:
    _refuse_cluster(home)
    if not read_stamp(home.store):
        raise InputError(f"there is no home at {home.path}; set ONTOSCOPE_HOME")
    folder = home.path / "scratch" / "backup"
    with _alone(home):
        # What a killed backup left.
        _remove(folder)
        folder.mkdir(mode=0o700, parents=True)
        try:
            taken = datetime.now(UTC)
            snapshot.take(home, folder)
            return archive.pack(folder, stream, taken, _damaged(folder))
        finally:
            _remove(folder)


def restore(home: Home, stream: IO[bytes], name: str) -> Summary:
    """Settings that are in the home already are kept. `name` is for errors."""
    _refuse_cluster(home)
    # Inside the home, which may be a volume of its own. Nothing opens a home that has this and no stamp.
    folder = home.path / RESTORING
    with _alone(home):
        _make_way(home, was_interrupted=folder.exists())
        folder.mkdir(mode=0o700, exist_ok=True)
        for each in folder.iterdir():
            _remove(each)
        try:
            summary = archive.unpack(stream, name, folder)
            if not read_stamp(LocalStore(folder)):
                raise InputError(f"{name} is not a backup: it has no {STAMP}")
        except BaseException:
            _remove(folder)
            raise
        _move_in(folder, home)
    return summary


def _make_way(home: Home, was_interrupted: bool) -> None:
    present = [path for part in PARTS if part != SETTINGS and os.path.lexists(path := home.path / part)]
    if present and (not was_interrupted or home.path / STAMP in present):
        raise InputError(
            f"{home.path} has {present[-1].name} already, and a restore replaces nothing; "
            "move that home away, or set ONTOSCOPE_HOME to a new folder"
        )
    for path in present:
        _remove(path)


def _move_in(folder: Path, home: Home) -> None:
    with suppress(FileNotFoundError):
        (folder / "keys").chmod(0o700)
    for part in PARTS:
        if part != STAMP and (folder / part).exists() and not (home.path / part).exists():
            (folder / part).replace(home.path / part)
    # One wait for the disk costs far less than one for each file.
    os.sync()
    promote(folder / STAMP, home.path / STAMP)
    _remove(folder)


def _damaged(folder: Path) -> list[str]:
    store = LocalStore(folder)
    partitions = (Partition(path.parent, UNDATED, store) for path in folder.rglob("manifest.json"))
    found = (each.folder / damage.file for each in partitions for damage in verify.damage_in(each))
    return sorted(str(path.relative_to(folder)) for path in found)


def _refuse_cluster(home: Home) -> None:
    if home.settings.cluster:
        raise InputError(
            "a cluster's data is in its bucket and PostgreSQL, not in this home; "
            "use their own tools, as docs/how-to/back-up-and-restore.md describes"
        )


@contextmanager
def _alone(home: Home) -> Iterator[None]:
    lock = FileLock(home.path / ".backup.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"a backup or restore of {home.path} is running already") from None
    try:
        yield
    finally:
        lock.release()


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
