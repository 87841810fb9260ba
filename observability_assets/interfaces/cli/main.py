"""The `ontoscope` command. Each subcommand imports what it needs, so that all of them start quickly."""

import gc
import sys

import typer

from observability_assets.interfaces.cli import (
    anomalies,
    backup,
    bench,
    card,
    demo,
    diagnose,
    exam,
    explain,
    graph,
    incident,
    incidents,
    ingest,
    investigate,
    learning,
    mcp,
    memory,
    model,
    query,
    settings,
    trace,
    up,
    verify,
    worker,
)
from observability_assets.interfaces.cli.terminal import printable
from resources.config.errors import InputError, shortage

app = typer.Typer(
    help="Telemetry in, a ranked root cause with evidence out. All state lives under $ONTOSCOPE_HOME.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    diagnose.diagnose,
    settings.init,
    settings.doctor,
    up.up,
    worker.worker,
    mcp.mcp,
    ingest.ingest,
    ingest.rejects,
    investigate.investigate,
    explain.explain,
    anomalies.anomalies,
    incidents.incidents,
    incidents.confirm,
    query.query,
    query.ask,
    verify.verify,
    backup.backup,
    backup.restore,
    graph.validate,
    graph.extend,
    graph.provenance,
    graph.rollback,
    exam.exam,
    exam.label,
    trace.trace,
    trace.spending,
):
    app.command()(command)
app.add_typer(memory.app, name="memory")
app.add_typer(model.app, name="model")
app.add_typer(learning.app, name="learning")
app.add_typer(incident.app, name="incident")
app.add_typer(card.app, name="card")
app.add_typer(bench.app, name="bench")


def main() -> None:
    # Importing Dagster makes a great many objects, which the collector would search again and again.
    gc.set_threshold(100_000)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app()
    except Exception as error:
        if not (lack := shortage(error)) and not isinstance(error, InputError | OSError):
            raise
        print(f"error: {lack or printable(str(error))}", file=sys.stderr)
        sys.exit(1)
