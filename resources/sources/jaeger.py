"""Traces as Jaeger's UI exports them, and as its `/api/traces` replies."""

from collections.abc import Iterator
from pathlib import Path

from resources.sources.decoding import JSON_SUFFIXES, decoded, documents
from resources.sources.labels import placed
from resources.sources.reading import Reading, ReadOptions, files_under


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, JSON_SUFFIXES):
        chunks = documents(file, options.encoding)
        rows = (decoded(chunk, "jaeger", r'"spanID"|"data"\s*:\s*\[\s*\]', "a Jaeger trace") for chunk in chunks)
        yield Reading(file, "spans", map(placed, rows))
