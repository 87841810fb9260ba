"""What `explain` is asked, and its answer."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
from pydantic import BaseModel, computed_field

from observability_assets.detection.signal import ComparisonWindow
from observability_assets.detection.wording import number
from observability_assets.slices.metrics.alignment import table_of
from observability_assets.slices.metrics.belief import believed_slices
from observability_assets.slices.metrics.mix import mix_slices
from observability_assets.slices.metrics.reading import ComponentMetrics
from observability_assets.slices.metrics.selector import selector_of
from observability_assets.slices.metrics.table import MetricTable
from observability_assets.slices.search import Mask
from resources.config.errors import InputError
from resources.lake.reader import Reader


@dataclass(frozen=True)
class MetricQuestion:
    component: str
    metric: str
    per: str | None
    comparison: ComparisonWindow


class Levels(BaseModel):
    """A gauge's mean, events a minute, or the ratio. A ratio to nothing is None."""

    baseline: float | None
    window: float | None


class ExplainedSlice(Levels):
    where: dict[str, str]
    # Of the whole's change. None if the whole has not moved.
    share: float | None
    # What changed: its own level, or its weight in a ratio's denominator.
    changed: Literal["level", "weight"]

    @property
    def label(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.where.items())


class Explanation(BaseModel):
    component: str
    metric: str
    per: str | None
    start: datetime
    end: datetime
    baseline_start: datetime
    baseline_end: datetime
    # How much of the baseline was used, and how much was not because the change had already begun.
    baseline_minutes: float
    disturbed_minutes: float
    measure: Literal["ratio", "level", "per_minute"]
    verdict: Literal["slices_found", "not_confined", "no_change"]
    whole: Levels
    slices: list[ExplainedSlice]
    # Everything outside the slices.
    rest: Levels

    @property
    def baseline_note(self) -> str:
        used = f"{number(self.baseline_minutes)} min used"
        left_out = f", and {number(self.disturbed_minutes)} min left out as already disturbed"
        return used + left_out if self.disturbed_minutes else used

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        name = f"{self.metric} per {self.per}" if self.per else self.metric
        went = f"{name} went from {level(self.whole.baseline)} to {level(self.whole.window)}"
        went += " a minute" if self.measure == "per_minute" else ""
        if self.verdict == "no_change":
            return f"{went}, which is within its usual range. No slice stands out."
        if self.verdict == "not_confined":
            return f"{went}. No slice stands out from the rest."
        labels = " and in ".join(each.label for each in self.slices)
        if self.slices[0].changed == "weight":
            return f"{went}, because of a change in the share of {self.per} that is in {labels}."
        return f"{went}. The change is in {labels}."


def level(value: float | None) -> str:
    return "nothing" if value is None else number(value)


def explain(reader: Reader, question: MetricQuestion) -> Explanation:
    window, baseline = question.comparison.window, question.comparison.baseline
    selectors = [selector_of(each) for each in (question.metric, question.per) if each is not None]
    source = ComponentMetrics(reader, question.component, question.comparison)
    metrics, minutes = source.read(*selectors)
    table = table_of(metrics, minutes, follows_baseline=baseline.end == window.start)
    everything = np.ones(len(table.amounts), bool)
    for name, value in zip(("baseline", "window"), table.levels(everything), strict=True):
        if value is None:
            raise InputError(f"{question.per} is zero or absent in the {name}, so there is no ratio; leave it out")
    findings = believed_slices(table)
    calm = table.only(findings.columns)
    by_weight = mix_slices(calm) if table.is_ratio and not findings.slices else []
    slices = [
        ExplainedSlice(
            **vars(_levels(calm, rows := calm.rows_of([columns]))),
            where=dict(table.attributes.pairs[column] for column in columns),
            share=_share(calm, rows, bool(by_weight)) if findings.has_moved or by_weight else None,
            changed="weight" if by_weight else "level",
        )
        for columns in findings.slices or by_weight
    ]
    return Explanation(
        component=source.component,
        metric=question.metric,
        per=question.per,
        start=window.start,
        end=window.end,
        baseline_start=baseline.start,
        baseline_end=baseline.end,
        baseline_minutes=calm.minutes[1:].sum(),
        disturbed_minutes=np.delete(table.minutes, findings.columns).sum(),
        measure="ratio" if table.is_ratio else "per_minute" if table.counts_events else "level",
        verdict="slices_found" if slices else "not_confined" if findings.has_moved else "no_change",
        whole=_levels(calm, everything),
        slices=slices,
        rest=_levels(calm, ~calm.rows_of(findings.slices or by_weight)),
    )


def _levels(table: MetricTable, rows: Mask) -> Levels:
    baseline, window = table.levels(rows)
    return Levels(baseline=baseline, window=window)


def _share(table: MetricTable, rows: Mask, by_weight: bool) -> float | None:
    """How much of the change would be gone had those rows stayed as they were."""
    before, during = (each or 0.0 for each in table.levels(rows | ~rows))
    own_before, own_during = table.levels(rows)
    if during == before:
        return None
    if by_weight:
        rest_before, rest_during = (each or 0.0 for each in table.levels(~rows))
        own = during - before - (rest_during - rest_before)
    else:
        weight = table.exposures[rows, 0].sum() / table.exposures[:, 0].sum() if table.is_ratio else 1
        own = weight * ((own_during or 0.0) - (before if own_before is None else own_before))
    return float(np.clip(own / (during - before), 0, 1))
