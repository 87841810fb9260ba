"""What Ontoscope did, and what it spent."""

import json
import time
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, out, print_table, printable
from resources.config.clock import iso

if TYPE_CHECKING:
    from resources.telemetry.story import Step, Story

LATEST = 30
MAX_VALUE = 200
# The span's name says these already.
PLUMBING = ("traceparent", "gen_ai.operation.name", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.tool.name")


def trace(
    name: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A trace id, the start of one, or an incident's id.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Tell one trace's spans, log, audit and metrics as a story. With no id, list the latest decisions."""
    from resources.lake.home import open_home
    from resources.telemetry import audit
    from resources.telemetry.story import story_of

    if name is not None:
        story = story_of(open_home(), name)
        print(story.model_dump_json() if as_json else _told(story))
        return
    entries = audit.latest(open_home(), LATEST)
    rows = [{**asdict(each), "at": iso(datetime.fromtimestamp(int(each.at), UTC))} for each in entries]
    if as_json:
        print(json.dumps(rows))
    else:
        print_table([{key: row[key] for key in ("at", "tenant", "action", "subject", "trace_id")} for row in rows])


def spending(
    days: Annotated[int, typer.Option(min=1, max=36_500, help="How far back to look.")] = 30, as_json: AsJson = False
) -> None:
    """Add up the calls to the model, their tokens and their cost."""
    from resources.lake.home import open_home
    from resources.llm import ledger

    rows = [asdict(each) for each in ledger.spending(open_home(), time.time() - days * 24 * 3600)]
    if as_json:
        print(json.dumps(rows))
    elif rows:
        costs = ["no price" if row["cost"] is None else f"{row['cost']:.4f}" for row in rows]
        texts = [{key.replace("_", " "): str(value) for key, value in row.items()} for row in rows]
        print_table([{**row, "cost": cost} for row, cost in zip(texts, costs, strict=True)])
    else:
        out.print("No model has been called.")


def _told(story: "Story") -> str:
    lines = [f"Trace {story.trace_id}", *(line for step in story.steps for line in _lines(step))]
    for name, counts in story.metrics.items():
        for count in counts:
            labels = ",".join(f"{key}={value}" for key, value in count.labels.items())
            lines.append(f"{'':23} metric {name}{{{labels}}} {count.value:.6g}")
    return "\n".join(map(printable, lines))


def _lines(step: "Step") -> list[str]:
    took = "" if step.layer != "span" else " (not ended)" if step.seconds is None else f" ({step.seconds:.3f} s)"
    detail = {key.rpartition(".")[2]: str(value) for key, value in step.detail.items() if key not in PLUMBING}
    long = {key: detail.pop(key) for key in ("input", "output", "why", "error") if key in detail}
    long |= {"error": step.error} if step.error else {}
    indent, brief = "  " * step.depth, " ".join(f"{key}={value}" for key, value in detail.items())
    first = f"{step.at:%Y-%m-%d %H:%M:%S}.{step.at.microsecond // 1000:03} {step.layer:6} {indent}{step.name}{took}"
    cut = {key: f"{text[:MAX_VALUE]}…" if len(text) > MAX_VALUE else text for key, text in long.items()}
    rest = (f"{'':32}{indent}{key}: {text}" for key, text in cut.items())
    return [f"{first}  {brief}".rstrip(), *rest]
