"""The three rollups of linked spans."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from observability_assets.rollups.linking import Linked, Numbers
from observability_assets.rollups.tallies import MINUTE_US

OPERATION = ("component", "service", "location", "operation")
# Self times are counted by powers of two of microseconds, from 33 ms up.
MIN_SLOW_US = 1 << 15
MAX_SHAPE = 100
_KIND = pl.col("kind")


def operation_minutes(linked: Linked) -> pl.DataFrame:
    """Where each operation's time goes, and where failures begin."""
    parent, child, is_remote = linked.family
    remote_children, is_client = linked.total(parent[is_remote]), linked.by_label(_KIND.eq_missing("client"))
    # A client span's own time is spent on the wire, and belongs to its call edge. A receiver's is spent idle.
    is_call = (linked.children == 1) & (remote_children == 1) & (linked.is_inner | is_client)
    is_idle = linked.by_label(pl.col("peer").str.contains('"role":"receiver"', literal=True).fill_null(False))
    failed_first = linked.failed & (linked.total(parent[linked.failed[child]]) == 0)
    outbound = _KIND.is_in(["client", "producer"]).fill_null(pl.col("peer").is_not_null())
    groups = _Groups(
        linked, {**{name: pl.col(name) for name in OPERATION}, "outbound": outbound, "peer": pl.col("peer")}
    )
    rows, self_us = groups.rows, np.maximum(linked.duration - linked.covered_us(), 0)
    timed = groups.of(rows & linked.is_timed & ~is_call & ~is_idle, self_us=self_us)
    slow = timed.filter(pl.col("self_us") >= MIN_SLOW_US)
    powers = slow.group_by("group", key=pl.col("self_us").log(2).floor().cast(pl.Int8)).len("value")
    calls = is_remote & linked.by_label(pl.col("peer").is_not_null())[parent]
    return groups.table(
        {
            "spans": rows,
            "failed_first": rows & failed_first,
            "unanswered": rows & failed_first & (remote_children == 0),
            "retries": rows & linked.retries(),
        },
        timed.group_by("group").agg(pl.median("self_us"), timed=pl.len()),
        # A request counts once, however often its trace comes back.
        groups.of(rows & ~linked.is_inner, trace=linked.spans["trace"].to_numpy())
        .group_by("group")
        .agg(requests=pl.n_unique("trace")),
        powers.sort("key").group_by("group").agg(self_times=pl.struct("key", pl.col("value").cast(pl.UInt64))),
        _other_ends(linked, groups, pl.DataFrame({"index": parent[calls], "label": linked.label[child[calls]]})),
    ).with_columns(pl.col("timed", "requests").fill_null(0))


def _other_ends(linked: Linked, groups: "_Groups", answers: pl.DataFrame) -> pl.DataFrame:
    """The service that answered, or else the one that sent the message, and how long that waited."""
    service = pl.lit(linked.labels["service"]).gather(pl.col("label"))
    senders = linked.messages().group_by("index").agg(service.max().alias("sender"), pl.max("sent_us"))
    callees = answers.select(pl.col("index").cast(pl.UInt32), callee=service)
    ends = callees.group_by("index").max().join(senders, "index", "full", coalesce=True)
    at = ends["index"].to_numpy()
    ends = ends.with_columns(group=groups.codes[at], queued_us=(pl.Series(linked.start[at]) - ends["sent_us"]).clip(0))
    return (
        ends.filter(groups.rows[at])
        .group_by("group")
        .agg(pl.median("queued_us"), other_service=pl.coalesce("callee", "sender").max())
    )


def span_shapes(linked: Linked, lines: pl.DataFrame) -> pl.DataFrame:
    """How many spans of each operation have each number of children and of log lines."""
    groups = _Groups(linked, {name: pl.col(name) for name in OPERATION})
    spans = linked.spans.select("id", "trace", minute=linked.minute).with_row_index()
    lines = lines.with_columns(logged=pl.col("end_us") // MINUTE_US)
    own, of_trace = (
        spans.select("index", "minute", key).join(found, key).filter(pl.col("logged") <= pl.col("minute"))["index"]
        for key, found in (
            ("id", lines.select("id", "logged")),
            ("trace", lines.group_by("trace").agg(pl.min("logged"))),
        )
    )
    # Where a whole trace has no lines, they were not collected.
    counts = np.where(linked.total(of_trace.to_numpy()), np.minimum(linked.total(own.to_numpy()), MAX_SHAPE) + 1, 0)
    size = MAX_SHAPE + 2
    shapes = (groups.codes * size + np.minimum(linked.children, MAX_SHAPE)) * size + counts
    shape, found = pl.col("shape"), pl.DataFrame(np.unique_counts(shapes[groups.rows]), ["shape", "spans"])
    return groups.named(
        found.select("spans", group=shape // size**2, children=shape // size % size, log_lines=shape % size - 1)
    ).with_columns(pl.col("log_lines").replace(-1, None))


def call_edges(linked: Linked, bounds: tuple[int, int]) -> pl.DataFrame:
    """Who calls whom, and the time lost between the client's span and the server's."""
    is_counted = linked.is_counted[linked.child]
    client, server = linked.parent[is_counted], linked.child[is_counted]
    end_us = np.maximum(linked.end[client], linked.end[server])
    minute, first_minute = end_us // MINUTE_US, bounds[0] // MINUTE_US
    # A span that serves a request, or has had several children by then, is not the client's side of this one call.
    is_first = minute == linked.least(client, minute)[client]
    is_only = is_first & (linked.total(client[is_first])[client] == 1)
    is_client = linked.by_label(_KIND.eq_missing("client")) | linked.by_label(_KIND.is_null()) & linked.is_inner
    is_edge = linked.is_remote[is_counted] & (end_us >= bounds[0]) & (end_us < bounds[1])
    client, server, minute, is_only = client[is_edge], server[is_edge], minute[is_edge], is_only[is_edge]
    ends, end = _numbered(linked, {name: pl.col(name) for name in OPERATION[:3]})
    durations, size = linked.spans["duration_us"], len(ends)
    pairs = pl.DataFrame(
        {
            "edge": ((minute - first_minute) * size + end[client]) * size + end[server],
            "failed": linked.failed[client] | linked.failed[server],
            "duration_us": durations[server],
            "gap_us": (durations[client] - durations[server]).set(pl.Series(~(is_only & is_client[client])), None),
        }
    )
    edges = pairs.group_by("edge").agg(
        pl.sum("failed"), pl.median("duration_us", "gap_us"), calls=pl.len(), timed=pl.count("gap_us")
    )
    edge = edges["edge"]
    sides = (
        ends[at].rename({"component": side, "service": f"{side}_service", "location": f"{side}_location"})
        for side, at in (("caller", edge // size % size), ("callee", edge % size))
    )
    return pl.concat([edges.with_columns(minute=edge // size**2 + first_minute), *sides], how="horizontal")


def _numbered(linked: Linked, keys: Mapping[str, pl.Expr]) -> tuple[pl.DataFrame, Numbers]:
    """The distinct keys, and each span's position among them."""
    rows = linked.labels.select(**keys).with_columns(number=pl.struct(list(keys)).rank("dense").cast(pl.Int64) - 1)
    return rows.unique("number").sort("number").drop("number"), rows["number"].to_numpy().take(linked.label)


class _Groups:
    """The spans that are rolled up, by minute and by some of their labels."""

    def __init__(self, linked: Linked, keys: Mapping[str, pl.Expr]) -> None:
        self._keys, numbers = _numbered(linked, keys)
        self.rows, self.codes = linked.is_own & linked.is_counted, linked.minute * len(self._keys) + numbers

    def of(self, which: Numbers, **values: Numbers) -> pl.DataFrame:
        return pl.DataFrame({name: each[which] for name, each in {"group": self.codes, **values}.items()})

    def table(self, counts: Mapping[str, Numbers], *measures: pl.DataFrame) -> pl.DataFrame:
        """The first count is of every row."""
        counted: Sequence[pl.DataFrame] = [
            pl.DataFrame(dict(zip(("group", name), np.unique_counts(self.codes[which]), strict=True)))
            for name, which in counts.items()
        ]
        rows = counted[0]
        for each in (*counted[1:], *measures):
            rows = rows.join(each, "group", "left")
        return self.named(rows.with_columns(pl.col(list(counts)).fill_null(0)))

    def named(self, rows: pl.DataFrame) -> pl.DataFrame:
        size = len(self._keys)
        return rows.with_columns(minute=pl.col("group") // size).hstack(self._keys[rows["group"] % size])
