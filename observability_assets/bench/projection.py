"""What the measured rates would come to at another event rate. None of it is measured at that rate."""

import math
import time
from dataclasses import dataclass

from observability_assets.bench.load import TABLES, Load, build_unrecorded, land
from observability_assets.enrichers import signals, topology
from resources.graph.named import FACTS_SUFFIX
from resources.lake.tenant import Lake, Tenant

JSON_SAMPLE = 100_000
_ENRICHERS = (topology.ENRICHER, signals.ENRICHER)


@dataclass(frozen=True)
class Projection:
    events_a_second: int
    # Machines like this one: for the minute rollup alone, and for landing OTLP's JSON before it.
    machines_for_parquet: int
    machines_for_json: int
    triples_a_second: int
    json_spans_landed_a_second: int
    is_projection: bool = True


def project(events_a_second: int, rolled_up_a_second: int, trial: Lake, source: Tenant) -> Projection:
    path = trial.home.path / "spans.jsonl"
    Load(JSON_SAMPLE).write(trial.db, "spans", path)
    began = time.perf_counter()
    landed_a_second = land(trial.tenant_to_fill("json"), "otlp", path) / (time.perf_counter() - began)
    triples = _rows(source, [each.name + FACTS_SUFFIX for each in _ENRICHERS])
    return Projection(
        events_a_second=events_a_second,
        machines_for_parquet=math.ceil(events_a_second / rolled_up_a_second),
        machines_for_json=math.ceil(events_a_second / rolled_up_a_second + events_a_second / landed_a_second),
        triples_a_second=round(events_a_second * triples / _rows(source, list(TABLES))),
        json_spans_landed_a_second=round(landed_a_second),
    )


def condense(tenant: Tenant) -> None:
    """From the lake to its facts, so that they can be counted."""
    build_unrecorded(tenant, [each.name + FACTS_SUFFIX for each in _ENRICHERS])


def _rows(tenant: Tenant, datasets: list[str]) -> int:
    manifests = [tenant.partition(hour).manifest() for hour in tenant.hours()]
    return sum(version.rows for each in manifests for name in datasets for version in each.pieces(name))
