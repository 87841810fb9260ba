"""The agent that answers one question: what it starts with, and its rounds of tools."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import get_args

from observability_assets.investigation.agents import calling, tools
from observability_assets.investigation.agents.agent import Agent
from observability_assets.investigation.agents.team import TOOL_ROUNDS
from observability_assets.investigation.evidence.briefing import brief, heading, lines
from observability_assets.investigation.evidence.view import Item, Source, View
from observability_assets.investigation.follow_up.checking import (
    MAX_CITED,
    TOPICS,
    Selection,
    check,
    components_in,
    schema_for,
)
from observability_assets.investigation.follow_up.log import CheckedAnswer
from resources.config.model_settings import Role
from resources.llm.gateway import Account
from resources.llm.messages import Json, Reply, Request, ToolCall, said
from resources.llm.structured import TRIES, Invalid, ask_for, correction, note_invalid, parse, prompt

# The role whose model is chosen for using tools.
ROLE: Role = "specialist"
TOOLS: Sequence[type[tools.Tool]] = [
    tools.TopAnomalies,
    tools.ComponentSignals,
    tools.FirstAnomaly,
    tools.Neighbours,
    tools.Changes,
    tools.Owners,
    tools.SearchChat,
    tools.SearchCommits,
]
BRIEF_TOKENS = 600
ROWS_ON_NAMED = 10
EARLIEST_SIGNALS = 2


def answer(account: Account, view: View, question: str) -> CheckedAnswer:
    """Raises a ModelFailure unless a reply passes."""
    agent = _Answerer(account, view, ROLE, "questions", question=question)
    # No tool finds the earliest of all, and with the named components' rows most questions need no tool.
    signals = sorted((item for item in view.items if item.is_signal), key=lambda item: item.evidence.onset)
    agent.give([*_on_named(view, question), *signals[:EARLIEST_SIGNALS], *brief(view, BRIEF_TOKENS)])
    return agent.look_and_select()


def _on_named(view: View, question: str) -> list[Item]:
    """Something of each kind about each component in the question comes before more of the same."""
    text = question.casefold()
    named = dict.fromkeys(
        owner
        for name, owner in components_in(view).items()
        if name.casefold() in text and re.search(rf"(?<![\w-]){re.escape(name.casefold())}(?![\w-])", text)
    )
    kinds = (view.of(source, about=name) for name in named for source in get_args(Source))
    return [item for turn in zip_longest(*kinds) for item in turn if item][:ROWS_ON_NAMED]


class _Answerer(Agent):
    """It looks things up as a specialist does, and replies with a selection in place of a claim."""

    def look_and_select(self) -> CheckedAnswer:
        if not (reply := self.look(TOOLS, self._rows, TOOL_ROUNDS)):
            return self._select(TRIES)
        try:
            return self._checked(reply)
        except Invalid as invalid:
            note_invalid(self.account, self.role, invalid)
            return self._select(TRIES - 1, *correction(reply, invalid))

    def _select(self, tries: int, *more: Json) -> CheckedAnswer:
        """With no tools, and every row that they have found."""
        request = Request(self.role, [*self._messages(), *more], schema_for(self.given), names=self._names)
        return ask_for(self.account, request, self._checked, tries)

    def _rows(self, call: ToolCall) -> Sequence[Item]:
        return calling.understood(call, TOOLS).rows(self.view)

    def _checked(self, reply: Reply) -> CheckedAnswer:
        return check(parse(Selection, reply), self.view, self.given)

    def _messages(self, tools: Sequence[type[tools.Arguments]] = ()) -> list[Json]:
        rules = prompt(__package__, "rules", tools=calling.offered(tools), topics=list(TOPICS), max_cited=MAX_CITED)
        rows = lines(self.view, self.given.values())
        case = prompt(__package__, "case", heading=heading(self.view), rows=rows, question=self.question)
        return [said("system", rules), said("user", case)]
