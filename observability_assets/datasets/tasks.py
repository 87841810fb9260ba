"""What a step asks of a builder for one partition, and what comes of it. Both can be sent to another process."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar, copy_context
from dataclasses import dataclass

from observability_assets.datasets.builder import Builder, Step, on_step_done
from observability_assets.datasets.declaration import CheckResult, Metadata
from resources.lake.partition import Place


@dataclass(frozen=True)
class Task:
    asset: str
    place: Place
    checks: tuple[str, ...]
    # A partition that only rides along is not reported if there was nothing to do.
    rides_along: bool
    is_previewed: bool


@dataclass(frozen=True)
class Outcome:
    steps: Sequence[Step]
    is_reported: bool
    data_version: str
    refusal: str
    metadata: Metadata
    checks: Mapping[str, CheckResult]


def perform(builder: Builder, tasks: Sequence[Task]) -> Iterator[Outcome]:
    return (copy_context().run(_perform, builder, task) for task in tasks)


# A command that runs a job in its own process may have other processes perform its hours.
performer: ContextVar[Callable[[Builder, Sequence[Task]], Iterator[Outcome]]] = ContextVar("performer", default=perform)


def _perform(builder: Builder, task: Task) -> Outcome:
    asset, steps = builder.graph[task.asset], list[Step]()
    on_step_done.set(steps.append)
    result = builder.materialize(asset, task.place)
    if task.rides_along and not result.built:
        return Outcome(steps, False, result.data_version, "", {}, {})
    metadata = {} if result.refusal else builder.describe(result, task.is_previewed)
    checks = {each.name: builder.check(asset, each, task.place) for each in asset.checks if each.name in task.checks}
    return Outcome(steps, True, result.data_version, result.refusal, metadata, checks)
