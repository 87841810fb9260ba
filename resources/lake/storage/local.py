"""The store of a single machine: the home itself."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from resources.lake.files import promote, replace_text
from resources.lake.storage import locks

# A file's time lags the clock by up to a tick.
_TICK_SECONDS = 0.05


@dataclass(frozen=True)
class LocalStore:
    root: Path

    def read(self, record: Path) -> bytes | None:
        with suppress(FileNotFoundError):
            return record.read_bytes()
        return None

    def write(self, record: Path, text: str) -> None:
        replace_text(record, text)

    def erase(self, record: Path) -> None:
        record.unlink(missing_ok=True)

    def changed_at(self, records: Sequence[Path]) -> list[float]:
        return [_changed_at(each) for each in records]

    def now(self) -> float:
        return time.time() - _TICK_SECONDS

    def make(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)

    def find(self, folder: Path, pattern: str) -> list[Path]:
        return sorted(folder.glob(pattern))

    def exists(self, folder: Path) -> bool:
        return folder.exists()

    def drop(self, folder: Path) -> None:
        """It is moved first, so that nobody sees half of it."""
        self.make(scratch := self.root / "scratch")
        with tempfile.TemporaryDirectory(dir=scratch) as bin_folder:
            shutil.move(folder, bin_folder)

    def put(self, draft: Path, file: Path) -> None:
        promote(draft, file)

    def fetch(self, file: Path, anew: bool = False) -> Path:
        return file

    def delete(self, file: Path) -> None:
        file.unlink(missing_ok=True)

    def files(self, folder: Path, pattern: str) -> dict[Path, float]:
        return {path: _changed_at(path) for path in self.find(folder, pattern) if not path.is_dir()}

    def locked(self, name: Path) -> AbstractContextManager[object]:
        return locks.locked(name)

    def is_locked(self, name: Path) -> bool:
        return locks.is_locked(name)

    def restore(self) -> None:
        """The records are files here, and need no index."""


def _changed_at(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime
    return 0
