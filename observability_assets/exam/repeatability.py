"""Whether a model gives the same answer twice, from closed lists and in its own words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

from observability_assets.exam.result import Repeatability
from observability_assets.investigation.agents.agent import Agent
from observability_assets.investigation.agents.verifier import Claim
from observability_assets.investigation.evidence.briefing import brief
from observability_assets.investigation.evidence.view import View
from observability_assets.learning import statistics
from resources.llm.gateway import Gateway
from resources.llm.messages import ModelFailure, Reply, Request, said
from resources.llm.structured import Invalid, parse, prompt

SEEDS = (1, 2, 3)
TEMPERATURE = 0.7


@dataclass(frozen=True)
class Agreement:
    """The share of pairs of samples that agree."""

    closed_answer: float
    closed_component: float
    free_answer: float
    free_component: float


def sample(gateway: Gateway, view: View) -> Agreement | None:
    """None if there is nothing to ask, or the model did not reply every time."""
    if not view.suspects:
        return None
    agent = Agent(gateway.account("repeatability"), view, "answer", "one prompt")
    agent.give(brief(view))
    closed = agent.request()
    free = Request("answer", [said("system", prompt(__package__, "free")), closed.messages[-1]], names=closed.names)

    def replies(request: Request, kind: str) -> list[Reply]:
        accounts = {seed: gateway.account(f"exam {kind} {seed} {view.start} {view.end}") for seed in SEEDS}
        return [each.ask(replace(request, temperature=TEMPERATURE, seed=seed)) for seed, each in accounts.items()]

    try:
        claims, texts = [*map(_claim, replies(closed, "closed"))], [each.text for each in replies(free, "free")]
    except ModelFailure:
        return None
    return Agreement(
        closed_answer=_agreeing([claim and (claim.component, claim.reason) for claim in claims]),
        closed_component=_agreeing([claim and claim.component for claim in claims]),
        free_answer=_agreeing([re.findall(r"\w+", text.casefold()) for text in texts]),
        free_component=_agreeing([_first_named(text, view) for text in texts]),
    )


def summary(agreements: Sequence[Agreement]) -> Repeatability | None:
    means = {name: statistics.mean([vars(each)[name] for each in agreements]) for name in Repeatability.model_fields}
    return Repeatability.model_validate(means) if agreements else None


def _claim(reply: Reply) -> Claim | None:
    try:
        return parse(Claim, reply)
    except Invalid:
        return None


def _first_named(text: str, view: View) -> str | None:
    names = "|".join(map(re.escape, sorted(view.components, key=len, reverse=True)))
    return view.components[found[0]] if (found := re.search(rf"(?<!\w)(?:{names})(?!\w)", text)) else None


def _agreeing(answers: Sequence[object]) -> float:
    """Two samples that say nothing do not agree."""
    return fmean(bool(one) and one == other for one, other in combinations(answers, 2))
