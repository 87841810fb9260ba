"""The formats that `ingest` reads. A new one is a file here and a line in `FORMATS`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import get_args

from resources.errors import InputError
from resources.settings import OwnTable
from resources.sources import (
    alertmanager,
    backstage,
    conftool,
    git,
    github,
    irc,
    nezha,
    openrca,
    own_table,
    pageviews,
    petshop,
    rcaeval,
    reports,
    sal,
    slack,
)
from resources.sources.reading import Format, Reading, ReadOptions

FORMATS: dict[str, Format] = {
    **{table: partial(own_table.read, table) for table in get_args(OwnTable)},
    "alertmanager": alertmanager.read,
    "github": github.read,
    "git": git.read,
    "sal": sal.read,
    "slack": slack.read,
    "irc": irc.read,
    "pageviews": pageviews.read,
    "backstage": backstage.read,
    "conftool": conftool.read,
    "wikitext": reports.read_wikitext,
    "markdown": reports.read_markdown,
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
