"""The values that a property may take. The shapes are their only source."""

from functools import cache
from importlib.resources import files

from pyoxigraph import NamedNode, QuerySolutions, RdfFormat, Store

_ALLOWED = """PREFIX sh: <http://www.w3.org/ns/shacl#> PREFIX rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#>
SELECT ?path ?value { [] sh:path ?path ; sh:in/rdf:rest*/rdf:first ?value }"""


@cache
def allowed(predicate: NamedNode) -> frozenset[str]:
    store = Store()
    store.load(files("ontology").joinpath("shapes.ttl").read_bytes(), RdfFormat.TURTLE)
    solutions = store.query(_ALLOWED)
    assert isinstance(solutions, QuerySolutions)
    return frozenset(solution["value"].value for solution in solutions if solution["path"] == predicate)
