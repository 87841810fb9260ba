"""Links spans to their parents once, and works out all that the rollups need from the links."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from observability_assets.rollups.tallies import MINUTE_US

# How long before a span's end its children, its message and its log lines are looked for.
LOOK_BACK_US = 10 * MINUTE_US
# One huge trace must not outvote the others, so about 20 of an operation's spans in a minute stand for a crowd.
CROWD, CROWD_SAMPLE = 1000, 20
_NEVER = np.iinfo(np.int64).max

Numbers = NDArray[Any]


class Linked:
    """Each array has a value for each span. `parent` and `child` have one for each link: a span's position."""

    def __init__(self, spans: pl.DataFrame, labels: pl.DataFrame, own: int) -> None:
        """The first `own` spans are rolled up. The rest are their relatives."""
        self.spans, self.labels, self._own = spans, labels, own
        positions = labels.select("label").with_row_index("position")
        self.label = (
            spans.select("label").join(positions, "label", "left", maintain_order="left")["position"].to_numpy()
        )
        self.start, self.end, self.failed = (spans[name].to_numpy() for name in ("start_us", "end_us", "failed"))
        self.minute, self.duration = self.end // MINUTE_US, spans["duration_us"].fill_null(0).to_numpy()
        self.is_timed = spans["duration_us"].is_not_null().to_numpy()
        self.is_consumer = self.by_label(pl.col("kind").eq_missing("consumer"))
        # Nobody waits for a consumer, so it is no child of the span that sent its message.
        children = spans.select("parent").with_row_index("child").filter(~self.is_consumer)
        links = children.join(spans.select(parent="id").with_row_index("position"), "parent")
        self.parent, self.child = (links[name].to_numpy().astype(np.intp) for name in ("position", "child"))
        component = self.by_label(pl.col("component").rank("dense").fill_null(0))
        self.is_remote = component[self.parent] != component[self.child]
        self.is_inner = self.total(self.child[~self.is_remote]) > 0

    def by_label(self, value: pl.Expr) -> Numbers:
        return self.labels.select(value).to_series().to_numpy().take(self.label)

    def total(self, positions: Numbers, values: Numbers | None = None) -> Numbers:
        """For each span, how often it is among the positions, or the sum of its values."""
        return np.bincount(positions, values, len(self.spans))

    def least(self, positions: Numbers, values: Numbers) -> Numbers:
        found = np.full(len(self.spans), _NEVER)
        np.minimum.at(found, positions, values)
        return found

    @cached_property
    def is_counted(self) -> Numbers:
        traces = np.sort(self.spans["trace"].to_numpy())
        huge = pl.Series(np.unique(traces[CROWD:][traces[CROWD:] == traces[:-CROWD]]))
        if huge.is_empty():
            return np.ones(len(self.spans), bool)
        operation = self.by_label(pl.struct("component", "operation").rank("dense"))
        size = pl.len().over("trace", "operation", "minute")
        rows = self.spans.select("trace", "id", operation=operation, minute=self.minute)
        return rows.select((size <= CROWD) | (pl.col("id") % size < CROWD_SAMPLE)).to_series().to_numpy()

    @cached_property
    def is_own(self) -> Numbers:
        return np.arange(len(self.spans)) < self._own

    @cached_property
    def family(self) -> tuple[Numbers, Numbers, Numbers]:
        """Parents, children and whether they are remote. A later minute's child would change a minute that is over."""
        is_known = self.minute[self.child] <= self.minute[self.parent]
        return self.parent[is_known], self.child[is_known], self.is_remote[is_known]

    @cached_property
    def children(self) -> Numbers:
        return self.total(self.family[0])

    def covered_us(self) -> Numbers:
        """Children may overlap, so they cover neither more than their sum nor more than their extent."""
        parent, child, _ = self.family
        extent = -self.least(parent, -self.end[child]) - self.least(parent, self.start[child])
        summed = self.total(parent, self.duration[child]).astype(np.int64)
        is_summed = self.total(parent[self.is_timed[child]]) > 0
        return np.asarray(np.where(is_summed, np.minimum(summed, extent), extent * (self.children > 0)))

    def retries(self) -> Numbers:
        """A call that repeats one of its parent's that has failed is a retry."""
        is_failure = self.failed & self.by_label(pl.col("kind").is_in(["client", "producer"]).fill_null(False))
        call = self.by_label(pl.struct("operation", "peer").rank("dense"))
        rows = self.spans.select("parent", "start_us", "end_us", call=call).with_row_index()
        firsts = rows.filter(is_failure).group_by("parent", "call").agg(failed_us=pl.min("end_us"))
        siblings = rows.filter(pl.col("parent").is_in(firsts["parent"].implode())).join(firsts, ["parent", "call"])
        later = siblings.filter(pl.col("start_us") >= pl.col("failed_us"))["index"].to_numpy()
        return (self.total(later) > 0) & ~self.is_consumer

    def messages(self) -> pl.DataFrame:
        """For each consumer's `index`, when its message was sent, and the label of each span that sent it."""
        rows = self.spans.select("id", "parent", "link", "end_us", "is_producer", label=self.label).with_row_index()
        taken = rows.filter(self.is_consumer).unpivot(["parent", "link"], index=["index", "end_us"])
        sent = rows.filter("is_producer").select("label", value="id", sent_us="end_us")
        at, sent_at = pl.col("end_us"), pl.col("sent_us")
        return taken.join(sent, "value").filter(sent_at // MINUTE_US <= at // MINUTE_US, sent_at >= at - LOOK_BACK_US)
