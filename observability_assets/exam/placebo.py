"""Would changes look as guilty on a day when nothing broke?"""

from collections.abc import Collection, Sequence
from datetime import timedelta

import numpy as np
import scipy
from pydantic import BaseModel

from observability_assets.enrichers.coverage import of_record
from observability_assets.identity.directory import directory_of
from observability_assets.learning.statistics import Estimate, share
from resources.config.clock import HOUR, Window, parse_time
from resources.graph.named import graphs_of
from resources.graph.store import GraphStore
from resources.lake.database import named_text
from resources.lake.reader import Reader

OTHER_WEEKS = (-4, -3, -2, -1, 1, 2, 3, 4)


class Placebo(BaseModel, frozen=True):
    """How often the true cause had a change in the hour before, and how often at the same time in other weeks."""

    at_faults: Estimate
    in_other_weeks: Estimate
    # Fisher's exact test that the first is the greater.
    p: float


def placebo_test(reader: Reader, faults: Sequence[tuple[Window, Collection[str]]]) -> Placebo | None:
    real = _changed(reader, faults, [0])
    sham = _changed(reader, faults, OTHER_WEEKS) if real else []
    if not (at_faults := share(real)) or not (in_other_weeks := share(sham)):
        return None
    counts = np.array([[sum(side), len(side) - sum(side)] for side in (real, sham)])
    return Placebo(
        at_faults=at_faults, in_other_weeks=in_other_weeks, p=scipy.stats.fisher_exact(counts, "greater").pvalue
    )


def _changed(reader: Reader, faults: Sequence[tuple[Window, Collection[str]]], weeks: Sequence[int]) -> list[bool]:
    """Only where the change source was watched."""
    directory, query, found = directory_of(reader), named_text("observability_assets.ranking", "changes.rq"), []
    for window, causes in faults:
        names = {directory.seen(cause, "service").name for cause in causes}
        for shift in (timedelta(weeks=week) for week in weeks):
            before = Window(window.start + shift - HOUR, window.end + shift)
            if of_record(reader, "changes", before).status == "ok":
                rows = GraphStore(graphs_of(reader, "changes", before.hours())).rows(query)
                found.append(any(row[0] in names and before.start <= parse_time(row[3]) < before.end for row in rows))
    return found
