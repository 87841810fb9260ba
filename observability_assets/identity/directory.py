"""Everything that a tenant is known to have, by any of its names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import polars as pl

from observability_assets.datasets.declaration import Input
from observability_assets.identity.naming import HostName, Naming
from resources.lake.reader import Reader

# What `directory_of` reads.
CATALOGUE, HOST_NAMING = Input("catalogue"), ("naming", "host_patterns")
KINDS = {
    **{kind: kind for kind in ("application", "service", "host", "pod", "node", "cluster", "endpoint", "team")},
    **dict.fromkeys(("data_centre", "data centre", "data center", "datacenter", "datacentre"), "data_centre"),
    **dict.fromkeys(("server", "machine", "vm"), "host"),
}
# One name may be a service and a cluster too, so these kinds are named apart from things that run.
GROUPS = ("application", "cluster", "data_centre", "team", "slice", "namespace")


@dataclass(frozen=True, order=True)
class Entity:
    name: str
    kind: str


@dataclass(frozen=True)
class Listing:
    """One row of the catalogue."""

    name: str
    kind: str
    team: str | None
    aliases: str | None
    role: str | None
    cluster: str | None
    data_centre: str | None
    application: str | None
    calls: str | None
    valid_from: datetime | None
    valid_until: datetime | None

    @property
    def other_names(self) -> list[str]:
        return _split(self.aliases)

    @property
    def callees(self) -> list[str]:
        return _split(self.calls)

    def holds_at(self, time: datetime | None) -> bool:
        return not time or ((self.valid_from or time) <= time and not (self.valid_until and self.valid_until <= time))


class Directory:
    def __init__(self, tenant: str, listings: Iterable[Listing], naming: Naming) -> None:
        self.tenant, self.naming, self.listings = tenant, naming, list(listings)
        self._entities: dict[tuple[str, str], Entity] = {}
        # The later listing of a name decides its kind.
        for listing in self.listings:
            entity = Entity(self._name_of(listing), KINDS.get(listing.kind, "service"))
            self._entities[self._key(entity)] = entity
        self._names: dict[str, list[tuple[Listing, Entity]]] = defaultdict(list)
        self._aliases: dict[str, list[tuple[Listing, Entity]]] = defaultdict(list)
        for listing in self.listings:
            if (entity := self.entity_of(listing)).kind not in ("team", "data_centre"):
                self._names[entity.name.casefold()].append((listing, entity))
                short = [entity.name.split(".")[0]] if entity.kind in ("host", "node") else []
                for alias in (*listing.other_names, *short):
                    self._aliases[alias.casefold()].append((listing, entity))
        self.services = sorted(entity.name for entity in self._entities.values() if entity.kind == "service")
        self.phrases = sorted(name for name in (*self._names, *self._aliases) if " " in name)

    def entity_of(self, listing: Listing) -> Entity:
        return self._entities[self._key(Entity(self._name_of(listing), KINDS.get(listing.kind, "service")))]

    def listed(self, spelling: str, at: datetime | None = None) -> Entity | None:
        """What the catalogue had under that name at that time. A name that fits two things fits neither."""
        host = self.naming.host(spelling)
        bare = host.name if host else self.naming.without_port(spelling)
        for index in (self._names, self._aliases):
            fitting = {entity for listing, entity in index.get(bare.casefold(), []) if listing.holds_at(at)}
            exact = {entity for entity in fitting if entity.name == bare} or fitting
            running = {entity for entity in exact if entity.kind not in GROUPS} or exact
            if running:
                return running.pop() if len(running) == 1 else None
        return None

    def host(self, name: HostName) -> Entity:
        return self._entities.get(("", name.name), Entity(name.name, "host"))

    def seen(self, spelling: str, kind: str, at: datetime | None = None) -> Entity:
        """A component that telemetry names. That it reports is proof enough that it exists."""
        if kind in ("slice", "namespace"):
            return Entity(spelling, kind)
        if (listed := self.listed(spelling, at)) and listed.kind not in GROUPS:
            return listed
        has_port = self.naming.without_port(spelling) != spelling
        host = self.naming.host(spelling) or (self.naming.address(spelling) if has_port or kind == "node" else None)
        if host and kind != "pod":
            return self._entities.get(("", host.name), Entity(host.name, "node" if kind == "node" else "host"))
        return self._entities.get(("", spelling), Entity(spelling, kind))

    def _name_of(self, listing: Listing) -> str:
        is_host = KINDS.get(listing.kind) in ("host", "node")
        host = (self.naming.host(listing.name) or self.naming.address(listing.name)) if is_host else None
        return host.name if host else listing.name

    @staticmethod
    def _key(entity: Entity) -> tuple[str, str]:
        return entity.kind if entity.kind in GROUPS else "", entity.name


def _split(names: str | None) -> list[str]:
    return [name.strip() for name in re.split(r"[;,|]", names or "") if name.strip()]


def directory_of(reader: Reader) -> Directory:
    settings = reader.settings
    presets = None if settings.naming is None else tuple(settings.naming)
    return _read(reader.name, reader.file(CATALOGUE.asset), presets, tuple(settings.host_patterns))


@lru_cache(maxsize=8)
def _read(tenant: str, path: Path | None, presets: tuple[str, ...] | None, patterns: tuple[str, ...]) -> Directory:
    rows = []
    if path:
        # A later row wins: one from a later file, and within a file one that begins later.
        table = pl.read_parquet(path, glob=False).sort("segment", "valid_from", maintain_order=True)
        rows = table.drop("segment").to_dicts()
    if presets is None:
        is_wikimedia = any(row["name"].endswith(".wmnet") for row in rows)
        presets = ("kubernetes", "fqdn", "wikimedia") if is_wikimedia else ("kubernetes", "fqdn")
    return Directory(tenant, (Listing(**row) for row in rows), Naming(presets, patterns))
