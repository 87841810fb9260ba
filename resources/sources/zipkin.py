"""Zipkin's v2 JSON: a list of spans, or a list of traces."""

from collections.abc import Iterator
from pathlib import Path

from resources.sources.decoding import JSON_SUFFIXES, decoded, documents
from resources.sources.reading import Reading, ReadOptions, files_under


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, JSON_SUFFIXES):
        rows = (
            decoded(chunk, "zipkin", r'"traceId"|^\s*\[\s*\]', "a list of Zipkin spans")
            for chunk in documents(file, options.encoding)
        )
        yield Reading(file, "spans", rows)
