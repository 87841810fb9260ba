"""A backup's file: a tar archive of a snapshot. Its last member describes it, and so proves it complete."""

import hashlib
import io
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO

from pydantic import AwareDatetime, BaseModel, ValidationError

from observability_assets.operations.snapshot import PARTS
from resources.config.errors import InputError
from resources.lake.files import digest

SUMMARY = "backup.json"


class Summary(BaseModel, frozen=True):
    # All that was stored or acknowledged by then is in it.
    taken: AwareDatetime
    files: int
    bytes: int
    # Of every file's name and content.
    checksum: str
    # The files that were damaged in the home already.
    damaged: list[str]


class _Tally:
    def __init__(self) -> None:
        self.files, self.bytes, self.hash = 0, 0, hashlib.sha256()

    def add(self, member: tarfile.TarInfo, path: Path) -> None:
        self.files, self.bytes = self.files + member.isfile(), self.bytes + member.size
        self.hash.update(os.fsencode(f"{member.name}\0{digest(path) if member.isfile() else ''}\0"))


def pack(folder: Path, stream: IO[bytes], taken: datetime, damaged: Sequence[str]) -> Summary:
    tally = _Tally()
    with tarfile.open(fileobj=stream, mode="w|") as tar:
        for path in _walk(folder):
            member, status = tarfile.TarInfo(path.relative_to(folder).as_posix()), path.stat()
            # Staleness and retention go by files' times.
            member.mtime = status.st_mtime
            if path.is_dir():
                member.type, member.mode = tarfile.DIRTYPE, 0o700
                tar.addfile(member)
            else:
                member.size, member.mode = status.st_size, 0o600
                with path.open("rb") as file:
                    tar.addfile(member, file)
            tally.add(member, path)
            _forget_members(tar)
        summary = Summary(
            taken=taken, files=tally.files, bytes=tally.bytes, checksum=tally.hash.hexdigest(), damaged=list(damaged)
        )
        member, text = tarfile.TarInfo(SUMMARY), summary.model_dump_json().encode()
        member.size, member.mtime = len(text), taken.timestamp()
        tar.addfile(member, io.BytesIO(text))
    return summary


def unpack(stream: IO[bytes], name: str, folder: Path) -> Summary:
    """It may have been compressed since. `name` is for errors."""
    tally, summary = _Tally(), None
    try:
        with tarfile.open(fileobj=stream, mode="r|*") as tar:
            while member := tar.next():
                if member.name == SUMMARY and member.isfile():
                    summary = Summary.model_validate_json(_content(tar, member).read())
                else:
                    tally.add(member, _extract(tar, member, name, folder))
                _forget_members(tar)
    except (tarfile.TarError, EOFError, zlib.error, ValidationError):
        summary = None
    if not summary:
        raise InputError(f"{name} is cut short, or is not a backup; nothing was restored")
    if summary.checksum != tally.hash.hexdigest():
        raise InputError(f"{name} has been damaged or changed since it was written; nothing was restored")
    return summary


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, name: str, folder: Path) -> Path:
    parts = PurePosixPath(member.name).parts
    if not (parts and parts[0] in PARTS and ".." not in parts and (member.isfile() or member.isdir())):
        raise InputError(f"{name} is not a backup, or is a later release's: it holds {member.name!r}")
    path = folder.joinpath(*parts)
    (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
    if member.isfile():
        with path.open("wb") as file:
            shutil.copyfileobj(_content(tar, member), file)
        os.utime(path, (member.mtime, member.mtime))
    return path


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    content = tar.extractfile(member)
    assert content
    return content


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        yield path
        if path.is_dir():
            yield from _walk(path)


def _forget_members(tar: tarfile.TarFile) -> None:
    """It would keep a record of each, and a home may have a million files."""
    tar.members.clear()  # type: ignore[attr-defined]
