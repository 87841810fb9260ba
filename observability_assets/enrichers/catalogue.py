"""What the tenant has declared about its services. It has no date, so it is always known."""

from collections.abc import Iterator

import polars as pl
from pyoxigraph import Triple

from observability_assets.enrichers.enricher import Enricher
from observability_assets.graph.facts import component_iri, describe
from observability_assets.signals.signal import Component
from ontology.vocabulary import OPS
from resources.lake import Tenant
from resources.partition import Partition


def facts(tenant: Tenant, partition: Partition) -> Iterator[Triple]:
    path = partition.file("catalogue")
    for name, calls in pl.read_parquet(path, glob=False).select("name", "calls").rows() if path else []:
        service = Component(name, name)
        yield from describe(tenant.name, service)
        if calls:
            callee = Component(calls, calls)
            yield from describe(tenant.name, callee)
            yield Triple(component_iri(tenant.name, service), OPS.calls, component_iri(tenant.name, callee))


ENRICHER = Enricher(
    name="catalogue",
    description="The services that the catalogue declares, and the calls between them.",
    needs=("catalogue",),
    facts=facts,
    hourly=False,
)
