"""One look at a Kubernetes cluster, to try the source. It is `ontoscope up` that keeps watching it."""

from collections.abc import Iterator

from resources.config.source_settings import Kubernetes
from resources.sources.kubernetes.rows import TABLE
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading
from resources.sources.records import chunk_of


def poll(source: Kubernetes, visit: Visit) -> Iterator[Reading]:
    # The client takes a second to import.
    from resources.sources.kubernetes import api, watching

    updates = watching.snapshot(api.Api(source), source)
    if refused := [f"{each.resource.plural} {each.note}" for each in updates if each.note]:
        visit.gaps.append(", ".join(dict.fromkeys(refused)))
    yield Reading(visit.folder, TABLE, chunk_of(watching.rows_from(updates, source.cluster)), str(updates[0].time))
