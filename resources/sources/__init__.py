"""The formats that `ingest` reads. A new one is a file here and a line in `FORMATS`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import get_args

from resources.config.errors import InputError
from resources.config.settings import OwnTable
from resources.sources import (
    alertmanager,
    backstage,
    conftool,
    git,
    github,
    irc,
    jaeger,
    loki,
    nezha,
    openrca,
    otlp,
    own_table,
    pageviews,
    petshop,
    prometheus,
    rcaeval,
    reports,
    sal,
    slack,
    zipkin,
)
from resources.sources.kubernetes import snapshots
from resources.sources.reading import Format, Reading, ReadOptions

FORMATS: dict[str, Format] = {
    **{table: partial(own_table.read, table) for table in get_args(OwnTable)},
    "otlp": otlp.read,
    "jaeger": jaeger.read,
    "zipkin": zipkin.read,
    "prometheus": prometheus.read,
    "loki": loki.read,
    "kubernetes": snapshots.read,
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


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise InputError(f"there is no format {name!r}; choose from {', '.join(FORMATS)}")
    return FORMATS[name]


def readings(format_name: str, paths: Sequence[Path], options: ReadOptions) -> list[Reading]:
    read, found = format_named(format_name), []
    if read is snapshots.read:
        return list(snapshots.read_together(paths, options))
    if options.at:
        raise InputError(f"--at is for the format kubernetes; rows of {format_name} have their own times")
    for path in paths:
        here = list(read(path, options))
        if not here:
            raise InputError(f"{path} holds no {format_name} data; check the path and --format")
        found += here
    return found
