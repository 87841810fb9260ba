"""Puts names to what the services in some rollups call, and to who takes whose messages."""

from collections.abc import Iterable

import polars as pl

from observability_assets.identity.namesakes import Namesakes
from observability_assets.identity.peers import Call, Peers, peer_of

# A service that posts to its customers' hosts has no end of peers. Its rarest are judged together, with no name.
MAX_PEERS = 200
_CALL = ["service", "operation", "peer"]
_NAMED = dict.fromkeys([*_CALL, "target", "part", "role"], pl.String)


def peers_in(operations: pl.DataFrame, others: Iterable[pl.DataFrame], namesakes: Namesakes) -> Peers:
    """`others` are the rollups of metrics and logs. All have their namesakes' names already."""
    if operations.is_empty():
        return Peers({}, set(), (), namesakes)
    calls = (
        operations.drop_nulls(["service", "peer"])
        .group_by(_CALL)
        .agg(pl.sum("spans"), pl.col("other_service").drop_nulls().unique())
        .sort("spans", *_CALL, descending=True)
        .filter(pl.int_range(pl.len()).over("service") < MAX_PEERS)
    )
    reporting = (each for rows in others for each in rows.select("component", "service").drop_nulls().unique().rows())
    return Peers(
        {Call(*row[:3]): set(row[4]) for row in calls.rows()}, set(operations["service"].unique()), reporting, namesakes
    )


def with_targets(operations: pl.DataFrame, peers: Peers) -> pl.DataFrame:
    """Adds the component at the other end, its table or queue, and the span's part in messaging."""
    named = [
        (call.service, call.operation, call.peer, target, peer_of(call.peer).part, peer_of(call.peer).role)
        for call, target in peers.targets.items()
    ]
    return operations.join(pl.DataFrame(named, _NAMED, orient="row"), on=_CALL, how="left", nulls_equal=True)


def under_peer_names(rows: pl.DataFrame, peers: Peers) -> pl.DataFrame:
    """Metrics and logs that are about a dependency take the name that its callers give it."""
    if not peers.renames:
        return rows
    columns = dict.fromkeys(("component", "service", "new_component", "new_service"), pl.String)
    renames = pl.DataFrame([(*old, *new) for old, new in peers.renames.items()], columns, orient="row")
    return (
        rows.join(renames.cast(rows.schema["component"]), ["component", "service"], "left", maintain_order="left")
        .with_columns(pl.coalesce(f"new_{name}", name).alias(name) for name in ("component", "service"))
        .drop("new_component", "new_service")
    )


def message_flows(operations: pl.DataFrame) -> pl.DataFrame:
    """Each consumer's queue, with each producer's series that fills it, and the minute in which both had been seen.

    They are matched by the queue's name or, failing that, by the messages that the consumer was seen to take.
    """
    keys = ["service", "part", "target", "other_service"]
    sent, taken = (
        operations.filter(pl.col("role").is_in(roles)).group_by(keys).agg(pl.min("minute"))
        for roles in (["producer"], ["consumer", "receiver"])
    )
    part, their_part, target, their_target = map(pl.col, ("part", "part_sent", "target", "target_sent"))
    same_queue = (part == their_part) & (target == their_target).fill_null(True)
    unnamed = ~part.is_in(sent["part"].drop_nulls().to_list()).fill_null(False) | their_part.is_null()
    return (
        taken.join(sent, how="cross", suffix="_sent")
        .filter(same_queue.fill_null(False) | unnamed & (pl.col("other_service") == pl.col("service_sent")))
        .group_by(consumer="service", queue="part", producer="service_sent", destination="part_sent")
        .agg(pl.max_horizontal("minute", "minute_sent").min())
        .sort(pl.all())
    )


def peer_edges(operations: pl.DataFrame) -> list[tuple[str, str, str, int]]:
    """Each service that `calls` a component or `feeds` a consumer, with the first minute in which it did."""
    if operations.is_empty():
        return []
    calls = operations.group_by("service", "target").agg(pl.min("minute"))
    feeds = message_flows(operations).group_by("producer", "consumer").agg(pl.min("minute"))
    return [
        (source, relation, other, minute)
        for relation, rows in (("calls", calls), ("feeds", feeds))
        for source, other, minute in rows.drop_nulls().rows()
        if source != other
    ]
