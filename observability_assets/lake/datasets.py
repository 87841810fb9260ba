from collections import defaultdict
from dataclasses import asdict

import polars as pl

from observability_assets.datasets.declaration import Action, Asset, Check, CheckResult, Dataset, Flag, Metadata, Scope
from observability_assets.datasets.inputs import Inputs
from observability_assets.lake import compaction, deliveries
from observability_assets.lake.placing import PLACING
from observability_assets.lake.tables import ARRIVALS, CATALOGUE_FILES, TABLES, landed
from resources.lake import inbox
from resources.lake.partition import PIECE, Place
from resources.lake.reader import POLLS, SEGMENTS, WATCHES
from resources.lake.tenant import Tenant


def _arrive(tenant: Tenant, hour: Place, may_poll: bool) -> Metadata:
    partition = tenant.partition(hour)
    if may_poll and tenant.settings.sources:
        # The pollers bring in every file format, which a question about stored data has no use for.
        from observability_assets.lake import polling

        polling.poll(tenant, partition)
    collected, segments = deliveries.collect(tenant, partition), partition.manifest().segments
    files = pl.DataFrame([{"table": each.table, "from": each.source_path, "rows": each.rows} for each in segments])
    about = {"rows": collected, "dagster/partition_row_count": sum(each.rows for each in segments)}
    return {**about, "preview": files}


def _waiting(tenant: Tenant) -> dict[Place, set[str]]:
    found: dict[Place, set[str]] = defaultdict(set)
    for batch in inbox.waiting(tenant):
        found[batch.hour].add(SEGMENTS + batch.table)
    return dict(found)


def _sources_answered(inputs: Inputs) -> CheckResult:
    polls = inputs.polls(inputs.hour)
    rows = [{"source": name, "status": poll.status, "note": poll.note} for name, poll in polls.items()]
    problems = [f"{name}: {poll.note}" for name, poll in polls.items() if poll.status != "ok"]
    return CheckResult(not problems, {"sources": pl.DataFrame(rows)}, "; ".join(problems))


def _table(name: str) -> Dataset:
    table = TABLES[name]

    def rows_balance(inputs: Inputs) -> CheckResult:
        account = compaction.account(name, inputs, inputs.place)
        return CheckResult(account.balances, asdict(account), "the rows do not add up")

    return Dataset(
        name,
        f"The landed {name}, typed and without duplicates."
        + (" What each row is about is worked out from its labels." if table.is_placed else ""),
        group="lake",
        scope=Scope.HOUR if table.hourly else Scope.TENANT,
        inputs=(landed(name).main(),),
        settings=PLACING if table.is_placed else (),
        version="4" if name in ("spans", "metrics") else "3" if table.is_placed else "1",
        schema=compaction.schema_of(name),
        parts=(name + PIECE + "*", name + compaction.CENSUS) if table.is_telemetry else (),
        kinds=("duckdb", "parquet"),
        build=lambda inputs: compaction.compact(name, inputs),
        checks=(Check("rows_balance", "Rows read = rows kept + duplicates + rows rejected.", rows_balance),),
    )


ASSETS = [
    Action(
        ARRIVALS,
        "The rows that have landed in the hour. It polls the tenant's sources, and collects what receivers brought.",
        group="lake",
        parts=(SEGMENTS + "*", WATCHES + "*", POLLS, "source-*"),
        kinds=("python",),
        flags={"poll": Flag(True, "Ask the tenant's sources about the hour.")},
        run=_arrive,
        waiting=_waiting,
        checks=(Check("sources_answered", "Every polled source answered in full.", _sources_answered, warning=True),),
    ),
    Asset(
        CATALOGUE_FILES,
        "The catalogues that `ontoscope ingest` has landed.",
        group="lake",
        scope=Scope.TENANT,
        parts=(SEGMENTS + "catalogue",),
    ),
    *map(_table, TABLES),
]
