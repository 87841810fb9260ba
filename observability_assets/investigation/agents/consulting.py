"""A model's part in an investigation. Whatever goes wrong here, the ranker's answer stands."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from observability_assets.investigation.agents import team
from observability_assets.investigation.agents.merging import is_close, merged
from observability_assets.investigation.evidence.view import View
from observability_assets.ranking.answer import Answer, Fallback
from resources.llm.gateway import Gateway, Use
from resources.llm.messages import ModelFailure
from resources.telemetry import log


@dataclass(frozen=True)
class Consultation:
    answer: Answer
    uses: list[Use]


def consult(gateway: Gateway, answer: Answer, gather: Callable[[], View], specialists: bool = False) -> Consultation:
    """Every claim must cite a signal, and every signal makes a suspect. So with no suspect, no model is asked."""
    if not answer.causes:
        return Consultation(answer, [])
    when, account = "always" if specialists else gateway.tenant.home.settings.model.specialists, None
    try:
        view = gather()
        account = gateway.account(hashlib.sha256(f"{when} {view.model_dump_json()}".encode()).hexdigest())
        ask = team.specialists if when == "always" else team.one_prompt
        opinion = ask(account, view, ranker_abstained=not answer.likeliest)
        # A model that cannot answer one prompt is not asked thirty. Nor is one asked to choose among faint suspects.
        if when == "close" and opinion and answer.likeliest and is_close(answer):
            opinion = team.specialists(account, view, opinion.hypotheses)
        answer = merged(answer, view, opinion)
    except ModelFailure as failure:
        answer = fallen_back(answer, failure.cause, str(failure))
    except Exception as error:  # noqa: BLE001
        log.failure(gateway.tenant.home, "consulting failed", error)
        answer = fallen_back(answer, "internal_error", f"Ontoscope itself failed ({type(error).__name__})")
    rejected = dict(sorted(Counter(account.rejected if account else []).items()))
    return Consultation(answer.model_copy(update={"rejected": rejected}), account.uses if account else [])


def fallen_back(answer: Answer, cause: str, why: str) -> Answer:
    return answer.model_copy(update={"method": "fallback", "fallback": Fallback(cause=cause, why=why)})
