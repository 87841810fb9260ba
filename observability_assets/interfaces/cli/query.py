import json
import sys
from typing import Annotated

import typer
from pyoxigraph import QueryBoolean, QueryResultsFormat, QuerySolutions, QueryTriples, RdfFormat

from observability_assets.interfaces.cli.terminal import (
    AsJson,
    End,
    Start,
    TenantName,
    err,
    print_table,
    printable,
    window_from,
)
from resources.config.clock import parse_time_or_now

AsOf = Annotated[str | None, typer.Option(help="Hide whatever could not be known at this time, which may be now.")]


def query(
    tenant: TenantName,
    sparql: Annotated[str, typer.Argument(help="A SPARQL query. The ontology's prefixes are already declared.")],
    as_of: AsOf = None,
    start: Start = None,
    end: End = None,
    as_json: AsJson = False,
) -> None:
    """Ask the knowledge graph, read-only."""
    from observability_assets.graph.own_turtle import term_warnings
    from resources.graph import server
    from resources.lake.tenant import open_tenant

    window = window_from(start, end, "--start and --end")
    with open_tenant(tenant) as target:
        _show(
            server.query(target, sparql, window, None if as_of is None else parse_time_or_now(as_of)), as_json, sparql
        )
        for warning in term_warnings(target, sparql):
            err.print(printable(warning), soft_wrap=True)


def ask(
    tenant: TenantName,
    question: Annotated[
        str, typer.Argument(help="near-alert, service, owner, alerted, alerts, incidents, impact, ladder or refused.")
    ],
    component: Annotated[str | None, typer.Option(help="What the question is about, by any of its names.")] = None,
    as_of: AsOf = None,
    start: Start = None,
    end: End = None,
    as_json: AsJson = False,
) -> None:
    """Put one of the ready-made questions to the graph."""
    from observability_assets.investigation import competency
    from resources.lake.tenant import open_tenant

    window = window_from(start, end, "--start and --end")
    scope = competency.Scope(component, window, None if as_of is None else parse_time_or_now(as_of))
    with open_tenant(tenant) as target:
        if question == "alerted":
            answer, why = competency.alerted(target, scope)
            print(json.dumps({"answer": answer, "why": why}) if as_json else printable(f"{answer}: {why}"))
        else:
            _show(competency.ask(target, question, scope), as_json)


def _show(result: QuerySolutions | QueryBoolean | QueryTriples, as_json: bool, sparql: str = "") -> None:
    from ontology.vocabulary import shorten
    from resources.graph.syntax import columns_of

    if isinstance(result, QueryTriples):
        result.serialize(sys.stdout.buffer, RdfFormat.JSON_LD if as_json else RdfFormat.N_TRIPLES)
    elif as_json:
        result.serialize(sys.stdout.buffer, QueryResultsFormat.JSON)
        sys.stdout.buffer.write(b"\n")
    elif isinstance(result, QueryBoolean):
        print("yes" if result else "no")
    else:
        names = columns_of(sparql, [variable.value for variable in result.variables])
        rows = ([row[name] for name in names] for row in result)
        cells = (("" if term is None else shorten(getattr(term, "value", str(term))) for term in row) for row in rows)
        print_table([dict(zip(names, row, strict=True)) for row in cells])
