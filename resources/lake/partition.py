"""One tenant's hour: immutable files, and a manifest that says which are current."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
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
MEND = "run `ontoscope verify --mend`"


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
    inputs: list[str]


class ValidationResult(BaseModel, frozen=True):
    """What the SHACL gate said of one delta file."""

    delta: str
    passed: bool
    violations: list[str]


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
    verdicts: dict[str, ValidationResult] = {}
    watches: list[Watch] = []
    polls: dict[str, Poll] = {}
    # Deltas whose load was rolled back, and datasets whose oldest versions are gone.
    rolled_back: list[str] = []
    pruned: list[str] = []

    def current(self, dataset: str) -> Version | None:
        return self.versions[dataset][-1] if dataset in self.versions else None

    def segments_of(self, table: str) -> list[Segment]:
        return [segment for segment in self.segments if segment.table == table]


@dataclass(frozen=True)
class Partition:
    folder: Path
    hour: datetime
    store: Store

    @property
    def window(self) -> Window:
        return Window(self.hour, self.hour + HOUR)

    @property
    def manifest_path(self) -> Path:
        return self.folder / "manifest.json"

    def exists(self) -> bool:
        return self.store.exists(self.folder)

    def manifest(self) -> Manifest:
        text = self.store.read(self.manifest_path)
        try:
            return Manifest() if text is None else Manifest.model_validate_json(text)
        except ValidationError:
            raise InputError(f"{self.manifest_path} is damaged; {MEND}") from None

    def file(self, dataset: str) -> Path | None:
        version = self.manifest().current(dataset)
        return self.path(version) if version else None

    def path(self, stored: Stored) -> Path:
        if not self.is_whole(stored):
            raise InputError(f"{self.folder / stored.file} is missing or cut short; {MEND}")
        return self.folder / stored.file

    def is_whole(self, stored: Stored) -> bool:
        """On a cluster, a bad copy in the cache is fetched again."""
        paths = (self.store.fetch(self.folder / stored.file, anew) for anew in (False, True))
        return any(path.exists() and stored.size in (None, path.stat().st_size) for path in paths)

    def is_built(self, dataset: str, inputs: Sequence[Path]) -> bool:
        """Whether its current version was made from just these files."""
        version = self.manifest().current(dataset)
        return version is not None and version.inputs == [path.name for path in inputs] and self.is_whole(version)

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
            manifest = self.manifest()
            yield manifest
            self.store.write(self.manifest_path, manifest.model_dump_json(indent=1))

    def draft(self) -> Path:
        return draft_in(self.folder)

    def publish(self, dataset: str, draft: Path, suffix: str, rows: int, inputs: Sequence[Path] = ()) -> Path:
        """Give a finished draft its real name, and make it the dataset's current version."""
        name, size = f"{dataset}-{digest(draft)}{suffix}", draft.stat().st_size
        with self.locked():
            self.store.put(draft, self.folder / name)
            with self.editing() as manifest:
                history = [version for version in manifest.versions.get(dataset, []) if version.file != name]
                history.append(Version(file=name, rows=rows, size=size, inputs=[path.name for path in inputs]))
                manifest.versions[dataset] = history[-VERSIONS_KEPT:]
                manifest.pruned += [dataset] * (len(history) > VERSIONS_KEPT and dataset not in manifest.pruned)
            for expired in history[:-VERSIONS_KEPT]:
                self.store.delete(self.folder / expired.file)
        return self.folder / name

    def publish_text(self, dataset: str, text: str, suffix: str, rows: int, inputs: Sequence[Path] = ()) -> Path:
        draft = self.draft()
        draft.write_text(text, encoding="utf-8")
        return self.publish(dataset, draft, suffix, rows, inputs)

    def forget(self, dataset: str) -> None:
        with self.editing() as manifest:
            versions = manifest.versions.pop(dataset, [])
        for version in versions:
            self.store.delete(self.folder / version.file)
