"""Builds partitions from their declarations. It is the only code that does, in a Dagster run or out of one."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from time import perf_counter

from observability_assets.datasets.declaration import (
    Action,
    Asset,
    Check,
    CheckResult,
    Dataset,
    Input,
    Metadata,
    Output,
    Scope,
)
from observability_assets.datasets.graph import AssetGraph
from observability_assets.datasets.inputs import Inputs, Run, Snapshot
from observability_assets.datasets.versions import EMPTY, PartitionState, hashed
from resources.lake.incident_files import record_outcome
from resources.lake.partition import Build, Place, incident_at
from resources.lake.tenant import Tenant


@dataclass(frozen=True)
class Result:
    asset: Asset
    place: Place
    data_version: str
    # Whether any work was done, and whether what is stored differs for it.
    built: bool = False
    changed: bool = False
    # If the SHACL gate kept it out, it is not materialized.
    refusal: str = ""
    metadata: Metadata = field(default_factory=dict)


@dataclass(frozen=True)
class Step:
    """Our own work on one partition of an asset or its check. The times are `perf_counter`'s."""

    asset: str
    is_check: bool
    began: float
    ended: float


# A command that runs a job in its own process hears of each step.
on_step_done: ContextVar[Callable[[Step], None]] = ContextVar("on_step_done", default=lambda step: None)


class Builder:
    """For one request or one step of a run. `report` hears of each partition that a refresh builds."""

    def __init__(
        self, graph: AssetGraph, tenant: Tenant, report: Callable[["Builder", Result], None], run: Run | None = None
    ) -> None:
        self.graph, self.tenant, self.run, self._report = graph, tenant, run or Run(), report
        self._actions = {each for each in graph if isinstance(each, Action)}
        self._snapshot, self._refreshed = Snapshot(tenant), set[tuple[str, Place]]()

    def materialize(self, asset: Asset, place: Place) -> Result:
        """For a run that has selected it. The caller reports the result."""
        with _timed(asset, is_check=False):
            poll = self.run.flags.get("poll", True)
            if not self._exists(asset, place, may_poll=poll):
                return Result(asset, place, EMPTY, metadata={"note": "nothing has landed here"})
            if isinstance(asset, Action):
                return self._act(asset, place, poll)
            assert isinstance(asset, Dataset)
            state = self.state(asset, place)
            if self.run.is_retry and state.last_build and state.last_build.run == self.run.id:
                return _unchanged(state)
            self._build_missing(asset, place)
            if asset.polls_first:
                self._poll_and_refresh(asset, place)
            partition = self.tenant.partition(place)
            is_whole = all(map(partition.is_whole, state.stored.values()))
            return self._build(asset, place, force=asset.always or self.run.rebuild or not is_whole)

    def perform(self, action: Asset, place: Place) -> None:
        """Outside a run. Nothing about an action can be stale, so a refresh would not do."""
        self._report(self, self.materialize(action, place))

    def refresh(self, asset: Asset, place: Place) -> None:
        """Build it if it is stale, after doing the same for each of its inputs."""
        if (asset.name, place) in self._refreshed or not self._exists(asset, place):
            return
        self._refreshed.add((asset.name, place))
        if isinstance(asset, Action) and place in self._waiting[asset]:
            self._report(self, self._act(asset, place, poll=False))
        elif isinstance(asset, Dataset):
            # Main inputs first: where it has none, the others are not needed.
            self._refresh_inputs(asset, place, [each for each in asset.inputs if each.is_main])
            if not self.state(asset, place).is_empty:
                self._refresh_inputs(asset, place, asset.inputs)
            self.refresh_alone(asset, place)

    def refresh_alone(self, dataset: Dataset, place: Place) -> None:
        """From its inputs as they stand."""
        if self.state(dataset, place).is_stale and (result := self._build(dataset, place)).built:
            self._report(self, result)

    def refresh_for(self, inputs: Iterable[Input], hours: Sequence[datetime]) -> None:
        """Refresh what a question about those hours reads."""
        for wanted in _buildable(inputs):
            source = self.graph[wanted.asset]
            for place in wanted.hours_for(hours) if source.scope is Scope.HOUR else [source.folder]:
                self.refresh(source, place)

    def refresh_earlier(self, asset: Asset, hours: Collection[datetime]) -> None:
        """Refresh the hours that a run looks back on. In a backfill their own run may not have come to them yet."""
        for wanted in (each for each in _buildable(asset.inputs) if self.graph[each.asset].scope is Scope.HOUR):
            for hour in (hour for hour in wanted.hours_for(hours) if hour not in hours):
                self.refresh(self.graph[wanted.asset], hour)

    def state(self, dataset: Dataset, place: Place) -> PartitionState:
        return PartitionState(self.graph, dataset, place, self._snapshot, self.run)

    def check(self, asset: Asset, check: Check, place: Place) -> CheckResult:
        with _timed(asset, is_check=True):
            return check.run(self._inputs(asset, place)) if self._exists(asset, place) else CheckResult(True)

    def describe(self, result: Result, in_full: bool = True) -> Metadata:
        """What Dagster shows of a materialization."""
        asset, inputs = result.asset, self._inputs(result.asset, result.place)
        if not isinstance(asset, Dataset):
            return {name: value for name, value in result.metadata.items() if in_full or name != "preview"}
        rows, path = sum(each.rows for each in inputs.pieces(asset.stored_name, result.place)), inputs.own_file()
        about: dict[str, object] = {"dagster/partition_row_count": rows, "data version": result.data_version}
        if path:
            about["path"] = path
        if path and asset.schema and in_full:
            about |= {"preview": asset.schema.preview(path), **asset.describe(inputs)}
        return {**about, **result.metadata}

    def _inputs(self, asset: Asset, place: Place) -> Inputs:
        return Inputs(self.graph, asset, place, Snapshot(self.tenant), self.run)

    def _refresh_inputs(self, asset: Asset, place: Place, wanted: Iterable[Input]) -> None:
        inputs = Inputs(self.graph, asset, place, self._snapshot, self.run)
        for each in _buildable(wanted):
            for where in inputs.places(each):
                self.refresh(self.graph[each.asset], where)

    def _build_missing(self, dataset: Dataset, place: Place) -> None:
        """An asset of a tenant or an incident can be materialized alone, although its inputs never were."""
        for source in (self.graph[each.asset] for each in _buildable(dataset.inputs)):
            if isinstance(source, Dataset) and source.scope is dataset.scope is not Scope.HOUR:
                where = source.folder if source.scope is Scope.TENANT else place
                state = self.state(source, where)
                if not (state.last_build or state.stored) and (result := self.materialize(source, where)).built:
                    self._report(self, result)

    def _poll_and_refresh(self, dataset: Dataset, place: Place) -> None:
        # An incident's hours are known only from its other inputs, and those may in turn read the hours.
        others = [each for each in dataset.inputs if self.graph[each.asset].scope is not Scope.HOUR]
        self._refresh_inputs(dataset, place, others)
        inputs = self._inputs(dataset, place)
        if dataset.polls_first and dataset.polls_first(inputs):
            for action in self._actions & {self.graph[each.asset] for each in dataset.inputs}:
                for where in inputs.places(Input(action.name)):
                    if self._exists(action, where, may_poll=True):
                        self._report(self, self._act(action, where, poll=True))
        self._refresh_inputs(dataset, place, dataset.inputs)
        self._refreshed.clear()
        self._refresh_inputs(dataset, place, others)

    def _act(self, action: Action, place: Place, poll: bool) -> Result:
        metadata = action.run(self.tenant, place, poll)
        self._snapshot = Snapshot(self.tenant)
        manifest = self._snapshot.open(place)[1]
        files = [each.file for part in action.stored_names for each in manifest.matching(part).values()]
        version = hashed(files, [segment.file for segment in manifest.segments])
        return Result(action, place, version, built=True, changed=True, metadata=metadata)

    def _build(self, dataset: Dataset, place: Place, force: bool = False) -> Result:
        partition = self.tenant.partition(place)
        # Under the lock, so that a slow build cannot replace a fresher one.
        with partition.locked(dataset.name):
            began, clock = datetime.now(UTC), self.tenant.home.store.now()
            state = replace(self.state(dataset, place), snapshot=Snapshot(self.tenant))
            self._snapshot.forget(place)
            if not (state.is_stale or (force and not state.is_empty)):
                return _unchanged(state)
            # Before the build, which may take long: it is the version of what the build reads.
            version, inputs = state.data_version, Inputs(self.graph, dataset, place, state.snapshot, self.run)
            inputs.may_extend = not force and bool(state.last_build and state.last_build.basis == state.basis)
            if any(each.back is None for each in dataset.inputs):
                inputs.changed_hours = state.changed_hours
            output = Output() if state.is_empty else _output(dataset, inputs, state.main_files)
            before = {name: each.file for name, each in state.stored.items()}
            after = {name: before[name] for name in before if output.keep or output.refusal or name in inputs.kept}
            after |= {each.dataset: each.file for each in inputs.drafts}
            build = Build(
                data_version="" if output.incomplete else version,
                basis=state.basis,
                began=clock,
                run=self.run.id,
                refusal=output.refusal,
            )
            partition.commit(inputs.drafts, before.keys() - after.keys(), {dataset.stored_name: build}, began)
            if output.summary:
                record_outcome(self.tenant, incident_at(place), output.summary)
        self._snapshot.forget(place)
        return Result(dataset, place, version, True, before != after, output.refusal, output.metadata)

    def _exists(self, asset: Asset, place: Place, may_poll: bool = False) -> bool:
        if asset.scope is not Scope.HOUR:
            return self._is_known
        return self._snapshot.has(place) or (
            may_poll and isinstance(asset, Action) and bool(self.tenant.settings.sources)
        )

    @cached_property
    def _is_known(self) -> bool:
        return self.tenant.name in self.tenant.home.tenants()

    @cached_property
    def _waiting(self) -> dict[Asset, Collection[Place]]:
        return {each: each.waiting(self.tenant) for each in self._actions}


def _buildable(inputs: Iterable[Input]) -> list[Input]:
    return [each for each in inputs if not each.is_snapshot and each.back is not None]


def _output(dataset: Dataset, inputs: Inputs, made_from: Sequence[str]) -> Output:
    value = dataset.build(inputs)
    output = value if isinstance(value, Output) else Output(value)
    if output.value is not None:
        assert dataset.schema
        inputs.write(dataset.stored_name, dataset.schema, output.value, made_from)
    return output


def _unchanged(state: PartitionState) -> Result:
    last = state.last_build
    return Result(
        state.dataset, state.place, last.data_version if last else EMPTY, refusal=last.refusal if last else ""
    )


@contextmanager
def _timed(asset: Asset, is_check: bool) -> Iterator[None]:
    began = perf_counter()
    yield
    on_step_done.get()(Step(asset.name, is_check, began, perf_counter()))
