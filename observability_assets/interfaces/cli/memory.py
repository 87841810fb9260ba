"""Adding and searching knowledge."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from observability_assets.interfaces.cli.learning import print_standing
from observability_assets.interfaces.cli.terminal import (
    AsJson,
    TenantName,
    checked_encoding,
    err,
    out,
    printable,
    progress,
)
from resources.config.clock import parse_time_or_now
from resources.config.errors import InputError

if TYPE_CHECKING:
    from observability_assets.knowledge.query import Found
    from resources.lake.tenant import Tenant

app = typer.Typer(help="Index and search runbooks, postmortems, tickets and confirmed incidents.", no_args_is_help=True)
Folder = Annotated[Path, typer.Argument(help="A folder, a git repository or a file.")]
Several = list[str] | None
WARNINGS_SHOWN = 10
EXCERPT = 240


@app.command()
def add(
    tenant: TenantName,
    path: Folder,
    encoding: Annotated[str, typer.Option(help="The files' encoding.")] = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Index the files under a path, in place of what was added from it before."""
    from observability_assets.knowledge import documents
    from resources.lake.home import open_home
    from resources.lake.tenant import open_lake
    from resources.llm.embedder import NoEmbedder, open_embedder

    with open_lake(open_home()) as lake:
        target = lake.tenant_to_fill(tenant)
        documents.add(target, path, checked_encoding(encoding))
        try:
            open_embedder(lake.home.settings.memory.embedding_model, download=True)
        except NoEmbedder as why:
            err.print(printable(f"Searches will use BM25 alone: {why}"))
        _index(target, as_json)


@app.command()
def remove(tenant: TenantName, path: Folder, as_json: AsJson = False) -> None:
    """Forget what was added from a path."""
    from observability_assets.knowledge import documents
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        documents.remove(target, path)
        _index(target, as_json)


@app.command()
def search(
    tenant: TenantName,
    text: Annotated[str | None, typer.Argument(help="What is wrong, or an alert's text.")] = None,
    queries: Annotated[Path | None, typer.Option(help="A CSV with a query column, in place of the text.")] = None,
    top: Annotated[int, typer.Option(min=1, max=1000, help="The most documents to give.")] = 5,
    service: Annotated[Several, typer.Option(help="The service, pod or host in trouble.")] = None,
    alert_rule: Annotated[Several, typer.Option(help="The alert's name.")] = None,
    severity: Annotated[Several, typer.Option()] = None,
    region: Annotated[Several, typer.Option()] = None,
    environment: Annotated[str | None, typer.Option(help="By default the tenant's, which is production.")] = None,
    category: Annotated[Several, typer.Option(help="Favour this likely reason, such as cpu.")] = None,
    period: Annotated[Several, typer.Option(help="Favour this business period.")] = None,
    as_of: Annotated[str | None, typer.Option(help="Use nothing that was known only after this time.")] = None,
    verified: Annotated[bool, typer.Option("--verified", help="Only what is marked as verified.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the documents that bear on a problem."""
    if (text is None) == (queries is None):
        raise typer.BadParameter("give a text, or --queries")

    from observability_assets.knowledge.query import Query
    from observability_assets.knowledge.search import open_memory
    from resources.lake.tenant import open_tenant
    from resources.sources.csv_file import read_records

    asked = Query(
        text="",
        service=service or [],
        alert_rule=alert_rule or [],
        severity=severity or [],
        region=region or [],
        environment=environment,
        as_of=parse_time_or_now(as_of) if as_of else None,
        verified_only=verified,
        category=category or [],
        period=period or [],
        top=top,
    )
    texts = read_records(queries, ["query"], [], lambda row: row["query"]) if queries else [text or ""]
    with open_tenant(tenant) as target, open_memory(target) as memory:
        for each in texts:
            found = memory.search(replace(asked, text=each.encode(errors="replace").decode()))
            if as_json:
                print(found.model_dump_json(), flush=True)
            else:
                _show(found, each if queries else "")


@app.command()
def tune(
    tenant: TenantName,
    pairs: Annotated[Path | None, typer.Option(help="A CSV of query,source_id.")] = None,
    rules: Annotated[
        Path | None, typer.Option(help="Prometheus rules that link to runbooks: a file or a folder.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Forget the pairs that were given before.")] = False,
    as_json: AsJson = False,
) -> None:
    """Learn from queries whose right document is known, and use the result if it searches better."""
    if not (pairs or rules):
        raise typer.BadParameter("give --pairs, --rules or both")

    from observability_assets import on_demand
    from observability_assets.detection.wording import first_few
    from observability_assets.knowledge.adapting import adapter, rule_files, training
    from observability_assets.knowledge.adapting.pairs import GIVEN, add, read_pairs
    from observability_assets.learning.standing import standing
    from observability_assets.runs import tune_retrieval
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        lost = add(
            target, [*(read_pairs(pairs) if pairs else []), *(rule_files.read_rules(rules) if rules else [])], replace
        )
        before = standing(target, adapter.DATASET)
        with progress() as bars:
            task = bars.add_task("Tuning", total=None)
            training.on_searched.set(lambda total: bars.update(task, advance=1, total=total))
            on_demand.refresh(target, landed=GIVEN)
            tune_retrieval(target)
            bars.remove_task(task)
        after = standing(target, adapter.DATASET)
    unknown = list(dict.fromkeys(each.link for each in lost))
    if unknown:
        err.print(printable(f"Left out, since no document has that path: {first_few(unknown)}"), soft_wrap=True)
    if as_json:
        is_promoted = after.in_use != before.in_use
        print(json.dumps({"promoted": is_promoted, "unknown": unknown, **after.model_dump(mode="json")}))
    elif after == before:
        out.print("These pairs were all known, so nothing has changed.")
    else:
        print_standing(after)


@app.command()
def export(tenant: TenantName) -> None:
    """Print each confirmed incident's prompt and right answer as JSON Lines, for tuning a model."""
    from observability_assets.remediation.reviews import standing
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        if not (lessons := [each.lesson for each in standing(target) if each.lesson]):
            raise InputError(f"{tenant} has no confirmed incidents; see `ontoscope card approve`")
    for each in (each for each in lessons if each.messages):
        print(json.dumps({"messages": each.messages}, ensure_ascii=False))
    if blind := sum(not each.messages for each in lessons):
        err.print(f"Left out, since the prompt shows no signal on the confirmed cause: {blind}.")


def _index(tenant: "Tenant", as_json: bool) -> None:
    from observability_assets import on_demand
    from observability_assets.knowledge import index
    from observability_assets.knowledge.datasets import ADDED_DOCUMENTS
    from observability_assets.runs import index_knowledge

    with progress() as bars:
        task = bars.add_task("Indexing", total=None)
        index.on_embedded.set(lambda total: bars.update(task, advance=1, total=total))
        on_demand.refresh(tenant, landed=ADDED_DOCUMENTS)
        index_knowledge(tenant)
        bars.remove_task(task)
    built = index.current(tenant)
    assert built
    quality = built.quality
    warnings = [f"Skipped {each}" for each in built.skipped[:WARNINGS_SHOWN]]
    warnings += [
        f"Skipped {more} more; --json lists them" for more in [len(built.skipped) - WARNINGS_SHOWN] if more > 0
    ]
    warnings += [f"Something like a secret is in {each}" for each in quality.leftover_secrets[:WARNINGS_SHOWN]]
    if quality.unknown_services:
        warnings.append(f"Not in the graph: {', '.join(quality.unknown_services)}")
    for warning in warnings:
        err.print(printable(warning), soft_wrap=True)
    if as_json:
        print(built.model_dump_json(exclude={"files", "embedder"}))
    else:
        out.print(f"Documents: {built.documents:,}. Units: {built.units:,}. Newly embedded: {built.embedded:,}.")
        out.print("Fields known: " + ", ".join(f"{name} {share:.0%}" for name, share in quality.completeness.items()))


def _show(found: "Found", query: str) -> None:
    if query:
        out.print(printable(f"? {query}"), style="bold")
    for place, hit in enumerate(found.hits, 1):
        about = ", ".join(filter(None, [hit.source_type, hit.mitigation_status, f"score {hit.score:.2f}"]))
        out.print(printable(f"{place}. {hit.title} ({about})"), style="bold")
        excerpt = " ".join(hit.text.split())
        lines = [f"{hit.citation}  {hit.path}", f"{excerpt[:EXCERPT]}…" if len(excerpt) > EXCERPT else excerpt]
        for line in (*lines, *(f"Also told in {name}" for name in hit.also)):
            out.print(printable(f"   {line}"))
    notes = [f"Widened {name}: {', '.join(values)}" for name, values in found.widened.items()]
    notes += [f"Relaxed the filter on {name}" for name in found.relaxed]
    notes += [f"Left out as {why}: {count}" for why, count in found.dropped.items()]
    for note in (*notes, *found.notes):
        out.print(printable(note[0].upper() + note[1:] + "."))
