import sys
from typing import Annotated

import typer
from pyoxigraph import QueryBoolean, QueryResultsFormat, QuerySolutions, QueryTriples, RdfFormat
from rich import box
from rich.table import Column, Table

from observability_assets.interfaces.cli.terminal import AsJson, TenantName, out, printable, window_from
from resources.clock import parse_time


def query(
    tenant: TenantName,
    sparql: Annotated[str, typer.Argument(help="A SPARQL query. The ontology's prefixes are already declared.")],
    as_of: Annotated[str | None, typer.Option(help="Hide whatever could not be known at this time.")] = None,
    start: Annotated[str | None, typer.Option(help="Read only the hours from this time…")] = None,
    end: Annotated[str | None, typer.Option(help="…to this one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Ask the knowledge graph, read-only."""
    from resources.graph_store import GraphStore
    from resources.lake import open_tenant

    window = window_from(start, end, "--start and --end")
    with open_tenant(tenant) as target:
        hours = window.hours() if window else target.hours()
        result = GraphStore(target, hours, None if as_of is None else parse_time(as_of)).query(sparql)
    if isinstance(result, QueryTriples):
        result.serialize(sys.stdout.buffer, RdfFormat.JSON_LD if as_json else RdfFormat.N_TRIPLES)
    elif as_json:
        result.serialize(sys.stdout.buffer, QueryResultsFormat.JSON)
        sys.stdout.buffer.write(b"\n")
    elif isinstance(result, QueryBoolean):
        print("yes" if result else "no")
    else:
        out.print(_table(result))


def _table(solutions: QuerySolutions) -> Table:
    from ontology.vocabulary import shorten

    table = Table(*(Column(variable.value, overflow="fold") for variable in solutions.variables), box=box.SIMPLE_HEAD)
    for solution in solutions:
        table.add_row(
            *("" if term is None else printable(shorten(getattr(term, "value", str(term)))) for term in solution)
        )
    return table
