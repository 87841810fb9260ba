"""SPARQL for the web app and the MCP server, bounded in time and rows."""

from functools import partial
from itertools import islice
from typing import Any

from pydantic import BaseModel, Field
from pyoxigraph import BlankNode, Literal, QueryBoolean, QuerySolutions, QueryTriples

from observability_assets.graph.own_turtle import term_warnings
from observability_assets.interfaces.subprocess import in_subprocess
from resources.config.clock import Window, parse_time_or_now
from resources.config.errors import InputError
from resources.graph import server
from resources.graph.syntax import columns_of
from resources.lake.tenant import open_tenant

MAX_ROWS = 1000
SECONDS = 30


class Asked(BaseModel):
    query: str = Field(description="SPARQL. The ontology's prefixes, such as ops: and corr:, are declared.")
    as_of: str = Field(default="", description="Hide whatever could not be known at this ISO 8601 time, or now.")
    start: str = Field(default="", description="Read only the hours from this time…")
    end: str = Field(default="", description="…to this one.")


def results(tenant: str, asked: Asked) -> dict[str, Any]:
    """As W3C SPARQL results. Triples come as the variables s, p and o. Unknown terms add `warnings`."""
    if bool(asked.start) != bool(asked.end):
        raise InputError("give both a start and an end")
    return in_subprocess("the query", SECONDS, partial(_results, tenant, asked))


def _results(name: str, asked: Asked) -> dict[str, Any]:
    window = Window(parse_time_or_now(asked.start), parse_time_or_now(asked.end)) if asked.start else None
    with open_tenant(name) as tenant:
        found = server.query(tenant, asked.query, window, parse_time_or_now(asked.as_of) if asked.as_of else None)
        warnings = term_warnings(tenant, asked.query)
    return _as_w3c(found, asked.query) | ({"warnings": warnings} if warnings else {})


def _as_w3c(found: QuerySolutions | QueryBoolean | QueryTriples, query: str) -> dict[str, Any]:
    if isinstance(found, QueryBoolean):
        return {"head": {}, "boolean": bool(found)}
    names = ["s", "p", "o"] if isinstance(found, QueryTriples) else [each.value for each in found.variables]
    head = {"vars": names if isinstance(found, QueryTriples) else columns_of(query, names)}
    rows: list[Any] = list(islice(found, MAX_ROWS + 1))
    bindings = [{name: _term(term) for name, term in zip(names, row, strict=True) if term is not None} for row in rows]
    return {"head": head, "results": {"bindings": bindings[:MAX_ROWS]}, "truncated": len(rows) > MAX_ROWS}


def _term(term: object) -> dict[str, str]:
    if isinstance(term, Literal):
        kind = {"xml:lang": term.language} if term.language else {"datatype": term.datatype.value}
        return {"type": "literal", "value": term.value, **kind}
    return {"type": "bnode" if isinstance(term, BlankNode) else "uri", "value": getattr(term, "value", str(term))}
