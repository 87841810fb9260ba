"""A tenant's named graphs: one N-Quads file for each enricher and partition."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pyoxigraph import NamedNode, Quad

from ontology.iri import mint
from ontology.vocabulary import PROV, moment
from resources.config.clock import iso
from resources.lake.partition import UNDATED, Place, Version, incident_at, incident_place
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant

GRAPH_SUFFIX = "_graph"
FACTS_SUFFIX = "_facts"
# An incident's graph is named by this and its id.
INCIDENT_PREFIX = "investigation-"


@dataclass(frozen=True)
class GraphName:
    tenant: str
    dataset: str
    place: Place

    @property
    def enricher(self) -> str:
        is_dated = isinstance(self.place, datetime)
        return self.dataset.removesuffix(GRAPH_SUFFIX) if is_dated else INCIDENT_PREFIX + incident_at(self.place)

    @property
    def hour(self) -> datetime | None:
        if isinstance(self.place, datetime):
            return None if self.place == UNDATED else self.place
        return hour_of_incident(incident_at(self.place))

    @property
    def iri(self) -> NamedNode:
        return mint(self.tenant, "graph", *self._parts)

    def run_iri(self, facts_file: str) -> NamedNode:
        return mint(self.tenant, "run", *self._parts, Path(facts_file).stem)

    @property
    def _parts(self) -> list[str]:
        return [self.enricher, iso(self.hour)] if self.hour else [self.enricher]


@dataclass(frozen=True)
class NamedGraph(GraphName):
    version: Version
    path: Path

    @property
    def run(self) -> NamedNode:
        return self.run_iri(self.version.inputs[0])

    def load_times(self) -> list[Quad]:
        """From the manifest. A file of an earlier release holds its own."""
        times = zip((PROV.startedAtTime, PROV.endedAtTime), self.version.built or (), strict=False)
        return [Quad(self.run, predicate, moment(time), self.iri) for predicate, time in times]


def hour_of_incident(incident_id: str) -> datetime:
    return datetime.strptime(incident_id[:11], "%Y%m%d-%H").replace(tzinfo=UTC)


def graphs_of(reader: Reader, enricher: str, places: Iterable[Place] = (UNDATED,)) -> list[NamedGraph]:
    """In the enricher's name, `*` is any text."""
    return [
        NamedGraph(reader.name, dataset, place, *found)
        for place in places
        for dataset, found in reader.matching(enricher + GRAPH_SUFFIX, place).items()
    ]


def all_graphs(tenant: Tenant, hours: Iterable[datetime]) -> list[NamedGraph]:
    """Those of the hours, of the incidents that began in them, and those with no date."""
    hours = sorted(hours)
    wanted = set(hours)
    incidents = [incident_place(name) for name in tenant.incident_ids() if hour_of_incident(name) in wanted]
    graphs = graphs_of(tenant, "*", [*hours, *incidents, UNDATED])
    return [graph for graph in graphs if not _is_superseded(tenant, graph)]


def _is_superseded(tenant: Tenant, graph: NamedGraph) -> bool:
    """An earlier release kept an incident's graph in an hour. It stands until the incident is investigated again."""
    if not graph.dataset.startswith(INCIDENT_PREFIX):
        return False
    return "investigation" in tenant.incident(graph.enricher.removeprefix(INCIDENT_PREFIX)).manifest().builds
