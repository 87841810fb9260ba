"""Traces as Jaeger's UI exports them, and as its `/api/traces` and `/api/v3/traces` reply."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from resources.sources import otlp, otlp_json
from resources.sources.decoding import JSON_SUFFIXES, decoded, documents
from resources.sources.reading import Reading, ReadOptions, files_under


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, JSON_SUFFIXES):
        yield Reading(file, "spans", _rows(file, options.encoding))


def _rows(file: Path, encoding: str) -> Iterator[pl.DataFrame]:
    for chunk in documents(file, encoding):
        # Version 3 of the API replies in OTLP.
        is_otlp = chunk.select(otlp_json.holds("spans")).to_series()
        if is_otlp.any():
            yield otlp.json_rows(chunk.filter(is_otlp), "spans", only=True)
        if not is_otlp.all():
            yield decoded(chunk.filter(~is_otlp), "jaeger", r'"spanID"|"data"\s*:\s*\[\s*\]', "a Jaeger trace")
