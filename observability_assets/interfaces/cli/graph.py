"""Checking and adding Turtle, and tracing and undoing loads."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, End, Start, TenantName, printable, window_from
from resources.config.errors import InputError

if TYPE_CHECKING:
    from ontology.gate import Violation

TurtleFile = Annotated[Path, typer.Argument(help="A Turtle file. The ontology's prefixes are already declared.")]


def validate(
    file: TurtleFile,
    tenant: Annotated[str | None, typer.Option(help="Judge it with what this tenant's graph already says.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run the shapes on a file, and list what is wrong."""
    from observability_assets.graph import own_turtle
    from resources.lake.tenant import open_tenant

    if tenant is None:
        _report(file, own_turtle.validate(file), as_json, "conforms")
    else:
        with open_tenant(tenant) as target:
            _report(file, own_turtle.validate(file, target), as_json, "conforms")


def extend(
    tenant: TenantName,
    file: TurtleFile,
    remove: Annotated[bool, typer.Option("--remove", help="Take out what a file of this name added.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add your own classes, shapes or facts to a tenant's graph, or remove them."""
    from observability_assets import on_demand
    from observability_assets.graph import own_turtle
    from observability_assets.graph.datasets import EXTENSIONS
    from observability_assets.graph.gate import EXTENSIONS_GRAPH
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        if remove:
            own_turtle.remove(file, target)
        if not (found := [] if remove else own_turtle.add(file, target)):
            on_demand.refresh(target, EXTENSIONS_GRAPH.asset, landed=EXTENSIONS)
        if remove:
            on_demand.refused_loads(target)
    _report(file, found, as_json, "is removed" if remove else "is loaded")


def provenance(
    tenant: TenantName,
    fact: Annotated[str, typer.Argument(help="A fact's IRI, or some of its text.")],
    start: Start = None,
    end: End = None,
    as_json: AsJson = False,
) -> None:
    """Say which run loaded a fact, and from which files."""
    from observability_assets.graph.provenance import origins
    from resources.lake.tenant import open_tenant

    window = window_from(start, end, "--start and --end")
    with open_tenant(tenant) as target:
        found = origins(target, target.hours(window), fact)
    if not found:
        raise InputError(f"no fact has the IRI or the text {fact!r}")
    if as_json:
        print(json.dumps([asdict(origin) for origin in found]))
        return
    for origin in found:
        loaded = f"{origin.loaded} by {origin.enricher} {origin.version}, among {origin.triples:,} triples"
        lines = [
            origin.fact,
            f"  run     {origin.run}",
            f"  loaded  {loaded}",
            *(f"  from    {s}" for s in origin.sources),
        ]
        print(*map(printable, lines), sep="\n")


def rollback(
    tenant: TenantName,
    run: Annotated[str, typer.Argument(help="A run's IRI, as `ontoscope provenance` shows it.")],
    undo: Annotated[bool, typer.Option("--undo", help="Let the run's facts be loaded again.")] = False,
) -> None:
    """Restore the graph that a run replaced."""
    from observability_assets import on_demand
    from observability_assets.graph.provenance import allow_again, roll_back
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        on_demand.loads_in(target, (allow_again if undo else roll_back)(target, run))
    print("The run's facts may be loaded again." if undo else "The graph is as it was before that run.")


def _report(file: Path, found: "list[Violation]", as_json: bool, otherwise: str) -> None:
    if as_json:
        print(json.dumps([asdict(violation) for violation in found]))
    else:
        print(*map(printable, [*map(str, found)] or [f"{file} {otherwise}."]), sep="\n")
    if found:
        raise InputError(f"{file} does not conform to the shapes (violations: {len(found)})")
