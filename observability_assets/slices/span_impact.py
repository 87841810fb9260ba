"""How users fared: the share of the requests from outside that failed or were slow, and on which routes."""

from datetime import datetime

import polars as pl
from pydantic import BaseModel

from observability_assets.detection.wording import listed, percent
from observability_assets.slices.span_sample import Sample

MAX_ROUTES = 5


class Route(BaseModel, frozen=True):
    service: str
    route: str
    requests: int
    failed: int
    slow: int


class Impact(BaseModel, frozen=True):
    start: datetime
    end: datetime
    requests: int
    failed: int
    # Of those that did not fail.
    slow: int
    # The share that failed or were slow in the baseline.
    usual_share: float
    # Those that fared worse than usual, the worst first.
    routes: list[Route]

    @property
    def summary(self) -> str:
        failed, slow = (percent(count / self.requests) for count in (self.failed, self.slow))
        routes = [f"{each.route} ({percent((each.failed + each.slow) / each.requests)})" for each in self.routes]
        return (
            f"of {self.requests:,} requests from users since {self.start:%H:%M}, {failed} failed and {slow} were slow, "
            f"where {percent(self.usual_share)} would be usual" + (f"; most on {listed(routes, 4)}" if routes else "")
        )


def impact_of(sample: Sample) -> Impact | None:
    routes = sample.requests.with_columns(expected=pl.col("requests") * pl.col("usual"))
    requests, failed, slow, expected = routes.select(pl.sum("requests", "failed", "slow", "expected")).row(0)
    if not requests:
        return None
    extra = pl.col("failed") + pl.col("slow") - pl.col("expected")
    worse = routes.filter(extra > 1 + 2 * pl.col("expected").sqrt()).sort(-extra, "service", "operation")
    return Impact(
        start=sample.period.start,
        end=sample.period.end,
        requests=requests,
        failed=failed,
        slow=slow,
        usual_share=round(expected / requests, 4),
        routes=[Route(route=row["operation"] or row["service"], **row) for row in worse.head(MAX_ROUTES).to_dicts()],
    )
