"""Files in S3-compatible storage, each fetched into a local cache when it is first read."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from pyarrow import fs

from resources.config.errors import InputError
from resources.config.settings import Cluster
from resources.lake.files import draft_in, promote

# A cached file that has not been read for this long is deleted.
CACHE_SECONDS = 24 * 3600
SWEEP_SECONDS = 3600


class Bucket:
    def __init__(self, cache: Path, settings: Cluster) -> None:
        self._cache, self._prefix = cache, settings.bucket.removeprefix("s3://").strip("/")
        server = urlsplit(settings.s3_url or "https://")
        self._s3 = fs.S3FileSystem(
            endpoint_override=server.netloc or None,
            scheme="http" if server.scheme == "http" else "https",
            region=settings.region,
            request_timeout=60,
        )
        self._sweep()

    def write(self, path: Path, content: bytes) -> None:
        with self._asking(), self._s3.open_output_stream(self._key(path), compression=None) as stream:
            stream.write(content)

    def put(self, draft: Path, file: Path) -> None:
        """An object appears whole or not at all, and nothing reads it until a manifest names it."""
        with self._asking():
            fs.copy_files(str(draft), self._key(file), fs.LocalFileSystem(), self._s3)
        promote(draft, file)

    def fetch(self, file: Path, anew: bool = False) -> Path:
        if anew:
            file.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            os.utime(file)
            return file
        with self._asking(), suppress(FileNotFoundError):
            fs.copy_files(self._key(file), str(draft := draft_in(file.parent)), self._s3, fs.LocalFileSystem())
            promote(draft, file)
        return file

    def delete(self, file: Path) -> None:
        with self._asking(), suppress(FileNotFoundError):
            self._s3.delete_file(self._key(file))
        file.unlink(missing_ok=True)

    def files(self, folder: Path, pattern: str, recursive: bool = False) -> dict[Path, float]:
        with self._asking():
            found = self._s3.get_file_info(
                fs.FileSelector(self._key(folder), allow_not_found=True, recursive=recursive)
            )
        return {
            self._cache / each.path.removeprefix(self._prefix + "/"): (each.mtime_ns or 0) / 1e9
            for each in sorted(found, key=lambda each: each.path)
            if each.is_file and fnmatchcase(each.base_name, pattern)
        }

    def _key(self, path: Path) -> str:
        return "/".join([self._prefix, *path.relative_to(self._cache).parts])

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"the bucket s3://{self._prefix} cannot be used: {str(error).splitlines()[0]}") from None

    def _sweep(self) -> None:
        stamp = self._cache / ".swept"
        if stamp.exists() and time.time() - stamp.stat().st_mtime < SWEEP_SECONDS:
            return
        self._cache.mkdir(exist_ok=True)
        stamp.touch()
        for path in self._cache.rglob("*"):
            with suppress(FileNotFoundError):
                if path.is_file() and time.time() - path.stat().st_mtime > CACHE_SECONDS:
                    path.unlink()
