"""What the lake needs of a place to keep things."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol


class Store(Protocol):
    """Everything is named by a path under `root`. A record is small and gets replaced. A file never changes."""

    @property
    def root(self) -> Path: ...

    def read(self, record: Path) -> bytes | None: ...

    def write(self, record: Path, text: str) -> None: ...

    def erase(self, record: Path) -> None: ...

    def changed_at(self, records: Sequence[Path]) -> list[float]:
        """By the store's own clock, and 0 for one that does not exist."""

    def now(self) -> float: ...

    def make(self, folder: Path) -> None: ...

    def find(self, folder: Path, pattern: str) -> list[Path]:
        """Folders and records, in order."""

    def exists(self, folder: Path) -> bool: ...

    def drop(self, folder: Path) -> None:
        """With all that is in it."""

    def put(self, draft: Path, file: Path) -> None: ...

    def fetch(self, file: Path, anew: bool = False) -> Path:
        """Makes it readable at its path, if it exists."""

    def delete(self, file: Path) -> None: ...

    def files(self, folder: Path, pattern: str) -> dict[Path, float]:
        """In order, each with when it was put."""

    def locked(self, name: Path) -> AbstractContextManager[object]:
        """A thread may take it again. It is released however its process ends."""

    def is_locked(self, name: Path) -> bool: ...

    def restore(self) -> None:
        """Rebuilds its index of records, if it has one."""
