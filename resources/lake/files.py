"""Writes that a crash cannot leave half done."""

import hashlib
import os
import uuid
from pathlib import Path


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def draft_in(folder: Path) -> Path:
    """A name that no reader looks at."""
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f".draft-{uuid.uuid4().hex}"


def promote(draft: Path, target: Path) -> None:
    _flush(draft)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(target)
    _flush(target.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_text(target: Path, text: str) -> None:
    draft = draft_in(target.parent)
    draft.write_text(text, encoding="utf-8")
    promote(draft, target)
