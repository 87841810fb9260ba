"""The arms that ask a model, and what each of them cost."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from observability_assets.exam.arms import ExamCase, Reply, ours_with_priors
from observability_assets.exam.raw_view import raw_view
from observability_assets.exam.result import ModelUse
from observability_assets.investigation.agents import team
from observability_assets.investigation.agents.consulting import consult
from observability_assets.investigation.evidence.gathering import gather
from observability_assets.investigation.evidence.view import View
from observability_assets.learning import statistics
from observability_assets.ranking.causes import rank
from observability_assets.ranking.window import Question, answer_from
from resources.lake.reader import Reader
from resources.llm.gateway import Gateway, Use
from resources.llm.messages import ModelFailure

WITH_MODEL = "ours with model"
WAYS: dict[str, Callable[..., team.Opinion | None]] = {"one prompt": team.one_prompt, "specialists": team.specialists}


@dataclass(frozen=True)
class Attempt:
    reply: Reply
    uses: Sequence[Use]
    rejected: Counter[str]
    # Null if no model was asked.
    fell_back: bool | None


class Candidate:
    """A model, in front of one case."""

    def __init__(self, reader: Reader, gateway: Gateway, question: Question, exam_case: ExamCase) -> None:
        self._reader, self._gateway, self._exam_case = reader, gateway, replace(exam_case, lifts={})
        self._answer = answer_from(reader, question, exam_case.found)
        self.view = gather(reader, question, exam_case.found, self._answer)

    def with_ours(self) -> Attempt:
        """The product as it is used: the ranking, and what the model may change in it."""
        done, plain = consult(self._gateway, self._answer, lambda: self.view), ours_with_priors(self._exam_case)
        answer, reply = done.answer, plain
        # A lead is no answer, so it is marked as an abstention.
        if answer.method == "model" and answer.likeliest:
            found = self._exam_case.found
            suspects = {each.component.owner.name: each for each in rank(found.signals, found.context)}
            ranked = [replace(suspects[cause.owner], reason=cause.reason) for cause in answer.causes]
            scores = {name: each.score for name, each in suspects.items()}
            scores |= {cause.owner: cause.score for cause in answer.causes}
            reply = Reply(scores, answer.causes[0].probability, ranked)
        fell_back = None if answer.method == "deterministic" else answer.method == "fallback"
        return Attempt(reply, done.uses, Counter(answer.rejected), fell_back)

    def alone(self) -> Iterator[tuple[str, Attempt]]:
        """Its own verified choice, with no ranking to fall back on."""
        raw = raw_view(self._reader, self._exam_case.comparison.window, self._exam_case.found)
        for context, view in (("graph", self.view), ("raw", raw)):
            yield from ((f"{context}, {way}", self._ask(f"{context}, {way}", way, view)) for way in WAYS)

    def _ask(self, arm: str, way: str, view: View) -> Attempt:
        if not any(item.is_signal for item in view.items):
            return Attempt(Reply({}), [], Counter(), None)
        account = self._gateway.account(f"exam {arm} {self._answer.trace_id}")
        try:
            # The raw view shows nothing of the ranking, and so not its verdict either.
            opinion = WAYS[way](account, view, ranker_abstained=view is self.view and not self._answer.likeliest)
        except ModelFailure:
            return Attempt(Reply({}), account.uses, Counter(account.rejected), True)
        scores = {opinion.chosen.component: 1.0} if opinion else {}
        return Attempt(Reply(scores), account.uses, Counter(account.rejected), False)


def use_of(attempts: Sequence[Attempt]) -> ModelUse:
    uses, rejected = [use for each in attempts for use in each.uses], Counter[str]()
    for each in attempts:
        rejected += each.rejected
    costs = [use.cost for use in uses if use.cost is not None]
    return ModelUse(
        fallbacks=statistics.share([each.fell_back for each in attempts if each.fell_back is not None]),
        replies_a_case=fmean(len(each.uses) for each in attempts),
        tokens_a_case=sum(use.input_tokens + use.output_tokens for use in uses) / len(attempts),
        cost_a_case=sum(costs) / len(attempts) if costs and len(costs) == len(uses) else None,
        unseen_citations=statistics.share([number < rejected["unseen_id"] for number in range(len(uses))]),
        rejected=dict(sorted(rejected.items())),
    )
