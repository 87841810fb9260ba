"""Replies of Prometheus's `query_range` and `query`."""

from collections.abc import Iterator
from pathlib import Path

from resources.sources.decoding import JSON_SUFFIXES, decoded, documents
from resources.sources.reading import Reading, ReadOptions, files_under

_MARK = r'"resultType"\s*:\s*"(matrix|vector)"'


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    """The result of a function has no name of its own, and takes its file's."""
    for file in files_under(path, JSON_SUFFIXES):
        yield reading(file, options, file.name.split(".")[0])


def reading(file: Path, options: ReadOptions, name: str) -> Reading:
    rows = (
        decoded(chunk, "prometheus", _MARK, "a Prometheus reply with samples", name=name)
        for chunk in documents(file, options.encoding)
    )
    return Reading(file, "metrics", rows)
