"""The two ways to ask: one prompt over the bundle, or specialists and a reconciler."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from observability_assets.investigation.agents import tools
from observability_assets.investigation.agents.agent import Agent
from observability_assets.investigation.agents.calling import understood
from observability_assets.investigation.agents.verifier import UNKNOWN, Verified
from observability_assets.investigation.evidence.briefing import BUNDLE_TOKENS, brief
from observability_assets.investigation.evidence.view import Item, View
from resources.config.errors import InputError
from resources.llm.gateway import Account
from resources.llm.messages import ModelFailure, ToolCall
from resources.telemetry import tracing

Speciality = Literal["metrics", "traces", "logs", "kubernetes", "changes", "alerts", "chat", "code"]
Kit = Sequence[type[tools.Tool]]
_FOR_TELEMETRY: Kit = [tools.TopAnomalies, tools.ComponentSignals, tools.FirstAnomaly, tools.Neighbours]
TOOLS: dict[Speciality, Kit] = {
    "metrics": _FOR_TELEMETRY,
    "traces": _FOR_TELEMETRY,
    "logs": _FOR_TELEMETRY,
    "kubernetes": _FOR_TELEMETRY,
    "changes": [tools.Changes, tools.FirstAnomaly, tools.Neighbours, tools.Owners],
    "alerts": [tools.TopAnomalies, tools.ComponentSignals, tools.Neighbours, tools.Owners],
    "chat": [tools.SearchChat, tools.ComponentSignals, tools.Owners],
    "code": [tools.SearchCommits, tools.Changes, tools.ComponentSignals],
}
TOOL_ROUNDS = 3
SPECIALIST_TOKENS = 900
SMALL_BUNDLE_TOKENS = 700


class AskSpecialist(tools.Arguments):
    """Puts one question to one specialist."""

    specialist: Speciality
    question: str = Field(max_length=300)


@dataclass(frozen=True)
class Opinion:
    chosen: Verified
    # Every claim that passed, the chosen one among them.
    hypotheses: list[Verified]


def one_prompt(account: Account, view: View, ranker_abstained: bool = False) -> Opinion | None:
    """None if the model finds no cause, which it may only where the ranker found none."""

    def ask(tokens: int) -> Verified | None:
        agent = Agent(account, view, "answer", "one prompt", ranker_abstained=ranker_abstained)
        agent.give(brief(view, tokens))
        return agent.answer()

    try:
        chosen = ask(BUNDLE_TOKENS)
    except ModelFailure as failure:
        if failure.cause != "context_overflow":
            raise
        chosen = ask(SMALL_BUNDLE_TOKENS)
    return Opinion(chosen, [chosen]) if chosen else None


def specialists(
    account: Account, view: View, earlier: Sequence[Verified] = (), ranker_abstained: bool = False
) -> Opinion | None:
    """A specialist that fails costs the others nothing. None as for one prompt."""
    names = [name for name in TOOLS if view.of(name)]
    with ThreadPoolExecutor(len(TOOLS)) as threads:
        asked = [
            threads.submit(copy_context().run, _specialist, account, view, name, ranker_abstained) for name in names
        ]
    found, failures = list(earlier), []
    for future in asked:
        try:
            found += filter(None, [future.result()])
        except ModelFailure as failure:
            failures.append(failure)
    if not found and ranker_abstained and len(failures) < len(names):
        return None
    if not found:
        raise failures[0] if failures else ModelFailure("no_hypothesis", "no specialist named a component")
    if len({each.component for each in found}) > 1:
        with suppress(ModelFailure):
            return _reconciled(account, view, found, ranker_abstained)
    return Opinion(_pooled(view, found), found)


def _specialist(
    account: Account, view: View, name: Speciality, ranker_abstained: bool, question: str = ""
) -> Verified | None:
    agent = Agent(account, view, "specialist", name, question=question, ranker_abstained=ranker_abstained)
    agent.give(brief(view, SPECIALIST_TOKENS, among=view.of(name)))
    with tracing.span(account.tenant.home, f"invoke_agent {name}", _about(name)):
        return agent.look_and_answer(TOOLS[name], lambda call: understood(call, TOOLS[name]).rows(view), TOOL_ROUNDS)


def _reconciled(account: Account, view: View, found: list[Verified], ranker_abstained: bool) -> Opinion:
    agent = Agent(account, view, "reconciler", "reconciler", list(found))
    agent.give(item for each in found for item in each.cited)
    questions = []

    def ask_specialist(call: ToolCall) -> Sequence[Item]:
        questions.append(wanted := understood(call, [AskSpecialist]))
        if len(questions) > 1 or not view.of(wanted.specialist):
            raise InputError("one question only, to a specialist that has data")
        with suppress(ModelFailure):
            if reply := _specialist(account, view, wanted.specialist, ranker_abstained, wanted.question):
                agent.hypotheses.append(reply)
                agent.give(reply.cited)
                return reply.cited
        return []

    with tracing.span(account.tenant.home, "invoke_agent reconciler", _about("reconciler")):
        chosen = agent.look_and_answer([AskSpecialist], ask_specialist, rounds=1)
    assert chosen
    return Opinion(chosen, [*agent.hypotheses, chosen])


def _pooled(view: View, found: Sequence[Verified]) -> Verified:
    """With no reconciler's word, all that was said for the best-ranked component, or else the most named."""
    ranked, named = [each.name for each in view.suspects], [each.component for each in found]
    best = min(named, key=lambda name: (ranked.index(name) if name in ranked else len(ranked), -named.count(name)))
    alike = sorted((each for each in found if each.component == best), key=lambda each: each.reason == UNKNOWN)
    own = {item.id: item for each in alike for item in each.own}
    effects = {item.id: item for each in alike for item in each.effects}
    return replace(alike[0], onset=min(each.onset for each in alike), own=[*own.values()], effects=[*effects.values()])


def _about(name: str) -> tracing.Attributes:
    return {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
