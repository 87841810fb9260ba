"""The formats that `ingest` reads. A new one is a file here and a line in `FORMATS`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from resources.errors import InputError
from resources.sources import nezha, openrca, own_table, petshop, rcaeval
from resources.sources.reading import Format, Reading, ReadOptions

FORMATS: dict[str, Format] = {
    "spans": partial(own_table.read, "spans"),
    "logs": partial(own_table.read, "logs"),
    "metrics": partial(own_table.read, "metrics"),
    "catalogue": partial(own_table.read, "catalogue"),
    "nezha": nezha.read,
    "petshop": petshop.read,
    "rcaeval": rcaeval.read,
    "openrca": openrca.read,
}


def readings(format_name: str, paths: Sequence[Path], options: ReadOptions) -> list[Reading]:
    if format_name not in FORMATS:
        raise InputError(f"there is no format {format_name!r}; choose from {', '.join(FORMATS)}")
    found = []
    for path in paths:
        here = list(FORMATS[format_name](path, options))
        if not here:
            raise InputError(f"{path} holds no {format_name} data; check the path and --format")
        found += here
    return found
