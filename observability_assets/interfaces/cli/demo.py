import json
import shutil
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from observability_assets.interfaces.cli.terminal import DEFAULT_PORT, AsJson, Port, WebPort, err, out, progress
from observability_assets.interfaces.cli.up import start

if TYPE_CHECKING:
    from resources.lake.tenant import Tenant


def demo(
    no_ui: Annotated[bool, typer.Option("--no-ui", help="Stop after printing the answer.")] = False,
    seed: Annotated[int, typer.Option(min=0, max=999_999, help="Another seed plants another fault.")] = 0,
    port: Port = DEFAULT_PORT,
    web_port: WebPort = None,
    as_json: AsJson = False,
) -> None:
    """Simulate a shop with a planted fault, ingest it, and find the cause."""
    from observability_assets import on_demand
    from observability_assets.interfaces.cli.answer_view import as_fields, show
    from observability_assets.investigation.inquiry import investigate_window
    from observability_assets.knowledge import documents
    from observability_assets.operations.ingestion import ingest
    from observability_assets.remediation.proposal import propose
    from observability_assets.simulation.scenario import scenario_for
    from observability_assets.simulation.simulation import RUNBOOKS, write_record, write_telemetry
    from resources.lake.home import open_home
    from resources.lake.tenant import open_lake
    from resources.sources.reading import ReadOptions

    home = open_home()
    # Set by the home's age and not by the clock, so that a second demo lands the same rows and changes nothing.
    scenario = scenario_for(seed, before=home.created)
    with open_lake(home) as lake, progress() as bars:
        tenant = lake.tenant_to_fill(f"demo-{seed}" if seed else "demo")
        err.print(f"Simulating a shop. All data of the tenant {tenant.name!r} is simulated.")
        folder = home.path / "synthetic" / tenant.name
        files = write_telemetry(scenario, folder) | write_record(scenario, folder)
        ingest(tenant, {table: [path] for table, path in files.items()}, ReadOptions(), bars)
        documents.add(tenant, shutil.copytree(RUNBOOKS, folder / "runbooks", dirs_exist_ok=True))
        # Imported only now: the hourly partitions begin at the oldest hour that has landed.
        from observability_assets.runs import index_knowledge

        index_knowledge(tenant)
        incident = max(on_demand.incidents(tenant), key=lambda each: each.alerts)
        page = "" if no_ui else _investigated_page(tenant, incident.id)
        question = on_demand.question_about(tenant, incident)
        on_demand.evidence_for(tenant, [question])
        answer = investigate_window(tenant, question, incident=incident)
        card = propose(tenant, answer, incident)
    planted = {"service": scenario.fault.service, "reason": scenario.fault.reason}
    if as_json:
        about = {"planted": planted, "tenant": tenant.name, "synthetic": True}
        print(json.dumps(as_fields(answer, card) | about), flush=True)
    else:
        out.print()
        show(answer, card, incident)
        out.print("Planted in this simulated data, and not told to the ranker: {service}, {reason}.".format(**planted))
    if not no_ui:
        start(port, "127.0.0.1", web_port or port + 1, lambda url: _open(url + page))


def _investigated_page(tenant: "Tenant", incident_id: str) -> str:
    from observability_assets.runs import investigate_incident

    investigate_incident(tenant, incident_id)
    return f"/t/{tenant.name}/incidents/{incident_id}"


def _open(url: str) -> None:
    err.print(f"\nThe incident's page: {url}\n", style="bold", soft_wrap=True)
    if sys.stdout.isatty():
        typer.launch(url)
