"""An exam's result, in the shape of its JSON."""

from pydantic import BaseModel

from observability_assets.exam.placebo import Placebo
from observability_assets.learning.statistics import Comparison, Estimate

DATASET = "exam_result"


class ModelUse(BaseModel, frozen=True):
    """A reply from the cache counts at what it first cost."""

    fallbacks: Estimate | None
    replies_a_case: float
    tokens_a_case: float
    # Null without a price for each model.
    cost_a_case: float | None
    # The share of replies that cite an id which they were not given.
    unseen_citations: Estimate | None
    rejected: dict[str, int]


class Repeatability(BaseModel, frozen=True):
    """How often two samples agree, in the whole answer and in its component."""

    closed_answer: Estimate
    closed_component: Estimate
    free_answer: Estimate
    free_component: Estimate


class ArmResult(BaseModel, frozen=True):
    """A measure is null where no case, or the arm itself, gives it meaning."""

    ac_at_1: Estimate | None
    ac_at_3: Estimate | None
    avg_at_5: Estimate | None
    reason_accuracy: Estimate | None
    brier: Estimate | None
    abstentions: Estimate | None
    false_alarms: Estimate | None
    openrca_strict: Estimate | None
    openrca_partial: Estimate | None


class CaseResult(BaseModel, frozen=True):
    case: str
    causes: list[str]
    # Each arm's place for the cause, or null.
    places: dict[str, int | None]
    our_answer: str | None
    our_reason: str | None


class Result(BaseModel, frozen=True):
    fingerprint: str
    arms: dict[str, ArmResult]
    comparisons: list[Comparison]
    # The faults that a detector incident overlaps, and the share of the tenant's hours that incidents take up.
    detection_recall: Estimate | None
    time_in_incidents: float
    # Null without changes that were watched in other weeks too.
    placebo: Placebo | None
    cases: list[CaseResult]
    # The cases whose answer came from a model.
    model_labelled: int = 0
    # The model for each role, and what each arm made of it.
    models: dict[str, str] = {}
    model_use: dict[str, ModelUse] = {}
    repeatability: Repeatability | None = None

    def model_table(self) -> list[dict[str, str]]:
        return [
            {
                "arm": name,
                "nothing passed": percent(use.fallbacks, interval=True),
                "unseen citations": percent(use.unseen_citations),
                "replies a case": f"{use.replies_a_case:.1f}",
                "tokens a case": f"{use.tokens_a_case:,.0f}",
                "cost a case": "no price" if use.cost_a_case is None else f"{use.cost_a_case:.4f}",
            }
            for name, use in self.model_use.items()
        ]

    def table(self) -> list[dict[str, str]]:
        """One row for each arm, without the columns that are empty."""
        verdicts = {each.against: f"{each.verdict} (p={each.p_holm:.2g})" for each in self.comparisons}
        rows = [
            {
                "arm": name,
                "AC@1": percent(arm.ac_at_1, interval=True),
                "AC@3": percent(arm.ac_at_3, interval=True),
                "Avg@5": percent(arm.avg_at_5, interval=True),
                "reason": percent(arm.reason_accuracy),
                "Brier": f"{arm.brier.value:.2f}" if arm.brier else "",
                "false alarms": percent(arm.false_alarms),
                "strict": percent(arm.openrca_strict),
                "partial": percent(arm.openrca_partial),
                "ours is better": verdicts.get(name, ""),
            }
            for name, arm in self.arms.items()
        ]
        return [{column: cell for column, cell in row.items() if any(r[column] for r in rows)} for row in rows]


def percent(estimate: Estimate | None, interval: bool = False) -> str:
    if not estimate:
        return ""
    return f"{estimate.value:.0%}" + (f" ({100 * estimate.low:.0f}–{100 * estimate.high:.0f})" if interval else "")
