"""One asset's step in a Dagster run: build each of the run's partitions, check each, and say what came of it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import dagster as dg

from observability_assets.datasets.builder import Builder, on_step_done
from observability_assets.datasets.declaration import Asset, Check, CheckResult, Dataset, Scope
from observability_assets.datasets.events import Events, dagster_metadata, partition_key, severity_of
from observability_assets.datasets.graph import AssetGraph
from observability_assets.datasets.inputs import Run
from observability_assets.datasets.tasks import Outcome, Task, perform, performer
from observability_assets.datasets.versions import hashed
from resources.lake.partition import Place, incident_place
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import parse_key

# A run of checks that names no partition checks this many of each tenant's latest.
LATEST_CHECKED = 24
# A preview can take more time and space than a small hour does. So of a long run's partitions, only so many have one.
LATEST_PREVIEWED = 24
# In the metadata of a result that covers several partitions.
FAILED = "partitions failed"


class AssetStep:
    def __init__(self, graph: AssetGraph, asset: Asset, context: dg.AssetExecutionContext) -> None:
        self._graph, self._asset, self._context = graph, asset, context
        self._lake: LakeResource = context.resources.lake
        self._events, self._builders = Events(context.instance, context.log_event), dict[str, Builder]()
        is_partitioned = context.has_partition_key or context.has_partition_key_range
        self._own_keys = list(context.partition_keys) if is_partitioned else []

    def run(self) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
        outcomes = self._build() if self._context.selected_asset_keys else {}
        problems = [each.refusal for each in outcomes.values() if each.refusal]
        yield from self._own_materializations(outcomes, together=not problems)
        for check in self._checks:
            found = {key: each.checks[check.name] for key, each in outcomes.items()} or {
                key: self._builder(key).check(self._asset, check, place) for key, (_, place) in self._targets.items()
            }
            yield self._check_results(check, found)
            problems += [f"{key}: {each.problem}" for key, each in found.items() if check.blocking and not each.passed]
        if problems:
            self._fail(problems)

    def _build(self) -> dict[str, Outcome]:
        """Partitions that ride along are reported as they are built."""
        keys, outcomes = defaultdict(list), {}
        for key in self._targets:
            keys[self._builder(key)].append(key)
        is_hourly = self._asset.scope is Scope.HOUR
        is_shared = is_hourly and not (isinstance(self._asset, Dataset) and self._asset.uses_model)
        for builder, own in keys.items():
            if is_hourly:
                builder.refresh_earlier(self._asset, {parse_key(key)[1] for key in own})
            done = (performer.get() if is_shared else perform)(builder, self._tasks(own))
            for key, outcome in zip(own, done, strict=True):
                for step in outcome.steps:
                    on_step_done.get()(step)
                if outcome.is_reported:
                    outcomes[key] = outcome
                    if key not in self._own_keys:
                        self._report(key, outcome)
        return outcomes

    def _tasks(self, keys: Sequence[str]) -> list[Task]:
        checks, previewed = tuple(check.name for check in self._checks), keys[-LATEST_PREVIEWED:]
        return [
            Task(self._asset.name, self._targets[key][1], checks, key not in self._own_keys, key in previewed)
            for key in keys
        ]

    def _report(self, key: str, outcome: Outcome) -> None:
        if not outcome.refusal:
            self._events.materialized(self._asset, key, outcome.metadata, outcome.data_version)

    def _own_materializations(
        self, outcomes: Mapping[str, Outcome], together: bool
    ) -> Iterator[dg.MaterializeResult[None]]:
        """A step's own result covers all its partitions. So if one is refused, the others are reported one by one."""
        own = {key: outcomes[key] for key in self._own_keys if key in outcomes}
        for key, outcome in own.items():
            if together:
                metadata = dagster_metadata(outcome.metadata)
                self._context.add_asset_metadata(metadata, self._asset.name, partition_key=key)
            else:
                self._report(key, outcome)
        if own and together:
            versions = [each.data_version for each in own.values()]
            version = dg.DataVersion(versions[0] if len(own) == 1 else hashed(versions))
            yield dg.MaterializeResult(asset_key=self._asset.name, data_version=version)

    @cached_property
    def _checks(self) -> list[Check]:
        selected, key = self._context.selected_asset_check_keys, dg.AssetKey(self._asset.name)
        return [check for check in self._asset.checks if dg.AssetCheckKey(key, check.name) in selected]

    def _check_results(self, check: Check, found: Mapping[str, CheckResult]) -> dg.AssetCheckResult:
        """A step has one result for a check. Dagster puts that on a partition only if the run is not over a range."""
        own = self._context.run.tags.get("dagster/partition")
        self._events.checked(self._asset, check, {key: each for key, each in found.items() if key != own})
        result = found[own] if own else _overall(found)
        return dg.AssetCheckResult(
            check_name=check.name,
            passed=result.passed,
            severity=severity_of(check),
            description=result.problem or None,
            metadata=dagster_metadata(result.metadata),
        )

    def _fail(self, problems: list[str]) -> None:
        if self._asset.scope is Scope.HOUR and self._context.selected_asset_keys:
            self._build_what_would_be_skipped()
        # The same facts would be refused again.
        self._context.instance.add_run_tags(self._context.run.run_id, {"dagster/max_retries": "0"})
        raise dg.Failure(problems[0], {"partitions refused": len(problems)}, allow_retries=False)

    def _build_what_would_be_skipped(self) -> None:
        """Dagster skips all that lies below a failed step, for all its hours. A refusal must cost only its own load."""
        selection, below = self._context.run.asset_selection, self._graph.downstream(self._asset.name)
        selected = [each for each in self._graph.hourly if not selection or dg.AssetKey(each.name) in selection]
        for asset in (each for each in selected if isinstance(each, Dataset) and each is not self._asset):
            for key, (_, place) in self._targets.items():
                builder = self._builder(key)
                if asset.name in below or builder.state(asset, place).is_stale:
                    builder.refresh_earlier(asset, [parse_key(key)[1]])
                    self._events.report(builder, builder.materialize(asset, place))

    @cached_property
    def _targets(self) -> dict[str, tuple[str, Place]]:
        """Each partition's tenant and place, by its key."""
        if not self._own_keys:
            return dict(self._latest())
        return {key: self._parse(key) for key in (*self._lake.also_partitions, *self._own_keys)}

    def _parse(self, key: str) -> tuple[str, Place]:
        if self._asset.scope is Scope.INCIDENT:
            tenant, _, incident = key.partition(":")
            return tenant, incident_place(incident)
        return parse_key(key) if self._asset.scope is Scope.HOUR else (key, self._asset.folder)

    def _latest(self) -> Iterator[tuple[str, tuple[str, Place]]]:
        """The UI's "Execute all" names no partition."""
        if self._context.selected_asset_keys:
            raise dg.Failure(f"choose which partitions of {self._asset.name} to materialize", allow_retries=False)
        for tenant in map(self._lake.opened.tenant_to_fill, self._lake.opened.home.tenants()):
            places: dict[Scope, list[Any]] = {
                Scope.HOUR: tenant.hours(),
                Scope.TENANT: [self._asset.folder],
                Scope.INCIDENT: [*map(incident_place, tenant.incident_ids())],
            }
            for place in places[self._asset.scope][-LATEST_CHECKED:]:
                yield partition_key(self._asset, tenant.name, place), (tenant.name, place)

    def _builder(self, key: str) -> Builder:
        name = self._targets[key][0]
        if name not in self._builders:
            tenant = self._lake.opened.tenant_to_fill(name)
            self._builders[name] = Builder(self._graph, tenant, self._events.report, self._run)
        return self._builders[name]

    @cached_property
    def _run(self) -> Run:
        run = self._context.run
        return Run(
            id=run.root_run_id or run.run_id,
            flags=self._context.op_execution_context.op_config or {},
            is_retry="dagster/retry_number" in run.tags,
            rebuild=self._lake.rebuild,
            gateway_for=self._context.resources.model.gateway,
        )


def _overall(found: Mapping[str, CheckResult]) -> CheckResult:
    failed = {key: each for key, each in found.items() if not each.passed}
    first = next(iter(failed.values()), CheckResult(True))
    counts = {"partitions checked": len(found), FAILED: ", ".join(failed) or "none"}
    return CheckResult(not failed, {**counts, **first.metadata}, first.problem)
