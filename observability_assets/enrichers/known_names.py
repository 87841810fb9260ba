"""The names that a model must not see when `hide_names` is set."""

import re
from collections.abc import Iterable, Iterator

import polars as pl

from observability_assets.identity.directory import directory_of
from observability_assets.identity.location import location_of
from observability_assets.rollups.sightings import SIGHTINGS
from resources.config.clock import HOUR, Window
from resources.lake.tenant import Tenant

LOOK_BACK = 2 * HOUR
_COLUMNS = ("component", "service", "node", "location")


def known_names(tenant: Tenant, window: Window, others: Iterable[str]) -> set[str]:
    """The catalogue's, those that telemetry has around the window, and the `others`. A qualified one is its parts."""
    if not tenant.home.settings.model.hide_names:
        return set()
    names = {*others, *_listed(tenant), *_seen(tenant, window)}
    return {part for name in names if name for part in _parts(name) if part}


def _listed(tenant: Tenant) -> Iterator[str | None]:
    for each in directory_of(tenant).listings:
        yield from (each.name, *each.other_names, each.team, each.cluster, each.data_centre, each.application)
        yield from each.callees


def _seen(tenant: Tenant, window: Window) -> Iterator[str | None]:
    hours = tenant.hours(Window(window.start - LOOK_BACK, window.end))
    for path in (path for rollup in SIGHTINGS for path in tenant.files(rollup.name, hours)):
        rows = pl.scan_parquet(path, glob=False).select(pl.selectors.by_name(_COLUMNS, require_all=False))
        for row in rows.unique().collect().to_dicts():
            location = location_of(row.pop("location", None))
            yield from (*row.values(), location.cluster, location.namespace, location.service_namespace)


def _parts(name: str) -> list[str]:
    """`api (billing, eu)` is three names, and a machine is also known without its port or its domain."""
    if found := re.fullmatch(r"(.+) \((.+)\)", name):
        return [*_parts(found[1]), *found[2].split(", ")]
    host = re.sub(r":\d+$", "", name.rpartition("@")[2])
    return [name, host, host.partition(".")[0] if host.count(".") > 1 else ""]
