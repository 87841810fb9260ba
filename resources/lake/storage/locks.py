"""Locks between processes, whose files exist only while they are held. An hour has dozens, and would keep them all."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_held: set[tuple[int, Path]] = set()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The thread that holds it may take it again."""
    if (holder := (threading.get_ident(), path)) in _held:
        yield
        return
    descriptor = _acquired(path)
    try:
        _held.add(holder)
        yield
    finally:
        _held.discard(holder)
        # Its folder may have been dropped, and somebody else may hold a new file of that name.
        if _is_at(descriptor, path):
            path.unlink(missing_ok=True)
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def _acquired(path: Path) -> int:
    while True:
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except BaseException:
            os.close(descriptor)
            raise
        # Whoever held it before has deleted that file.
        if _is_at(descriptor, path):
            return descriptor
        os.close(descriptor)


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False
