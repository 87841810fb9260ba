"""The phrases for each failure mode, from glossary.ttl."""

from functools import cache
from importlib.resources import files

from pyoxigraph import QuerySolutions, RdfFormat, Store

from ontology.vocabulary import PREFIXES

_PHRASES = "SELECT * { [] rca:reason ?reason ; <http://www.w3.org/2004/02/skos/core#altLabel> ?phrase }"


@cache
def phrases() -> list[tuple[str, str]]:
    """Each with its reason first."""
    store = Store()
    store.load(files("ontology").joinpath("glossary.ttl").read_bytes(), RdfFormat.TURTLE)
    solutions = store.query(_PHRASES, prefixes=PREFIXES)
    assert isinstance(solutions, QuerySolutions)
    return sorted((solution["reason"].value, solution["phrase"].value) for solution in solutions)
