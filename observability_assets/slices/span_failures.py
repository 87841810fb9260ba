"""What a component's failures say of themselves: the host, the status code and the exception."""

import polars as pl

from observability_assets.detection.stacks import STACK_KEYS, with_root
from observability_assets.detection.wording import percent
from observability_assets.slices.span_sample import Sample

MAX_MESSAGE = 160
MAX_STACKS = 200
_HOST = r"^(?:\w+://)?(?:[^/@]*@)?([^/?#]+)"
# For each thing said, its keys in OpenTelemetry's conventions, the best first.
_SAID = {
    "host": ("server.address", "net.peer.name", "url.full", "http.url"),
    "status": ("http.response.status_code", "http.status_code", "rpc.grpc.status_code", "db.response.status_code"),
    "type": ("exception.type", "error.type"),
    "message": ("exception.message", "otel.status_description"),
    "stack": STACK_KEYS,
}


def commonest_failure(sample: Sample, which: pl.Expr) -> str | None:
    """Among the failures that began in those rows, if they say anything."""
    rows = sample.rows.filter(which, "is_recent", "failed_first").select("row", "weight", "outbound")
    pairs = sample.pairs.filter(distance=0).join(rows, on="row", how="semi").sort("value")
    said = pairs.group_by("row").agg(
        pl.coalesce(pl.col("value").filter(key=key).first() for key in keys).alias(name) for name, keys in _SAID.items()
    )
    kinds = (
        rows.join(said, on="row", how="left")
        # A server's own address is no news.
        .group_by(pl.when("outbound").then(pl.col("host").str.extract(_HOST)).alias("host"), "status", "type")
        .agg(
            pl.col("message").drop_nulls().mode().sort().first(),
            pl.col("stack").sort_by("row").drop_nulls(),
            pl.sum("weight"),
        )
        .sort("weight", "host", "status", "type", descending=True)
    )
    for host, status, kind, message, stacks, weight in kinds.head(1).rows():
        thrown = ": ".join(filter(None, [kind if kind != status else None, (message or "")[:MAX_MESSAGE]]))
        words = ", ".join(filter(None, [host and f"host {host}", status and f"status {status}", thrown]))
        if words := with_root(words, stacks[:MAX_STACKS]):
            return f"{percent(weight / kinds['weight'].sum())} of the failures: {words}"
    return None
