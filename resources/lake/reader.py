"""Read-only access to one tenant's data. A `Tenant` may read all of it, and a build only what it has declared."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from resources.config.clock import Window
from resources.config.settings import Settings, TenantSettings
from resources.lake.database import Database
from resources.lake.partition import UNDATED, Manifest, Partition, Place, Poll, Segment, Version

if TYPE_CHECKING:
    from resources.telemetry.journal import Journal

# What landing keeps in a manifest goes by these names, beside the datasets. A table's name follows the prefixes.
SEGMENTS, WATCHES, POLLS = "segments/", "watches/", "polls"


class Reader(ABC):
    name: str
    db: Database

    @property
    @abstractmethod
    def settings(self) -> TenantSettings: ...

    @property
    @abstractmethod
    def home_settings(self) -> Settings: ...

    @property
    @abstractmethod
    def journal(self) -> "Journal": ...

    @property
    @abstractmethod
    def identity(self) -> str:
        """Tells it from a tenant of the same name in another home."""

    @abstractmethod
    def hours(self, within: Window | None = None) -> list[datetime]:
        """Those in which something is stored."""

    @abstractmethod
    def _open(self, name: str, place: Place) -> tuple[Partition, Manifest]:
        """Every read comes through here, and says what it is after."""

    def version(self, dataset: str, place: Place = UNDATED) -> Version | None:
        return self._open(dataset, place)[1].current(dataset)

    def file(self, dataset: str, place: Place = UNDATED) -> Path | None:
        partition, manifest = self._open(dataset, place)
        return partition.path(version) if (version := manifest.current(dataset)) else None

    def files(self, dataset: str, places: Iterable[Place]) -> list[Path]:
        """In order, with every piece of a large table."""
        opened = (self._open(dataset, place) for place in places)
        return [partition.path(each) for partition, manifest in opened for each in manifest.pieces(dataset)]

    def pieces(self, dataset: str, place: Place) -> list[Version]:
        return self._open(dataset, place)[1].pieces(dataset)

    def matching(self, pattern: str, place: Place = UNDATED) -> dict[str, tuple[Version, Path]]:
        """Each dataset whose name fits, where `*` is any text."""
        partition, manifest = self._open(pattern, place)
        return {name: (version, partition.path(version)) for name, version in manifest.matching(pattern).items()}

    def fetch(self, file: str, place: Place) -> Path:
        """A version by its file's name. It need not be current, and may be gone."""
        partition, _ = self._open(file.rpartition("-")[0], place)
        return partition.store.fetch(partition.folder / file)

    def refusal(self, dataset: str, place: Place = UNDATED) -> str:
        """Why the SHACL gate kept its last build out, if it did."""
        build = self._open(dataset, place)[1].builds.get(dataset)
        return build.refusal if build else ""

    def is_rolled_back(self, dataset: str, place: Place = UNDATED) -> bool:
        """Whether somebody undid the load of these facts."""
        _, manifest = self._open(dataset, place)
        return (version := manifest.current(dataset)) is not None and version.file in manifest.rolled_back

    def segments(self, table: str, place: Place) -> list[Segment]:
        return self._open(SEGMENTS + table, place)[1].segments_of(table)

    def segment_file(self, segment: Segment, place: Place) -> Path:
        return self._open(SEGMENTS + segment.table, place)[0].path(segment)

    def rejects_file(self, segment: Segment, place: Place) -> Path:
        """The rows that were rejected from the segment's source. It may have expired."""
        store = self._open(SEGMENTS + segment.table, place)[0].store
        return store.fetch(rejects_path(store.root, self.name, segment.source, segment.rejected))

    def polls(self, hour: datetime) -> dict[str, Poll]:
        return self._open(POLLS, hour)[1].polls

    def watched(self, table: str, window: Window) -> list[datetime]:
        """The window's hours in which the table's source was looked at."""
        _, manifest = self._open(WATCHES + table, UNDATED)
        return manifest.watched(table, window.hours())


def rejects_path(root: Path, tenant: str, source: str, rejected: int) -> Path:
    # The count is in the name because a row refused as being in the future is accepted later.
    return root / "tenants" / tenant / "rejects" / f"{source}-{rejected}.parquet"
