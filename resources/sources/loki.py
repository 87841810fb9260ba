"""Replies of Loki's `query_range` for log lines, the bodies of its `push`, and `logcli --output=jsonl`."""

from collections.abc import Iterator
from pathlib import Path

from resources.sources.decoding import JSON_SUFFIXES, decoded, documents
from resources.sources.reading import Reading, ReadOptions, files_under

_MARK = r'"streams"|"line"\s*:'
# Structured metadata that says where a line comes from.
_PLACES = (
    r"(?i)^((k8s|service|deployment|host|cloud)[._]|container|env"
    r"|(pod|namespace|node|cluster)([._]name)?$|(service|host|hostname)$)"
)


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, JSON_SUFFIXES):
        chunks = documents(file, options.encoding)
        rows = (decoded(chunk, "loki", _MARK, "a Loki reply with log streams", places=_PLACES) for chunk in chunks)
        yield Reading(file, "logs", rows)
