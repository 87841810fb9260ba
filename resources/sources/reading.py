"""What a format hands to landing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from resources.config.errors import InputError
from resources.config.settings import TenantSettings


@dataclass(frozen=True)
class ReadOptions:
    timezone: ZoneInfo | None = None
    encoding: str = "utf-8"
    settings: TenantSettings = field(default_factory=TenantSettings)
    # When a snapshot was taken.
    at: datetime | None = None


@dataclass(frozen=True)
class Reading:
    """One file's rows for one lake table, in chunks of bounded size.

    A chunk has text columns under our names, and three more: `line`, and `problem` and `raw` where a row
    could not even be split into cells.
    """

    path: Path
    table: str
    chunks: Iterable[pl.DataFrame]
    # What was read, where `path` is not a file that holds it.
    content: str | None = None
    # What to call it, where `path` would mean nothing to the user.
    label: str | None = None

    @property
    def name(self) -> str:
        return self.label or str(self.path.absolute())

    def labelled(self, label: str) -> "Reading":
        return replace(self, label=label)


Format = Callable[[Path, ReadOptions], Iterator[Reading]]


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def files_under(path: Path, suffixes: Sequence[str]) -> list[Path]:
    """The file itself, or a folder's files of the given types at any depth, without hidden ones."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if suffix(file) in suffixes
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
