"""Every fault by name, with the findings that fit it."""

from tests.clusters.faults import (
    admission,
    autoscaling,
    batch,
    crashes,
    dns,
    images,
    node_health,
    probes,
    routing,
    scheduling,
    start_up,
    volumes,
)

MODULES = (
    admission,
    scheduling,
    images,
    volumes,
    start_up,
    probes,
    crashes,
    routing,
    dns,
    autoscaling,
    batch,
    node_health,
)
FAULTS = {
    name: (inject, inject.findings)
    for module in MODULES
    for name, inject in vars(module).items()
    if hasattr(inject, "findings")
}
