"""A partition of a tenant: immutable files, and a manifest that says which are current."""

import fnmatch
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from resources.config.clock import EPOCH, HOUR, Window
from resources.config.errors import InputError
from resources.lake.files import digest, draft_in
from resources.lake.storage.store import Store

# A reader takes no lock, so a replaced file must outlive the manifest that named it.
VERSIONS_KEPT = 3
# Stands for the hour of the one partition that holds what has no hour, such as the catalogue.
UNDATED = EPOCH
# The other partitions that a tenant has one of.
KNOWLEDGE, EXAMS = "knowledge", "exams"
# In the name of each file of a large table but the last, before the second at which its stretch of time begins.
PIECE = "+"
MEND = "run `ontoscope verify --mend`"
# Names a partition of a tenant: an hour, UNDATED, KNOWLEDGE, EXAMS, or an incident's folder.
Place = datetime | str


def incident_place(incident_id: str) -> str:
    return f"incidents/{incident_id}"


def incident_at(place: Place) -> str:
    return str(place).removeprefix("incidents/")


class Stored(BaseModel, frozen=True):
    file: str
    rows: int
    # In bytes. A text that is cut short at a line's end would otherwise read as a smaller one.
    size: int | None = None


class Segment(Stored, frozen=True):
    """Rows of one source file that fall in this hour."""

    table: str
    source: str
    source_path: str
    # A rejected row may have no time, so a file's rejects are booked on its first segment.
    rejected: int = 0
    # When a receiver or poller last brought these rows.
    heard: datetime | None = None


class Version(Stored, frozen=True):
    # The files whose rows it was made from.
    inputs: list[str]
    # When the build that first made it began and ended. It is kept here so that equal data makes equal files.
    built: tuple[datetime, datetime] | None = None


class Build(BaseModel, frozen=True):
    """The last build of a dataset in this partition."""

    # A hash of all that it was built from, and of the part of that which is not hourly data.
    data_version: str
    basis: str
    # By the store's clock.
    began: float
    run: str = ""
    # Why the SHACL gate kept its result out.
    refusal: str = ""


class Watch(BaseModel, frozen=True):
    """Hours in which a source was looked at, whether or not it had anything to say."""

    table: str
    start: datetime
    end: datetime


class Poll(BaseModel, frozen=True):
    """How the last poll of one source went, for this hour."""

    tables: list[str]
    # A hash of the source's settings, and when it last answered in full under them.
    settings: str
    until: datetime
    status: Literal["ok", "partial", "missing"]
    note: str


class Manifest(BaseModel):
    segments: list[Segment] = []
    versions: dict[str, list[Version]] = {}
    builds: dict[str, Build] = {}
    watches: list[Watch] = []
    polls: dict[str, Poll] = {}
    # Deltas whose load was rolled back, and datasets whose oldest versions are gone.
    rolled_back: list[str] = []
    pruned: list[str] = []

    def editable(self) -> "Manifest":
        """Its records are frozen, so only the lists and dictionaries that hold them are copied."""
        fields = {name: copy(value) for name, value in self}
        return self.model_copy(update={**fields, "versions": {name: [*each] for name, each in self.versions.items()}})

    def current(self, dataset: str) -> Version | None:
        return self.versions[dataset][-1] if dataset in self.versions else None

    def matching(self, pattern: str) -> dict[str, Version]:
        """The current version of each dataset whose name fits, where `*` is any text."""
        names = fnmatch.filter(self.versions, pattern) if "*" in pattern else self.versions.keys() & {pattern}
        return {name: self.versions[name][-1] for name in sorted(names)}

    def pieces(self, dataset: str) -> list[Version]:
        """A dataset's current files, in order. Only a large one has several."""
        last = self.current(dataset)
        return [*self.matching(f"{dataset}{PIECE}*").values(), last] if last else []

    def add(self, dataset: str, version: Version) -> list[Version]:
        """Returns the versions that are no longer kept."""
        if (current := self.current(dataset)) and current.file == version.file:
            version = version.model_copy(update={"built": current.built})
        history = [*(each for each in self.versions.get(dataset, []) if each.file != version.file), version]
        self.versions[dataset] = history[-VERSIONS_KEPT:]
        if len(history) > VERSIONS_KEPT and dataset not in self.pruned:
            self.pruned.append(dataset)
        return history[:-VERSIONS_KEPT]

    def watched(self, table: str, hours: Iterable[datetime]) -> list[datetime]:
        watches = [watch for watch in self.watches if watch.table == table]
        return [hour for hour in hours if any(watch.start <= hour < watch.end for watch in watches)] if watches else []

    def segments_of(self, table: str) -> list[Segment]:
        return [segment for segment in self.segments if segment.table == table]


@dataclass(frozen=True)
class Draft:
    """A finished file that no manifest names yet."""

    dataset: str
    path: Path
    # The name that it will have, which holds the hash of its content.
    file: str
    rows: int
    inputs: list[str]

    @classmethod
    def of(cls, dataset: str, path: Path, suffix: str, rows: int, inputs: Sequence[str] = ()) -> "Draft":
        return cls(dataset, path, f"{dataset}-{digest(path)}{suffix}", rows, list(inputs))


@dataclass(frozen=True)
class Partition:
    folder: Path
    hour: datetime
    store: Store

    @property
    def window(self) -> Window:
        return Window(self.hour, self.hour + HOUR)

    @cached_property
    def manifest_path(self) -> Path:
        return self.folder / "manifest.json"

    def exists(self) -> bool:
        return self.store.exists(self.folder)

    def manifest(self) -> Manifest:
        """Shared between readers, so it is changed only through `editing`."""
        try:
            return _parsed(self.store.read(self.manifest_path))
        except ValidationError:
            raise InputError(f"{self.manifest_path} is damaged; {MEND}") from None

    def file(self, dataset: str) -> Path | None:
        version = self.manifest().current(dataset)
        return self.path(version) if version else None

    def path(self, stored: Stored) -> Path:
        if not self._is_whole(path := self.folder / stored.file, stored.size):
            raise InputError(f"{path} is missing or cut short; {MEND}")
        return path

    def is_whole(self, stored: Stored) -> bool:
        return self._is_whole(self.folder / stored.file, stored.size)

    def _is_whole(self, path: Path, size: int | None) -> bool:
        """On a cluster, a bad copy in the cache is fetched again."""
        for anew in (False, True):
            with suppress(FileNotFoundError):
                if size in (self.store.fetch(path, anew).stat().st_size, None):
                    return True
        return False

    @contextmanager
    def locked(self, dataset: str = "") -> Iterator[None]:
        """Hold a dataset's lock while building it, so that a slow build cannot replace a fresher one.

        The lock with no name guards the manifest. It is held briefly, and taken last.
        """
        self.store.make(self.folder)
        with self.store.locked(self.folder / f".lock{dataset and '-'}{dataset}"):
            yield

    @contextmanager
    def editing(self) -> Iterator[Manifest]:
        with self.locked():
            manifest = self.manifest().editable()
            yield manifest
            self.store.write(self.manifest_path, manifest.model_dump_json(exclude_defaults=True))

    def draft(self) -> Path:
        return draft_in(self.folder)

    def commit(
        self,
        drafts: Sequence[Draft],
        dropped: Collection[str] = (),
        builds: Mapping[str, Build] = {},
        began: datetime | None = None,
    ) -> None:
        """Make the drafts current and drop those datasets, all in one write of the manifest."""
        built = (began, datetime.now(UTC)) if began else None
        with self.locked():
            with self.editing() as manifest:
                expired = [version for dataset in dropped for version in manifest.versions.pop(dataset, [])]
                for draft in drafts:
                    size = draft.path.stat().st_size
                    self.store.put(draft.path, self.folder / draft.file)
                    version = Version(file=draft.file, rows=draft.rows, size=size, inputs=draft.inputs, built=built)
                    expired += manifest.add(draft.dataset, version)
                manifest.builds.update(builds)
            for version in expired:
                self.store.delete(self.folder / version.file)

    def publish_text(self, dataset: str, text: str, suffix: str, rows: int) -> Path:
        """For what comes from outside. A dataset that is built is committed by its builder."""
        (path := self.draft()).write_text(text, encoding="utf-8")
        self.commit([draft := Draft.of(dataset, path, suffix, rows)])
        return self.folder / draft.file

    def forget(self, dataset: str) -> None:
        self.commit([], [dataset])


@lru_cache(maxsize=512)
def _parsed(text: bytes | None) -> Manifest:
    return Manifest() if text is None else Manifest.model_validate_json(text)
