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
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(target)


def replace_text(target: Path, text: str) -> None:
    draft = draft_in(target.parent)
    draft.write_text(text, encoding="utf-8")
    promote(draft, target)
