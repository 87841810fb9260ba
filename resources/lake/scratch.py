"""Working space on the lake's own disk, so that a finished file moves in by rename."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from resources.lake.home import Home
from resources.lake.storage import locks

# A folder is locked only once it is there, and one that is being dropped is not locked at all.
MIN_AGE_SECONDS = 3600


@contextmanager
def scratch_folder(home: Home) -> Iterator[Path]:
    (home.path / "scratch").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.path / "scratch") as folder, locks.locked(Path(f"{folder}.lock")):
        yield Path(folder)


def sweep_scratch(home: Home) -> None:
    """Deletes the folders of processes that were killed."""
    for folder in (home.path / "scratch").glob(f"{tempfile.gettempprefix()}*/"):
        with suppress(FileNotFoundError):
            lock = Path(f"{folder}.lock")
            if folder.stat().st_mtime < time.time() - MIN_AGE_SECONDS and not locks.is_locked(lock):
                shutil.rmtree(folder)
                lock.unlink()
