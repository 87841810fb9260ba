"""An in-memory Oxigraph store over a tenant's N-Quads files, for the hours asked."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from pyoxigraph import Literal, NamedNode, Quad, QueryBoolean, QuerySolutions, QueryTriples, RdfFormat, Store

from ontology.vocabulary import CORR, ONTOLOGY, OPS, PREFIXES, moment
from resources.graph.named import NamedGraph
from resources.graph.syntax import check_query
from resources.lake.database import named_text

ONTOLOGY_GRAPH = NamedNode("urn:ontoscope:ontology")
_QUESTION = NamedNode("urn:ontoscope:question")
_AS_OF = NamedNode("urn:ontoscope:as-of")
_OWNERS = NamedNode("urn:ontoscope:owners")


class GraphStore:
    def __init__(
        self, graphs: Iterable[NamedGraph], as_of: datetime | None = None, owners_at: datetime | None = None
    ) -> None:
        """`ops:ownedBy` gives the teams at `owners_at`, or else at `as_of`, or else now."""
        self._store = Store()
        for graph in graphs:
            if not (as_of and graph.hour and graph.hour > as_of):
                self._store.load(path=graph.path, format=RdfFormat.N_QUADS)
                self._store.extend(graph.load_times())
        if as_of:
            self._store.add(Quad(_AS_OF, CORR.at, moment(as_of)))
            self._store.update(named_text(__package__, "as_of.ru"), prefixes=PREFIXES)
        if any(True for _ in self._store.quads_for_pattern(None, OPS.ownership, None)):
            self._store.add(Quad(_OWNERS, CORR.at, moment(owners_at or as_of or datetime.now(UTC))))
            self._store.update(named_text(__package__, "owners.ru"), prefixes=PREFIXES)
        self._store.extend(Quad(t.subject, t.predicate, t.object, ONTOLOGY_GRAPH) for t in ONTOLOGY)
        # Oxigraph's own union would repeat a triple for every hour that states it.
        self._store.update("INSERT { ?s ?p ?o } WHERE { GRAPH ?g { ?s ?p ?o } }")

    def ask_about(self, parameters: Mapping[NamedNode, NamedNode | Literal]) -> None:
        """A query's parameters are facts about <urn:ontoscope:question>, so no text is ever put into SPARQL."""
        self._store.extend(Quad(_QUESTION, predicate, value) for predicate, value in parameters.items())

    def knows(self, iri: NamedNode) -> bool:
        return any(True for _ in self._store.quads_for_pattern(iri, None, None))

    def query(self, sparql: str) -> QuerySolutions | QueryBoolean | QueryTriples:
        check_query(sparql)
        return self._store.query(sparql, prefixes=PREFIXES)

    def rows(self, sparql: str) -> list[tuple[str, ...]]:
        """The answer to one of our own SELECT queries, as text."""
        solutions = self._store.query(sparql, prefixes=PREFIXES)
        assert isinstance(solutions, QuerySolutions)
        return [tuple(term.value for term in solution) for solution in solutions]
