"""The real builder over the real asset graph, without telling Dagster."""

import uuid

from observability_assets.datasets.builder import Builder
from observability_assets.datasets.declaration import Dataset, Scope
from observability_assets.datasets.inputs import Run
from observability_assets.incidents import register
from observability_assets.registry import GRAPH
from resources.lake.partition import incident_place


def builder(tenant, **run):
    return Builder(GRAPH, tenant, lambda *_: None, Run(**{"id": uuid.uuid4().hex, **run}))


def places_of(tenant, asset):
    if asset.scope is Scope.INCIDENT:
        return [incident_place(each.id) for each in register.stored(tenant)]
    return tenant.hours() if asset.scope is Scope.HOUR else [asset.folder]


def refresh(tenant, *names):
    """In every partition, with whatever they need."""
    building = builder(tenant)
    for asset in (GRAPH[name] for name in names):
        for place in places_of(tenant, asset):
            building.refresh(asset, place)


def materialize(tenant, name, incident=None, **run):
    """As a run does that selects only this asset, of the tenant or the incident."""
    return builder(tenant, **run).materialize(GRAPH[name], incident_place(incident) if incident else GRAPH[name].folder)


def incidents(tenant):
    refresh(tenant, "incidents")
    return register.stored(tenant)


def harvest(tenant):
    refresh(tenant, *(each.name for each in GRAPH.hourly if isinstance(each, Dataset)), "incidents")
