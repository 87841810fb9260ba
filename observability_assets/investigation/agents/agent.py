"""One agent: what it has been given, its rounds of tools, and its verified answer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from observability_assets.enrichers.known_names import known_names
from observability_assets.investigation.agents import calling
from observability_assets.investigation.agents.tools import MAX_ROWS, Arguments
from observability_assets.investigation.agents.tuned import tuned_model_of
from observability_assets.investigation.agents.verifier import Claim, Verified, rows_left_to, schema_for, verify
from observability_assets.investigation.evidence.briefing import heading, lines
from observability_assets.investigation.evidence.view import Item, View
from ontology.closed_lists import allowed
from ontology.vocabulary import RCA
from resources.config.clock import Window
from resources.config.errors import InputError
from resources.config.model_settings import Role
from resources.llm.gateway import Account
from resources.llm.messages import Json, Reply, Request, ToolCall, said
from resources.llm.structured import TRIES, Invalid, ask_for, note_invalid, objects_in, parse, prompt
from resources.telemetry import counting, log, tracing
from resources.telemetry.counting import Metric

REPEATED = "error: that was asked already. Give your answer."
# Gives the rows for a call, or raises an InputError.
Run = Callable[[ToolCall], Sequence[Item]]


def messages_for(view: View, items: Iterable[Item], **particular: object) -> list[Json]:
    """With nothing particular, this is the one prompt."""
    plain = {"role": "answer", "tools": [], "hypotheses": [], "question": "", "reasons": sorted(allowed(RCA.reason))}
    values = {**plain, "heading": heading(view), "rows": lines(view, items), **particular}
    return [said("system", prompt(__package__, "rules", **values)), said("user", prompt(__package__, "case", **values))]


@dataclass
class Agent:
    account: Account
    view: View
    role: Role
    name: str
    # Anything more that the prompt should say: hypotheses to weigh, or a question.
    hypotheses: list[Verified] = field(default_factory=list)
    question: str = ""
    given: dict[str, Item] = field(default_factory=dict)
    # The ranker named no cause, so to find none is an answer.
    ranker_abstained: bool = False

    def give(self, items: Iterable[Item]) -> None:
        self.given |= {item.id: item for item in items}

    def answer(self, tries: int = TRIES) -> Verified | None:
        """In one prompt. None if a specialist finds nothing."""
        # It has learnt to answer the plain prompt and no other, and never that there is no cause.
        tuned = tuned_model_of(self.account.tenant) if self.role == "answer" and not self.ranker_abstained else ""
        return ask_for(self.account, replace(self.request(), model=tuned), self._accept, tries)

    def request(self) -> Request:
        return Request(
            self.role, self._messages(), schema_for(self.view, self.given, self._may_abstain), names=self._names
        )

    def look_and_answer(self, tools: Sequence[type[Arguments]], run: Run, rounds: int) -> Verified | None:
        if not (reply := self.look(tools, run, rounds)):
            return self.answer()
        try:
            return self._accept(reply)
        except Invalid as invalid:
            note_invalid(self.account, self.role, invalid)
            return self.answer(TRIES - 1)

    def look(self, tools: Sequence[type[Arguments]], run: Run, rounds: int) -> Reply | None:
        """The first reply that calls no tool. None if the rounds run out, or a call is repeated."""
        messages, asked = self._messages(tools), set[tuple[str, str]]()
        for _ in range(rounds):
            reply = self.account.ask(
                Request(self.role, messages, tools=[tool.declaration() for tool in tools], names=self._names)
            )
            if not (calls := calling.calls_in(reply)):
                return reply
            results = [self._result(call, run, asked, tools) for call in calls]
            if REPEATED in results:
                break
            messages = [*messages, *calling.exchange(calls, results)]
        return None

    @cached_property
    def _names(self) -> set[str]:
        view = self.view
        named = [*view.components, *view.components.values(), *(name for item in view.items for name in item.about)]
        return known_names(self.account.tenant, Window(view.start, view.end), [*named, view.symptom or ""])

    @property
    def _may_abstain(self) -> bool:
        return self.role == "specialist" or self.ranker_abstained

    def _accept(self, reply: Reply) -> Verified | None:
        if self._may_abstain and any(found.get("component", "") is None for found in objects_in(reply.text)):
            return None
        claim = parse(Claim, reply)
        try:
            return verify(claim, self.view, self.given, self.name)
        except Invalid as invalid:
            # A cause that the ranker does not see must pass without this help.
            if not self.ranker_abstained:
                left = rows_left_to(claim, self.view, self.given)
                invalid.narrower_schema = schema_for(self.view, left, self._may_abstain)
            raise

    def _messages(self, tools: Sequence[type[Arguments]] = ()) -> list[Json]:
        offered = calling.offered(tools)
        told = {"hypotheses": self.hypotheses, "question": self.question, "ranker_abstained": self.ranker_abstained}
        return messages_for(self.view, self.given.values(), role=self.role, name=self.name, tools=offered, **told)

    def _result(self, call: ToolCall, run: Run, asked: set[tuple[str, str]], tools: Sequence[type[Arguments]]) -> str:
        home = self.account.tenant.home
        # A label or a span's name holds nothing that a model made up.
        tool = call.name if call.name in (each.tool_name() for each in tools) else "unknown"
        identity = call.name, str(sorted(next(objects_in(call.arguments), {}).items()))
        about = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
        with tracing.span(home, f"execute_tool {tool}", about):
            try:
                rows = [] if identity in asked else run(call)[:MAX_ROWS]
                self.give(rows)
                outcome, text = ("repeated", REPEATED) if identity in asked else ("ok", lines(self.view, rows))
            except InputError as error:
                outcome, text = "error", f"error: {error}"
            asked.add(identity)
            counting.add(home, Metric.TOOL_CALLS, tool=tool, outcome=outcome)
            log.write(home, "tool ran", agent=self.name, input=f"{call.name}({call.arguments})", output=text)
        return text or "nothing found"
