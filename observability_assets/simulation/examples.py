"""Simulated incidents of the shop, as examples to tune a model on."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from observability_assets.datasets.builder import Builder
from observability_assets.datasets.inputs import Run
from observability_assets.detection.signal import comparison_of
from observability_assets.investigation.inquiry import EVIDENCE
from observability_assets.lake import landing
from observability_assets.ranking.window import Question
from observability_assets.registry import GRAPH
from observability_assets.simulation import shop
from observability_assets.simulation.scenario import Scenario, scenario_for
from observability_assets.simulation.simulation import write_record, write_telemetry
from observability_assets.tuning.example import Example, example_of
from resources import sources
from resources.lake.home import open_home
from resources.lake.tenant import Tenant, open_lake
from resources.sources.reading import ReadOptions

# Fixed, so that a seed always gives the same example.
BEFORE = datetime(2025, 1, 15, 12, tzinfo=UTC)


def shop_example(seed: int) -> Example | None:
    scenario = scenario_for(seed, BEFORE)
    question = Question(comparison_of(scenario.window), shop.ENTRANCE if seed % 2 else None)
    with scratch_tenant() as tenant:
        land_scenario(tenant, scenario)
        return built_example(tenant, question, scenario.fault.service, scenario.fault.reason)


@contextmanager
def scratch_tenant() -> Iterator[Tenant]:
    """In a home of its own, so that no real tenant's data or settings can reach it."""
    with tempfile.TemporaryDirectory() as folder, open_lake(open_home(Path(folder))) as lake:
        yield lake.tenant_to_fill("simulated")


def land_scenario(tenant: Tenant, scenario: Scenario) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files, options = write_telemetry(scenario, Path(folder)) | write_record(scenario, Path(folder)), ReadOptions()
        landing.land(
            tenant, [each for name in files for each in sources.readings(name, [files[name]], options)], options
        )


def built_example(tenant: Tenant, question: Question, component: str, reason: str | None) -> Example | None:
    """From landed rows. The tenant is thrown away, so Dagster is told nothing, and no model links its chat."""
    hours = sorted({hour for period in question.comparison.periods for hour in period.hours()})
    Builder(GRAPH, tenant, lambda builder, result: None, Run(gateway_for=lambda _: None)).refresh_for(EVIDENCE, hours)
    return example_of(tenant, question, component, reason)
