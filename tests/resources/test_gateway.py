import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from resources.llm import breaker, gateway, ledger
from resources.llm.gateway import gateway_for
from resources.llm.messages import ModelFailure, Request, said
from resources.telemetry import audit, counting, tracing
from tests.model import DRIP, HANG, KEY, with_settings
from tests.servers import free_port

SPENDER = """
import sys
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from resources.llm.gateway import gateway_for
from resources.llm.messages import ModelFailure
from resources.llm.messages import Request
from resources.llm.messages import said
with open_lake(open_home()) as lake:
    account = gateway_for(lake.tenant_to_fill("shop")).account("shared")
    try:
        for n in range(50):
            account.ask(Request("answer", [said("user", f"{sys.argv[1]} {n}")]))
    except ModelFailure as failure:
        print(failure.cause)
"""


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(gateway, "BACKOFF_SECONDS", (0.01, 0.01))


def ask(tenant, text="hello", role="answer", account="a", **options):
    return gateway_for(tenant).account(account).ask(Request(role, [said("user", text)], **options)).text


def failure_of(tenant, *arguments, **options):
    with pytest.raises(ModelFailure) as failure:
        ask(tenant, *arguments, **options)
    return failure.value.cause


def test_there_is_no_gateway_without_a_server_or_for_a_tenant_that_wants_none(tenant, model, monkeypatch):
    assert gateway_for(tenant)
    assert not gateway_for(with_settings(tenant, 'tenants.shop.switched_off = ["model"]'))
    monkeypatch.delenv("LLM_BASE_URL")
    assert not gateway_for(with_settings(tenant, ""))


def test_each_role_has_its_model_and_price_and_a_cached_reply_costs_nothing(tenant, model):
    tenant = with_settings(tenant, 'model.roles.linker = "cheap"\nmodel.prices.cheap = {input = 1000, output = 5000}')
    model.plays("first", "second", "third")
    assert [ask(tenant), ask(tenant, role="linker"), ask(tenant, account="later")] == ["first", "second", "first"]
    assert [body["model"] for body in model.requests] == ["scripted", "cheap"]
    assert ledger.spending(tenant.home, 0) == [
        ledger.Spending("shop", "cheap", "linker", 1, 100, 20, pytest.approx(0.2)),
        ledger.Spending("shop", "scripted", "answer", 1, 100, 20, None),
    ]


def test_tenants_do_not_share_replies(lake, model):
    model.plays("first", "second")
    assert [ask(lake.tenant_to_fill(name)) for name in "ab"] == ["first", "second"]


@pytest.mark.parametrize(
    ("steps", "cause", "calls"),
    [
        ([(429, "slow down")], "rate_limited", 3),
        ([(429, "come back tomorrow", {"Retry-After": "86400"})], "rate_limited", 1),
        ([(429, "later", {"retry-after-ms": "90000"})], "rate_limited", 1),
        ([(503, "later", {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"})], "server_error", 1),
        ([(200, '{"choices": [{"message": {"content": null, "refusal": "I cannot."}}]}')], "declined", 1),
        ([(200, '{"choices": [{"message": {"content": [{"type": "refusal", "refusal": "No."}]}}]}')], "declined", 1),
        ([(503, "busy")], "server_error", 3),
        ([(200, "<html>a proxy</html>")], "server_error", 3),
        ([(401, "who are you")], "refused", 1),
        ([(400, "This model's maximum context length is 8 tokens")], "context_overflow", 1),
        ([HANG], "timeout", 1),
        ([DRIP], "timeout", 1),
    ],
)
def test_a_failure_has_a_cause_and_a_bounded_number_of_calls(tenant, model, steps, cause, calls):
    model.plays(*steps)
    seconds = 1.5 if cause == "timeout" else 60
    assert failure_of(with_settings(tenant, f"model.timeout_seconds = {seconds}")) == cause
    assert len(model.requests) == calls


def test_a_passing_failure_is_retried(tenant, model):
    model.plays((429, ""), (500, ""), "at last")
    assert ask(tenant) == "at last"


def test_the_deadline_cuts_a_call_short_and_stops_the_next(tenant, model):
    model.plays(HANG)
    account = gateway_for(with_settings(tenant, "[model]\ntimeout_seconds = 3600\ndeadline_seconds = 1")).account("a")
    for cause in ("timeout", "deadline"):
        with pytest.raises(ModelFailure) as failure:
            account.ask(Request("answer", [said("user", "hello")]))
        assert failure.value.cause == cause


def test_what_a_server_lacks_is_left_out(tenant, model):
    model.plays(lambda body: (400, "response_format is not supported") if "response_format" in body else "plain")
    assert ask(tenant, schema={"type": "object"}) == "plain"
    assert ["response_format" in body for body in model.requests] == [True, False]


@pytest.mark.parametrize(
    "error", ["roles must alternate", '{"detail": [{"msg": "Field required", "input": {"response_format": {}}}]}']
)
def test_an_unrelated_400_does_not_cost_the_schema(tenant, model, error):
    model.plays((400, error), "fine")
    account = gateway_for(tenant).account("a")
    request = Request("answer", [said("user", "hello")], {"type": "object"})
    with pytest.raises(ModelFailure, match="answered 400"):
        account.ask(request)
    assert account.ask(request).text == "fine"
    assert ["response_format" in body for body in model.requests] == [True, True]


def test_content_in_parts_is_joined_without_the_thinking(tenant, model):
    parts = '[{"type": "thinking", "text": "hm"}, {"type": "text", "text": "o"}, {"type": "text", "text": "k"}]'
    model.plays((200, f'{{"choices": [{{"message": {{"content": {parts}}}}}]}}'))
    assert ask(tenant) == "ok"


def test_the_breaker_opens_at_three_failures_and_closes_at_a_success(tenant, model, monkeypatch):
    model.plays((503, ""))
    assert [failure_of(tenant) for _ in range(4)] == [*["server_error"] * 3, "breaker_open"]
    assert len(model.requests) == 9
    later = time.time() + breaker.REST_SECONDS
    monkeypatch.setattr(breaker.time, "time", lambda: later + 1)
    model.plays("well again")
    assert ask(tenant) == "well again"
    assert [entry.action for entry in audit.latest(tenant.home, None)] == ["breaker opened", "breaker closed"]


def test_a_server_that_is_not_there_or_is_misnamed_is_a_failure(tenant, model, monkeypatch):
    monkeypatch.setenv("LLM_BASE_URL", f"http://127.0.0.1:{free_port()}/v1")
    assert failure_of(tenant) == "unreachable"
    monkeypatch.setenv("LLM_BASE_URL", "localhost")
    assert failure_of(tenant) == "misconfigured"


def test_six_calls_are_in_flight_and_no_more(tenant, model):
    def once_six_have_come(body):
        while len(model.requests) < 6:
            time.sleep(0.01)
        time.sleep(0.3)
        return "done"

    model.plays(once_six_have_come)
    with ThreadPoolExecutor(10) as threads:
        assert list(threads.map(lambda n: ask(tenant, str(n), account=str(n)), range(10))) == ["done"] * 10
    assert model.busiest == 6


def test_processes_that_share_a_budget_cannot_overspend_it(tenant, model):
    with_settings(tenant, "[model]\nreply_tokens = 50\nbudgets.answer = 1000\ndeadline_seconds = 600")
    model.plays(lambda body: time.sleep(0.2) or "spent")
    spenders = [subprocess.Popen([sys.executable, "-c", SPENDER, name], stdout=subprocess.PIPE) for name in "abc"]
    assert [each.communicate()[0].strip() for each in spenders] == [b"budget"] * 3
    # A call reserves about 150 tokens and uses 120, so a ninth does not fit.
    assert len(model.requests) == 8
    assert sum(count.value for count in counting.read(tenant.home)["ontoscope_model_tokens"]) == 8 * 120


def test_the_total_budget_holds_across_phases(tenant, model):
    tenant = with_settings(tenant, "[model]\nreply_tokens = 50\nbudgets.total = 250")
    model.plays("spent")
    assert (ask(tenant), failure_of(tenant, "more", role="reconciler")) == ("spent", "budget")


def test_the_key_goes_to_the_server_alone_and_no_secret_goes_into_a_prompt(tenant, model):
    model.plays((401, f"the key {KEY} is wrong"), f"your key is {KEY}")
    with tracing.span(tenant.home, "test", {}):
        failure_of(tenant, "password=hunter2hunter2 for ann@example.org")
        assert ask(tenant) == "your key is [secret]"
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert model.requests[0]["messages"][0]["content"] == "password=[secret] for [address]"
    kept = b"".join(path.read_bytes() for path in tenant.home.path.rglob("*") if path.is_file())
    assert b"is wrong" in kept
    assert KEY.encode() not in kept
    assert b"hunter2" not in kept
