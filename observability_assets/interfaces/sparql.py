"""SPARQL for the web app and the MCP server, bounded in time and rows."""

from functools import partial
from itertools import islice
from typing import Any

from pydantic import BaseModel, Field
from pyoxigraph import BlankNode, Literal, QueryBoolean, QueryTriples

from observability_assets.interfaces.subprocess import in_subprocess
from resources.config.clock import Window, parse_time
from resources.config.errors import InputError
from resources.graph import server
from resources.lake.tenant import open_tenant

MAX_ROWS = 1000
SECONDS = 30


class Asked(BaseModel):
    query: str = Field(description="SPARQL. The ontology's prefixes, such as ops: and corr:, are declared.")
    as_of: str = Field(default="", description="Hide whatever could not be known at this ISO 8601 time.")
    start: str = Field(default="", description="Read only the hours from this time…")
    end: str = Field(default="", description="…to this one.")


def results(tenant: str, asked: Asked) -> dict[str, Any]:
    """As W3C SPARQL results. Triples come as the variables s, p and o."""
    if bool(asked.start) != bool(asked.end):
        raise InputError("give both a start and an end")
    return in_subprocess("the query", SECONDS, partial(_results, tenant, asked))


def _results(name: str, asked: Asked) -> dict[str, Any]:
    with open_tenant(name) as tenant:
        window = Window(parse_time(asked.start), parse_time(asked.end)) if asked.start else None
        found = server.query(tenant, asked.query, window, parse_time(asked.as_of) if asked.as_of else None)
    if isinstance(found, QueryBoolean):
        return {"head": {}, "boolean": bool(found)}
    names = ["s", "p", "o"] if isinstance(found, QueryTriples) else [each.value for each in found.variables]
    rows: list[Any] = list(islice(found, MAX_ROWS + 1))
    bindings = [{name: _term(term) for name, term in zip(names, row, strict=True) if term is not None} for row in rows]
    return {"head": {"vars": names}, "results": {"bindings": bindings[:MAX_ROWS]}, "truncated": len(rows) > MAX_ROWS}


def _term(term: object) -> dict[str, str]:
    if isinstance(term, Literal):
        kind = {"xml:lang": term.language} if term.language else {"datatype": term.datatype.value}
        return {"type": "literal", "value": term.value, **kind}
    return {"type": "bnode" if isinstance(term, BlankNode) else "uri", "value": getattr(term, "value", str(term))}
