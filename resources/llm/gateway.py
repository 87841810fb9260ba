"""Every request to a model passes here: the cache, the breaker, the budget, the call and its retries."""

import functools
import json
import os
import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from opentelemetry.trace import Span
from tenacity import RetryCallState, Retrying, retry_if_exception

from resources.config.errors import InputError
from resources.config.model_settings import Role
from resources.lake.tenant import Tenant
from resources.llm import cache, ledger
from resources.llm.breaker import Breaker
from resources.llm.messages import ModelFailure, Reply, Request, tokens_in
from resources.llm.server import Server, Unsupported, body_of
from resources.llm.stand_ins import StandIns
from resources.telemetry import counting, log, tracing
from resources.telemetry.counting import Metric

BACKOFF_SECONDS = (0.5, 1.5)
MAX_BACKOFF = 5
QUEUE_SECONDS = 0.05
RETRIED = ("rate_limited", "server_error")
# These say that the server is unwell. The others are about one request.
TRIP_BREAKER = (*RETRIED, "timeout", "unreachable")
_SERVED_NAME = re.compile("(.+)-[0-9a-f]{12}")


@dataclass(frozen=True)
class Use:
    """One reply, at what it cost when it was first given."""

    input_tokens: int
    output_tokens: int
    cost: float | None
    cached: bool


@dataclass(frozen=True)
class Gateway:
    tenant: Tenant
    # The parameters that each model's server has turned down.
    refused: set[tuple[str, str]] = field(default_factory=set)

    def model_for(self, role: Role) -> str:
        return self.tenant.home.settings.model.roles.get(role) or os.environ.get("LLM_MODEL", "").strip()

    def account(self, name: str) -> "Account":
        """Processes that use one name share its budget. Its deadline starts now."""
        return Account(self, name, time.monotonic() + self.tenant.home.settings.model.deadline_seconds)


def gateway_for(tenant: Tenant) -> Gateway | None:
    switched_on = os.environ.get("LLM_BASE_URL", "").strip() and "model" not in tenant.settings.switched_off
    return Gateway(tenant) if switched_on else None


def served_name(tenant: str, version: str) -> str:
    """What a server calls a version of a tenant's tuned model."""
    return f"{tenant}-{version}"


def required_gateway(tenant: Tenant, purpose: str) -> Gateway:
    if not (gateway := gateway_for(tenant)):
        off = "model" in tenant.settings.switched_off
        way_out = f"it is switched off for {tenant.name}" if off else "set LLM_BASE_URL and LLM_MODEL"
        raise InputError(f"{purpose} needs a model; {way_out}")
    return gateway


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, ModelFailure) and error.cause in RETRIED


def _backoff(state: RetryCallState) -> float:
    """Ours with jitter, or longer if the server asks."""
    failure = state.outcome.exception() if state.outcome else None
    # Tenacity asks for a pause after the last try too.
    ours = BACKOFF_SECONDS[min(state.attempt_number, len(BACKOFF_SECONDS)) - 1] * random.uniform(1, 1.5)
    return max(ours, failure.retry_after) if isinstance(failure, ModelFailure) else ours


class Account:
    """The requests of one piece of work. Threads may share it."""

    def __init__(self, gateway: Gateway, name: str, deadline: float) -> None:
        # Each reply, and the cause for each that was rejected.
        self.tenant, self.uses, self.rejected = gateway.tenant, list[Use](), list[str]()
        self._gateway, self._name, self._deadline = gateway, name, deadline
        self._home, self._settings = gateway.tenant.home, gateway.tenant.home.settings.model

    def ask(self, request: Request) -> Reply:
        if not (model := request.model or self._gateway.model_for(request.role)):
            raise ModelFailure("misconfigured", "LLM_BASE_URL is set, but LLM_MODEL is not")
        if (tuned := _SERVED_NAME.fullmatch(model)) and tuned[1] in set(self._home.tenants()) - {self.tenant.name}:
            raise ModelFailure("misconfigured", "the model was tuned for another tenant, which alone may ask it")
        about = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": model}
        with tracing.span(self._home, f"chat {model}", {**about, "ontoscope.role": request.role}) as span:
            asked = {"role": request.role, "input": request.messages[-1]["content"]}
            try:
                stand_ins = StandIns(self.tenant, request)
                reply, cached = self._reply(stand_ins.hidden(request), model, Server.from_environment())
                reply = stand_ins.restored(reply)
            except (ModelFailure, InputError) as error:
                log.write(self._home, "model failed", **asked, error=str(error))
                # With no ledger nothing limits the spending, so nothing is asked.
                raise error if isinstance(error, ModelFailure) else ModelFailure("no_ledger", str(error)) from None
            calls = [f"{call.name}({call.arguments})" for call in reply.tool_calls]
            log.write(self._home, "model replied", **asked, output=" ".join([reply.text, *calls]).strip())
            self._note(span, reply, model, cached)
            if reply.declined:
                raise ModelFailure("declined", "the model's reply was a refusal to answer")
            return reply

    def _reply(self, request: Request, model: str, server: Server) -> tuple[Reply, bool]:
        body = body_of(request, model, self._settings.reply_tokens)
        key = cache.key_of(self.tenant.name, server.url, body)
        # No token is shorter than a byte.
        most = len(json.dumps(body, ensure_ascii=False).encode()), self._settings.reply_tokens
        call = ledger.Call(self.tenant.name, tracing.trace_id(), self._name, request.role, model, key, *most)
        breaker = Breaker(self.tenant, server.url, model)
        retrying = Retrying(retry=retry_if_exception(_is_transient), wait=_backoff, stop=self._gives_up, reraise=True)
        try:
            # A request is admitted once, and its retries are not asked again.
            reply, cached = retrying(self._cached_or_asked, request, server, call, functools.cache(breaker.admit))
        except ModelFailure as failure:
            if failure.cause in TRIP_BREAKER:
                breaker.record(failed=True)
            raise
        if cached:
            counting.add(self._home, Metric.MODEL_CALLS, role=request.role, outcome="cached")
        else:
            breaker.record(failed=False)
        return reply, cached

    def _gives_up(self, state: RetryCallState) -> bool:
        longest_pause = min(MAX_BACKOFF, self._deadline - time.monotonic())
        return state.attempt_number > len(BACKOFF_SECONDS) or state.upcoming_sleep > longest_pause

    def _cached_or_asked(
        self, request: Request, server: Server, call: ledger.Call, admit: Callable[[], None]
    ) -> tuple[Reply, bool]:
        """Waits for a place in the ledger. Neither that nor a refused parameter counts as a try."""
        while not (reply := cache.get(self._home, call.request)):
            seconds = min(self._settings.timeout_seconds, self._deadline - time.monotonic())
            if seconds <= 0:
                raise ModelFailure("deadline", f"the deadline of {self._settings.deadline_seconds:g} s has passed")
            admit()
            if (number := ledger.reserve(self._home, call, seconds)) is None:
                time.sleep(QUEUE_SECONDS)
                continue
            # Another process may have been given the reply since we looked.
            if cache.get(self._home, call.request):
                ledger.settle(self._home, number, "cached", 0, 0, None)
                continue
            try:
                return self._attempt(request, server, call, number, seconds), False
            except Unsupported as refusal:
                self._gateway.refused.add((call.model, refusal.parameter))
        return reply, True

    def _attempt(self, request: Request, server: Server, call: ledger.Call, number: int, seconds: float) -> Reply:
        refused = {parameter for model, parameter in self._gateway.refused.copy() if model == call.model}
        body, began = body_of(request, call.model, self._settings.reply_tokens, refused), time.monotonic()
        try:
            reply = server.exchange(body, seconds, tracing.traceparent())
        except ModelFailure as failure:
            # A server may charge for a reply that we did not wait for.
            lost = (tokens_in(json.dumps(body)), call.output_tokens) if failure.cause == "timeout" else (0, 0)
            self._settle(replace(call, input_tokens=lost[0], output_tokens=lost[1]), number, failure.cause, began)
            raise
        cache.put(self._home, call.request, reply)
        used = replace(call, input_tokens=reply.input_tokens, output_tokens=reply.output_tokens)
        self._settle(used, number, "ok", began)
        return reply

    def _settle(self, used: ledger.Call, number: int, outcome: str, began: float) -> None:
        cost = self._cost(used.model, used.input_tokens, used.output_tokens)
        ledger.settle(self._home, number, outcome, used.input_tokens, used.output_tokens, cost)
        counting.add(self._home, Metric.MODEL_CALLS, role=used.role, outcome=outcome)
        counting.add(self._home, Metric.MODEL_CALL_SECONDS, time.monotonic() - began, role=used.role)
        for direction, tokens in (("input", used.input_tokens), ("output", used.output_tokens)):
            counting.add(self._home, Metric.MODEL_TOKENS, tokens, role=used.role, direction=direction)
        if cost:
            counting.add(self._home, Metric.MODEL_COST, cost)

    def _note(self, span: Span, reply: Reply, model: str, cached: bool) -> None:
        tokens = reply.input_tokens, reply.output_tokens
        self.uses.append(Use(*tokens, self._cost(model, *tokens), cached))
        span.set_attributes({"gen_ai.response.finish_reasons": [reply.finish_reason], "ontoscope.cached": cached})
        if not cached:
            span.set_attributes({"gen_ai.usage.input_tokens": tokens[0], "gen_ai.usage.output_tokens": tokens[1]})

    def _cost(self, model: str, input_tokens: int, output_tokens: int) -> float | None:
        price = self._settings.prices.get(model)
        return price.of(input_tokens, output_tokens) if price else None
