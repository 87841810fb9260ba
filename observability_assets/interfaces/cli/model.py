import json
import shlex
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from observability_assets.interfaces.cli.learning import print_standing
from observability_assets.interfaces.cli.terminal import AsJson, TenantName, err, out, progress

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from resources.lake.tenant import Tenant

app = typer.Typer(help="Tune a small language model on a tenant's confirmed incidents.", no_args_is_help=True)
SIMULATED_INCIDENTS = 27


@app.command()
def tune(
    tenant: TenantName,
    simulated: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=1000,
            help=f"How many incidents to simulate. By default, those of last time are used, or {SIMULATED_INCIDENTS}.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train on confirmed and simulated incidents, and keep the result if it does better on the latest ones."""
    from observability_assets import on_demand
    from observability_assets.feedback import confirmed
    from observability_assets.investigation.agents.tuned import DATASET
    from observability_assets.learning.standing import standing
    from observability_assets.tuning import adapters, example, extra, judging, training
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        extra.require()
        on_demand.refresh(target, confirmed.DATASET)
        on_demand.evidence_for(target, (each.question for each in confirmed.confirmed(target)))
        on_demand.refresh(target, example.CONFIRMED)
        before = adapters.stored(target)
        # Too few are refused here, before any time is spent.
        judging.split(example.stored(target, example.CONFIRMED), before)
        with progress() as bars:
            training.on_step.set(step := _stepper(bars))
            if simulated is not None or not example.stored(target, example.SIMULATED):
                _simulate(target, SIMULATED_INCIDENTS if simulated is None else simulated, step)
            on_demand.refresh(target, DATASET)
        after, result = adapters.stored(target), standing(target, DATASET)
    if after == before:
        err.print("Nothing was trained, since these examples and settings have been tried already.")
    if as_json:
        print(result.model_dump_json())
        return
    print_standing(result)
    if after.base_models != before.base_models:
        out.print(f"To serve it: ontoscope model export --tenant {tenant} FOLDER")


@app.command()
def export(
    tenant: TenantName,
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Where to write. Tenants may share it.")],
    as_json: AsJson = False,
) -> None:
    """Write the tuned model that is in use, for llama.cpp and for vLLM."""
    from observability_assets.tuning import exporting
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        done = exporting.export(target, folder)
    if as_json:
        print(json.dumps(asdict(done), default=str))
        return
    module = f"{done.name}={done.adapter}"
    commands = [["llama-server", "--models-dir", str(folder)]] if done.gguf else []
    commands.append(["vllm", "serve", done.base_model, "--enable-lora", "--lora-modules", module])
    out.print(f"Exported {done.name}. Serve it with:\n")
    out.print("\nor\n".join(f"  {shlex.join(each)}" for each in commands), soft_wrap=True)
    if not done.gguf:
        out.print(f"\nFor llama.cpp, convert {done.adapter} with its convert_lora_to_gguf.py.", soft_wrap=True)
    out.print(f'\nThen put this in ontoscope.toml:\n\n  [tenants.{tenant}]\n  tuned_model = "{done.version}"')


def _simulate(tenant: "Tenant", count: int, step: Callable[[str, int], None]) -> None:
    from observability_assets import on_demand
    from observability_assets.simulation.examples import shop_example
    from observability_assets.tuning import example

    made = []
    for seed in range(count):
        made.append(shop_example(seed))
        step("Simulating incidents", count)
    example.land_simulated(tenant, [each for each in made if each])
    on_demand.refresh(tenant, landed=example.SIMULATED)


def _stepper(bars: "Progress") -> Callable[[str, int], None]:
    tasks: dict[str, TaskID] = {}

    def step(task: str, total: int) -> None:
        if task not in tasks:
            tasks[task] = bars.add_task(task, total=total)
        bars.advance(tasks[task])

    return step
