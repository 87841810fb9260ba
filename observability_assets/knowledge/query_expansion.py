"""What the graph adds to a query: from an alert rule to its failure modes, and from instances to their services."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from observability_assets.graph.topology import statements_in
from observability_assets.identity.pods import service_of
from observability_assets.knowledge.document import Document
from observability_assets.knowledge.fields import TenantContext
from observability_assets.knowledge.query import Query
from observability_assets.learning.propagation import rates_in_use
from resources.graph.named import graphs_of
from resources.graph.store import GraphStore
from resources.lake.database import named_text

HOURS_READ = 3
VERDICTS = "verdicts"


@dataclass(frozen=True)
class Surroundings:
    """The graph as of a query's time."""

    context: TenantContext
    as_of: datetime | None

    def widened(self, query: Query) -> dict[str, list[str]]:
        glossary, rules = self.context.glossary, {name.casefold() for name in query.alert_rule}
        history = [row for row in self._history if row[0].casefold() in rules] if rules else []
        concepts = glossary.concepts_in(" . ".join([query.text, *query.alert_rule]))
        modes = {reason for _, reason, _ in history} | glossary.reasons_in(" . ".join([query.text, *query.alert_rule]))
        # With no service named there is no filter to widen.
        services = {each for name in query.service for each in self._services_of(name)}
        services |= {service for _, _, service in history if query.service}
        found = {
            "concepts": concepts,
            "category": sorted(modes - {*query.category}),
            "service": sorted(services - {*query.service}),
        }
        return {name: values for name, values in found.items() if values}

    def reaches(self, document: Document, places: list[str]) -> bool:
        """Whether any of the places is within the document's radius. A cluster's members are at no distance."""
        if not places or not document.location or document.radius is None:
            return True
        inside = {document.location.casefold()}
        inside |= {name for name, wholes in self._belonging["is in"].items() if inside & {*map(str.casefold, wholes)}}
        for _ in range(min(document.radius, len(self._neighbours))):
            inside |= {other for name in inside for other in self._neighbours.get(name, ())}
        pods = (service_of(name, self.context.reader.settings) for name in places)
        return any((self.context.known(name) or name).casefold() in inside for name in (*places, *pods))

    def _services_of(self, name: str) -> list[str]:
        owner = service_of(name, self.context.reader.settings)
        known = self.context.known(owner) or owner
        return [known, *self._belonging["serves"].get(known.casefold(), [])]

    @cached_property
    def _history(self) -> list[tuple[str, ...]]:
        return GraphStore(graphs_of(self.context.reader, VERDICTS), self.as_of).rows(
            named_text(__package__, "history.rq")
        )

    @cached_property
    def _graph(self) -> GraphStore:
        hours = [hour for hour in self.context.reader.hours() if not self.as_of or hour <= self.as_of]
        seen = graphs_of(self.context.reader, "topology", hours[-HOURS_READ:])
        return GraphStore([*seen, *graphs_of(self.context.reader, "catalogue")], self.as_of)

    @cached_property
    def _belonging(self) -> dict[str, dict[str, list[str]]]:
        found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for name, relation, other in self._graph.rows(named_text(__package__, "instances.rq")):
            found[relation][name.casefold()].append(other)
        return found

    @cached_property
    def _neighbours(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for _, _, service, other in statements_in(self._graph):
            found[service.casefold()].add(other.casefold())
            found[other.casefold()].add(service.casefold())
        # However far apart two are, they are one step if the one's trouble usually reaches the other.
        for edge in rates_in_use(self.context.reader, self.as_of)[0].likely_edges():
            found[edge.source.casefold()].add(edge.target.casefold())
        return found
