"""The spans that a simulated system keeps."""

import numpy as np
import polars as pl

from tests.systems.faults import traces_a_minute
from tests.systems.requests import as_called, long_polls, work


def spans_of(rng, conditions):
    """Times are in milliseconds from the first minute."""
    system, tables = conditions.system, []
    kept = np.minimum(traces_a_minute(system) * conditions.sampling, system.requests_a_minute)
    minutes = np.repeat(conditions.minutes, rng.poisson(kept * conditions.demand))

    def record(state, pods, minutes, **columns):
        place = {"component": [pod.name for pod in state.pods], "node": [pod.node for pod in state.pods]}
        table = pl.DataFrame(columns).hstack(pl.DataFrame(place)[pods])
        tables.append(table.with_columns(service=pl.lit(state.service.name)).filter(state.reports[minutes]))

    def serve(state, minutes, traces, parents, start):
        (pods, ms, failed), ids = work(rng, state, minutes), rng.integers(1, 2**62, size=len(minutes))
        failed |= rng.random(len(minutes)) < state.strays[minutes]
        waits = long_polls(rng, state, minutes)
        for name, share in state.service.calls.items():
            made = np.flatnonzero(~failed & (waits == 0) & (rng.random(len(minutes)) < share))
            if not len(made):
                continue
            callee, calls, sent = conditions.states[name], rng.integers(1, 2**62, size=len(made)), (start + ms)[made]
            answers = serve(callee, minutes[made], traces[made], calls, sent + 0.2)
            wait, refused = as_called(rng, system, state, callee, minutes[made], *answers)
            about = {"span_id": calls, "trace_id": traces[made], "parent_id": ids[made], "at": sent, "ms": wait}
            record(state, pods[made], minutes[made], **about, failed=refused, operation=f"call {name}", peer=name)
            ms[made] += wait
            failed[made] |= refused & state.service.passes_on_failures
        about = {"span_id": ids, "trace_id": traces, "parent_id": parents, "at": start, "ms": ms + waits}
        operation = np.where(waits > 0, "GET /updates", f"GET /{state.service.name}")
        record(state, pods, minutes, **about, failed=failed, operation=operation, peer="")
        return ms, failed

    traces, start = rng.integers(2**62, size=len(minutes)), (minutes + rng.random(len(minutes))) * 60_000
    serve(conditions.states[system.entrance.name], minutes, traces, np.zeros(len(minutes), int), start)
    is_call = pl.col("peer") != ""
    return pl.concat(tables).select(
        "at",
        "component",
        "service",
        "node",
        "operation",
        pl.col("trace_id", "span_id").cast(pl.String),
        parent_id=pl.when(pl.col("parent_id") > 0).then(pl.col("parent_id").cast(pl.String)),
        duration_ms="ms",
        kind=pl.when(is_call).then(pl.lit("client")).otherwise(pl.lit("server")),
        status=pl.when("failed").then(pl.lit("error")).otherwise(pl.lit("ok")),
        **{
            "attributes.peer.service": pl.when(is_call).then("peer"),
            # Each ReplicaSet runs a version of its own.
            "attributes.service.version": pl.col("component").str.split("-").list.get(1),
        },
    )
