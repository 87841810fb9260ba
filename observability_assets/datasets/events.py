"""Tells Dagster what a build did: a materialization, and each check's result, on the partition that it is about."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, get_args

import dagster as dg
import polars as pl

from observability_assets.datasets.builder import Builder, Result
from observability_assets.datasets.declaration import Asset, Check, CheckResult, Markdown, Metadata, Scope, Url
from resources.lake.partition import Place, incident_at
from resources.orchestration.history import latest_materializations
from resources.orchestration.partitions import incident_key, incidents, key_of

MAX_PREVIEW_CELL = 160
ON_DEMAND = "on_demand"
# Dagster shows a result on a partition only if it names that partition's latest materialization. The class that
# does so is not exported, so it is taken from the public field that holds it.
_Target = get_args(dg.AssetCheckEvaluation.__annotations__["target_materialization_data"])[0]


@dataclass(frozen=True)
class Events:
    instance: dg.DagsterInstance
    # A run's `log_event`, or `log_without_run`.
    log: Callable[[Any], None]

    def report(self, builder: Builder, result: Result) -> None:
        """For a partition that no run selected. Only its blocking checks are run, so that nobody waits for others."""
        asset, key = result.asset, partition_key(result.asset, builder.tenant.name, result.place)
        if not result.refusal:
            self.materialized(asset, key, builder.describe(result), result.data_version)
        for check in (each for each in asset.checks if each.blocking):
            self.checked(asset, check, {key: builder.check(asset, check, result.place)})

    def materialized(self, asset: Asset, key: str, metadata: Metadata, data_version: str = "") -> None:
        if asset.scope is Scope.INCIDENT:
            self.instance.add_dynamic_partitions(str(incidents.name), [key])
        tags = {"dagster/data_version": data_version} if data_version else {}
        self.log(dg.AssetMaterialization(asset.name, metadata=dagster_metadata(metadata), partition=key, tags=tags))

    def checked(self, asset: Asset, check: Check, results: Mapping[str, CheckResult]) -> None:
        latest = latest_materializations(self.instance, dg.AssetKey(asset.name), list(results))
        for key, result in results.items():
            record = latest.get(key)
            evaluation = dg.AssetCheckEvaluation(
                dg.AssetKey(asset.name),
                check.name,
                result.passed,
                dagster_metadata(result.metadata),
                record and _Target(storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp),
                severity_of(check),
                description=result.problem or None,
                partition=key,
            )
            self.log(evaluation)


def log_without_run(instance: dg.DagsterInstance) -> Callable[[Any], None]:
    """Dagster takes only one runless result of a check for each partition. So results get a run to belong to."""

    @cache
    def run_id() -> str:
        return instance.add_run(dg.DagsterRun(ON_DEMAND, status=dg.DagsterRunStatus.SUCCESS)).run_id

    def log(event: Any) -> None:
        if isinstance(event, dg.AssetCheckEvaluation):
            kind = dg.DagsterEventType.ASSET_CHECK_EVALUATION.value
            instance.report_dagster_event(dg.DagsterEvent(kind, ON_DEMAND, event_specific_data=event), run_id())
        else:
            instance.report_runless_asset_event(event)

    return log


def severity_of(check: Check) -> dg.AssetCheckSeverity:
    return dg.AssetCheckSeverity.WARN if check.warning else dg.AssetCheckSeverity.ERROR


def partition_key(asset: Asset, tenant: str, place: Place) -> str:
    if asset.scope is Scope.HOUR and isinstance(place, datetime):
        return key_of(tenant, place)
    return incident_key(tenant, incident_at(place)) if asset.scope is Scope.INCIDENT else tenant


def dagster_metadata(metadata: Metadata) -> dict[str, Any]:
    """Without what is empty."""
    found: dict[str, Any] = {}
    for name, value in metadata.items():
        if isinstance(value, pl.DataFrame):
            found |= {name: _table(value, MAX_PREVIEW_CELL if name == "preview" else None)} if len(value) else {}
        elif value not in (None, ""):
            kinds = (convert for kind, convert in _CONVERSIONS if isinstance(value, kind))
            found[name] = next(kinds, lambda plain: plain)(value)
    return found


_CONVERSIONS: Sequence[tuple[type, Callable[[Any], Any]]] = (
    (Markdown, lambda text: dg.MetadataValue.md(str(text))),
    (Url, lambda url: dg.MetadataValue.url(str(url))),
    (Path, dg.MetadataValue.path),
)


def _table(rows: pl.DataFrame, longest: int | None) -> dg.TableMetadataValue:
    """A table, because Markdown would interpret the user's text. Lists do not fit in its cells."""
    text = rows.select(pl.selectors.exclude(pl.selectors.nested()).cast(pl.String).str.slice(0, longest))
    schema = dg.TableSchema([dg.TableColumn(name) for name in text.columns])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in text.to_dicts()], schema)
