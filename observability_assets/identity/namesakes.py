"""Components that share a name but run in different places are told apart, as `api (billing)` and `api (search)`.

A name that only one component has stays as it is, and so does production's beside staging's. A machine that is known
by its address takes its name, if any row gives both.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
import pyarrow as pa

from observability_assets.identity.location import ANYWHERE, Location, location_of
from observability_assets.identity.pods import service_of
from observability_assets.identity.reporters import without_port
from resources.lake.database import Database

# A row's component, service and location, as the lake has them.
Sighting = tuple[str, str | None, str | None]
_PARTS = ("environment", "cluster", "namespace", "service_namespace")
_RENAMES = dict.fromkeys(("component", "service", "location", "new_component", "new_service"), pl.String)


@dataclass(frozen=True)
class Identity:
    # As its source spells it.
    name: str
    location: Location = ANYWHERE
    # What tells it from its namesakes, and its environment if that is kept apart from production.
    qualifier: str = ""
    stage: str = ""


def qualified(name: str, qualifier: str) -> str:
    return f"{name} ({qualifier})" if qualifier else name


def unqualified(name: str) -> str:
    return name.rpartition(" (")[0] or name if name.endswith(")") else name


class Namesakes:
    def __init__(
        self, traced: Iterable[Sighting], others: Iterable[Sighting], environment: str, owned: Iterable[Sighting] = ()
    ) -> None:
        """`traced` were seen in spans and `owned` in Kubernetes' objects. `environment` is the tenant's own."""
        traced, owned = set(traced), set(owned)
        seen = {*traced, *others, *owned}
        found = _by_pod(traced, {each for each in seen if each[1]})
        found |= _by_owner(found, traced, owned)
        found |= _by_address({each for each in seen if each[0] and not each[1]})
        found = _with_qualifiers(_with_stages(found, environment), environment)
        qualifiers = defaultdict(set)
        for (component, _, _), service in found.items():
            qualifiers[component].add(service.qualifier)
        self._names: dict[Sighting, tuple[str, str | None]] = {}
        self._machines: dict[str, set[tuple[str, Location]]] = defaultdict(set)
        known: dict[str, list[Identity]] = defaultdict(list)
        for sighting, service in found.items():
            if not sighting[1]:
                self._names[sighting] = (name := qualified(service.name, service.qualifier)), None
                self._machines[sighting[0]].add((name, service.location))
                known[name].append(service)
                continue
            # Most pods' names are their own already.
            is_shared = len(qualifiers[component := sighting[0]]) > 1 or component == service.name
            own = replace(service, name=component, qualifier=service.qualifier if is_shared else "")
            self._names[sighting] = new = qualified(own.name, own.qualifier), qualified(service.name, service.qualifier)
            for name, identity in zip(new, (own, service), strict=True):
                known[name].append(identity)
        self._identities = {
            name: replace(each[0], location=_agreed([one.location for one in each])) for name, each in known.items()
        }
        changed = [(*old, *new) for old, new in self._names.items() if old[:2] != new]
        self._renames = pl.DataFrame(changed, _RENAMES, orient="row")

    def __getitem__(self, name: str) -> Identity:
        return self._identities.get(name, Identity(name))

    def add(self, identity: Identity) -> None:
        """Something that sends no rows of its own."""
        self._identities.setdefault(qualified(identity.name, identity.qualifier), identity)

    def beside(self, caller: str, name: str) -> str:
        """Of the services with that name, the one that runs where the caller does."""
        near = (qualified(name, each) for each in (self[caller].qualifier, self[caller].stage, ""))
        return next((each for each in near if each in self._identities), self.meant_by(name)[0])

    def owner_of(self, sighting: Sighting) -> str:
        """Its service, or the machine that it is."""
        component, service = self._names.get(sighting, sighting[:2])
        return service or component

    def meant_by(self, name: str) -> list[str]:
        """A catalogue or a change says no more than the name, and so means each that has it in production."""
        found = self._identities.items() if len(self._renames) else ()
        return [key for key, each in found if each.name == name and not each.stage] or [name]

    def renamed(
        self, rows: pl.DataFrame, component: str = "component", service: str = "service", location: str = "location"
    ) -> pl.DataFrame:
        """Without the column `location`."""
        if "node" in rows.columns and self._renames["service"].has_nulls():
            rows = self._with_nodes_renamed(rows)
        if len(self._renames):
            kind = rows.schema[component]
            renames = self._renames.cast(kind).rename(
                {"component": component, "service": service, "location": location}
            )
            rows = (
                rows.join(
                    renames, on=[component, service, location], how="left", nulls_equal=True, maintain_order="left"
                )
                .with_columns(
                    pl.coalesce("new_component", component).alias(component),
                    pl.coalesce("new_service", service).alias(service),
                )
                .drop("new_component", "new_service")
            )
        return rows.drop(location)

    def _with_nodes_renamed(self, rows: pl.DataFrame) -> pl.DataFrame:
        places = rows.select("node", "location").unique()
        names = pl.Series([self.node_of(*place) for place in places.rows()], dtype=pl.String).cast(rows.schema["node"])
        joined = rows.join(
            places.with_columns(new_node=names), on=places.columns, how="left", nulls_equal=True, maintain_order="left"
        )
        return joined.with_columns(node="new_node").drop("new_node")

    def node_of(self, name: str | None, location: str | None) -> str | None:
        """Of the machines with that name, the one that is where the row is."""
        if name and (own := self._names.get((name, None, location))):
            return own[0]
        fitting = {new for new, where in self._machines.get(name or "", ()) if where.fits(location_of(location))}
        return fitting.pop() if len(fitting) == 1 else name

    def bind_files(self, db: Database, table: str, paths: Sequence[Path], schema: pa.Schema) -> None:
        """Make a lake table readable under these names."""
        db.bind_files(f"stored_{table}", paths, schema)
        db.bind("renames", self._renames)
        db.bind_query(
            table,
            "SELECT stored.* REPLACE (coalesce(new_component, stored.component) AS component, "
            f"coalesce(new_service, stored.service) AS service) FROM stored_{table} AS stored "
            "LEFT JOIN renames ON stored.component = renames.component "
            "AND stored.service IS NOT DISTINCT FROM renames.service "
            "AND stored.location IS NOT DISTINCT FROM renames.location",
        )


def _agreed(locations: Sequence[Location]) -> Location:
    """Each part on which all that know it agree."""
    values = {part: {vars(each)[part] for each in locations} - {""} for part in vars(Location())}
    return Location(**{part: known.pop() for part, known in values.items() if len(known) == 1})


def _by_pod(traced: set[Sighting], sightings: set[Sighting]) -> dict[Sighting, Identity]:
    """Each one's service. What one source says of a pod holds for the others too."""
    locations, services = defaultdict(set), defaultdict(set)
    for name, owner, text in sightings:
        locations[name].add(location_of(text))
        services[name].update([owner] if owner and (name, owner, text) in traced else [])
    found = {}
    for sighting in sorted(sightings, key=str):
        component, service, location = sighting[0], sighting[1] or "", location_of(sighting[2])
        if component != service and len(locations[component]) > 1:
            own = {part: value for part, value in vars(location).items() if value}
            location = replace(_agreed(list(locations[component])), **own)
        # Kubernetes' metrics know a pod by its Deployment, and its spans by what it calls itself.
        if component.startswith(f"{service}-") and len(services[component]) == 1:
            (service,) = services[component]
        found[sighting] = Identity(service, location)
    return found


def _by_owner(found: dict[Sighting, Identity], traced: set[Sighting], owned: set[Sighting]) -> dict[Sighting, Identity]:
    """A pod's owner takes the place of a guess from its name, but not of what the pod calls itself."""
    owners, own_names = defaultdict(set), defaultdict(set)
    for pod, workload, _ in (each for each in owned if each[1] not in (None, each[0])):
        owners[pod].add(workload or "")
    pods = [each for each in found if len(owners.get(each[0], ())) == 1]
    for sighting in (each for each in pods if each not in owned):
        pod, service, _ = sighting
        is_guess = service in (pod, service_of(pod), pod.rpartition("-")[0])
        own_names[pod].update([service or ""] if service != pod and (sighting in traced or not is_guess) else [])
    names = {each: own_names[each[0]] or owners[each[0]] for each in pods}
    return {each: replace(found[each], name=min(name)) for each, name in names.items() if len(name) == 1}


def _by_address(machines: set[Sighting]) -> dict[Sighting, Identity]:
    """Each one's name. An address that two machines have had stays an address."""
    found = {each: Identity(each[0], location_of(each[2])) for each in sorted(machines, key=str)}
    named = defaultdict(list)
    for each in found.values():
        named[each.location.address].append(each)
    for sighting, each in found.items():
        address = each.location.address or without_port(each.name)
        names = {other.name for other in named.get(address, ()) if other.location.fits(each.location)}
        # The kernel may know a machine as `n1`, and Kubernetes as `n1.internal`.
        if len({name.partition(".")[0] for name in names}) == 1:
            found[sighting] = replace(each, name=max(sorted(names), key=len))
    return found


def _with_stages(found: dict[Sighting, Identity], environment: str) -> dict[Sighting, Identity]:
    """Staging is kept apart only where there is production too."""
    stages = {location: location.stage(environment) for location in {each.location for each in found.values()}}
    live = {each.name for each in found.values() if not stages[each.location]}
    has_production = any(
        each.name in live if stages[each.location] else each.location.environment for each in found.values()
    )
    return {
        sighting: replace(each, stage=stages[each.location], qualifier=stages[each.location])
        if has_production and (each.location.environment or each.name in live)
        else each
        for sighting, each in found.items()
    }


def _with_qualifiers(found: dict[Sighting, Identity], environment: str) -> dict[Sighting, Identity]:
    for part in _PARTS:
        values: dict[tuple[str, str], set[str]] = defaultdict(set)
        for each in found.values():
            values[each.name, each.qualifier].update(filter(None, [vars(each.location)[part]]))
        for sighting, each in found.items():
            is_own = part == "environment" and (each.stage or each.location.is_in(environment))
            if (value := vars(each.location)[part]) and len(values[each.name, each.qualifier]) > 1 and not is_own:
                found[sighting] = replace(each, qualifier=", ".join(filter(None, [each.qualifier, value])))
    return found
