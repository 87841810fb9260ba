"""The store of a cluster. Files are in a bucket, and records and locks in PostgreSQL.

A record is copied to the bucket too, so the bucket alone holds the whole lake, laid out as a home is.
"""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from resources.config.settings import Cluster
from resources.lake.storage.bucket import Bucket
from resources.state import postgres
from resources.state.tables import records

_NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)
# What the bucket holds a copy of.
RECORDS = ("manifest.json", "store.json", "*.key")


class SharedStore:
    def __init__(self, root: Path, settings: Cluster) -> None:
        self.root, self._url, self._held = root, postgres.url_from(settings.postgres_env), threading.local()
        self._bucket = bucket = Bucket(root, settings)
        self.put, self.fetch, self.delete, self.files = bucket.put, bucket.fetch, bucket.delete, bucket.files

    def read(self, record: Path) -> bytes | None:
        with self._connection() as state:
            text = state.scalar(sa.select(records.c.text).filter_by(**self._key(record)))
        return None if text is None else str(text).encode()

    def write(self, record: Path, text: str) -> None:
        self._index(record, text)
        self._bucket.write(record, text.encode())

    def erase(self, record: Path) -> None:
        with self._connection() as state:
            if state.execute(sa.delete(records).filter_by(**self._key(record))).rowcount:
                self._bucket.delete(record)

    def changed_at(self, paths: Sequence[Path]) -> list[float]:
        times = self._inside([path.parent for path in paths])
        return [times.get(path, 0) for path in paths]

    def now(self) -> float:
        with self._connection() as state:
            return float(state.execute(sa.select(_NOW)).scalar_one())

    def make(self, folder: Path) -> None:
        rows = [{**self._key(each), "at": 0} for each in (folder, *folder.parents) if self.root in each.parents]
        if rows:
            with self._connection() as state:
                state.execute(insert(records).values(rows[::-1]).on_conflict_do_nothing())

    def find(self, folder: Path, pattern: str) -> list[Path]:
        found = [folder]
        for part in pattern.split("/"):
            found = [path for path in self._inside(found) if fnmatchcase(path.name, part)]
        return sorted(found)

    def exists(self, folder: Path) -> bool:
        with self._connection() as state:
            return bool(state.scalar(sa.select(sa.func.count()).select_from(records).filter_by(**self._key(folder))))

    def drop(self, folder: Path) -> None:
        name = str(folder.relative_to(self.root))
        inside = (records.c.folder + "/" + records.c.name + "/").startswith(name + "/", autoescape=True)
        # The manifest's copy goes first, or a restore might bring the folder back.
        self._bucket.delete(folder / "manifest.json")
        with self._connection() as state:
            state.execute(sa.delete(records).where(inside))
        for file in self._bucket.files(folder, "*", recursive=True):
            self._bucket.delete(file)

    @contextmanager
    def locked(self, name: Path) -> Iterator[None]:
        with self._connection() as state:
            state.execute(sa.select(sa.func.pg_advisory_lock(self._number(name))))
            try:
                yield
            finally:
                state.execute(sa.select(sa.func.pg_advisory_unlock(self._number(name))))

    def is_locked(self, name: Path) -> bool:
        with postgres.connection(self._url) as state:
            return not state.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(self._number(name))))

    def restore(self) -> None:
        """Takes in the bucket's records that PostgreSQL lacks."""
        copies = [path for path in self._bucket.files(self.root, "*", True) if any(map(path.match, RECORDS))]
        for path in (each for each in copies if self.read(each) is None):
            self._index(path, self._bucket.fetch(path, anew=True).read_text(encoding="utf-8"))

    def _inside(self, folders: Sequence[Path]) -> dict[Path, float]:
        names = sa.literal([str(each.relative_to(self.root)) for each in folders], sa.ARRAY(sa.Text))
        query = sa.select(records.c.folder, records.c.name, records.c.at).where(records.c.folder == sa.any_(names))
        with self._connection() as state:
            return {self.root / folder / name: at for folder, name, at in state.execute(query)}

    def _index(self, record: Path, text: str) -> None:
        self.make(record.parent)
        row = insert(records).values(**self._key(record), text=text, at=_NOW)
        with self._connection() as state:
            state.execute(row.on_conflict_do_update(index_elements=["folder", "name"], set_={"text": text, "at": _NOW}))

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        """A thread writes over the connection that holds its locks. If it has lost them, it cannot write."""
        if held := getattr(self._held, "connection", None):
            with postgres.naming_faults():
                yield held
            return
        with postgres.connection(self._url) as self._held.connection:
            try:
                yield self._held.connection
            finally:
                self._held.connection = None

    def _key(self, path: Path) -> dict[str, str]:
        return {"folder": str(path.parent.relative_to(self.root)), "name": path.name}

    def _number(self, name: Path) -> sa.ColumnElement[int]:
        digest = hashlib.sha256(str(name.relative_to(self.root)).encode()).digest()
        return sa.literal(int.from_bytes(digest[:8], signed=True), sa.BigInteger)
