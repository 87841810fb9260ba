from typing import TYPE_CHECKING, Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, TenantName, out, print_table, printable, window_from
from resources.config.clock import Window, parse_time_or_now

if TYPE_CHECKING:
    from observability_assets.slices.metrics.explanation import Explanation


def explain(
    tenant: TenantName,
    component: Annotated[str, typer.Option(help="A service with all its pods, or one pod or node.")],
    metric: Annotated[str, typer.Option(help='A name, such as requests_total or requests_total{code="500"}.')],
    start: Annotated[str, typer.Option(help="The window's start, in ISO 8601. UTC unless it says.")],
    end: Annotated[str, typer.Option(help="The window's end.")],
    per: Annotated[str | None, typer.Option(help="A second metric, to divide the first by.")] = None,
    baseline_start: Annotated[
        str | None, typer.Option(help="A period to compare with, in place of the hour before.")
    ] = None,
    baseline_end: Annotated[str | None, typer.Option(help="That period's end.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say which attribute values account for the change in a metric, or in the ratio of two."""
    baseline = window_from(baseline_start, baseline_end, "--baseline-start and --baseline-end")
    window = Window(parse_time_or_now(start), parse_time_or_now(end))

    from observability_assets import on_demand
    from observability_assets.detection.signal import comparison_of
    from observability_assets.slices.metrics.explanation import MetricQuestion
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        found = on_demand.explanation(target, MetricQuestion(component, metric, per, comparison_of(window, baseline)))
    if as_json:
        print(found.model_dump_json())
    else:
        _show(found)


def _show(found: "Explanation") -> None:
    from observability_assets.slices.metrics.explanation import level

    out.print(f"Window    {Window(found.start, found.end)}")
    out.print(f"Baseline  {Window(found.baseline_start, found.baseline_end)} ({found.baseline_note})\n")
    out.print(printable(found.summary))
    if found.slices:
        rows = [(each.label, each, "" if each.share is None else f"{each.share:.0%}") for each in found.slices]
        print_table(
            [
                {"Slice": name, "Baseline": level(each.baseline), "Window": level(each.window), "Of the change": share}
                for name, each, share in [*rows, ("the rest", found.rest, "")]
            ]
        )
