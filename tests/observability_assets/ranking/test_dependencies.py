import pytest

from observability_assets.remediation.proposal import propose
from observability_assets.reports.composing import compose
from tests.telemetry import select, series
from tests.traffic import END, QUESTION, START, answer_to, summaries

STABLE = {"db_system_name": "postgresql", "server_address": "orders-db.internal", "server_port": 5432}
OLD = {"db_system": "postgresql", "net_peer_name": "orders-db.internal"}
KAFKA = {"messaging_system": "kafka", "server_address": "kafka-1:9092", "messaging_destination_name": "orders"}


def first(answer):
    cause = answer.causes[0]
    return cause.component, cause.service, cause.scope


def test_a_slow_database_is_one_fault_with_its_exporters_metrics_whichever_conventions_its_callers_use(tenant):
    def play(request):
        for caller, said in (("cart", STABLE), ("billing", OLD)):
            request.calling(caller, "SELECT", ms=400 if request.is_late else 5, **said)

    locks = series("orders-db", "pg_locks_count", [2] * START + [60] * (END - START))
    answer = answer_to(tenant, play, metrics=locks)
    assert first(answer) == ("orders-db.internal", "orders-db.internal", {})
    assert [cause.separate_fault for cause in answer.causes] == [True, False, False]
    assert "pg_locks_count 2 → 60" in summaries(answer)
    callers = "SELECT ?name { ?caller ops:name ?name ; ops:calls [ a ops:Database ] }"
    assert set(select(tenant, callers)) == {("billing",), ("cart",)}
    report = compose(tenant, QUESTION, answer, propose(tenant, answer, None))
    assert report.headline.startswith("The likeliest cause is orders-db.internal, which has been slow to answer")
    shown = report.exhibits[answer.causes[0].evidence[0]]
    assert (shown.series.usual, shown.traces[0].spans[-1].duration_us) == (5, 400_000)


@pytest.mark.parametrize("sick", [["cart@1", "cart@2"], ["cart@1"]])
def test_a_caller_that_alone_cannot_reach_a_database_is_itself_the_cause(tenant, sick):
    def play(request):
        for caller in ["cart@1", "cart@2", *(["billing"] if len(sick) > 1 else [])]:
            request.calling(caller, "SELECT", failed=request.is_late and caller in sick, **STABLE)

    assert first(answer_to(tenant, play)) == (sick[0] if len(sick) == 1 else "cart", "cart", {})


def test_one_slow_statement_is_the_databases_though_only_one_service_sends_it(tenant):
    def play(request):
        text = request.rng.choice(["SELECT a FROM carts", "SELECT b FROM carts", "SELECT c FROM carts"])
        request.calling("cart", "SELECT", 900 if request.is_late and " a " in text else 5, db_query_text=text, **STABLE)
        request.calling("billing", "INSERT", **STABLE)

    name = "orders-db.internal"
    assert first(answer_to(tenant, play)) == (name, name, {"db.query.text": "SELECT a FROM carts"})


def test_a_providers_failures_come_with_its_status_and_retries_and_are_no_surge(tenant):
    def play(request):
        served = request.add("notifier", "POST /send", ms=30, failed=request.is_late)
        for attempt in range(3 if request.is_late else 1):
            said = {"url_full": "https://api.sms.example:8443/v1", "http.status_code": 503 if request.is_late else 200}
            request.add("notifier", "POST", "client", served, 5, request.is_late, after=attempt / 100, **said)

    answer = answer_to(tenant, play)
    assert first(answer) == ("api.sms.example", "api.sms.example", {})
    assert summaries(answer) == [
        "calls to api.sms.example from notifier, POST: 360 of 360 failed, where 1 would be usual; 240 were retries",
        "100% of the failures: host api.sms.example:8443, status 503",
        f"of 120 requests from users since {answer.start:%H:%M}, 100% failed and 0% were slow, where 0% would be usual;"
        " most on POST /send (100%)",
    ]
    assert "request_rate" not in {each.detector for each in answer.evidence.values()}


def test_a_service_that_refuses_every_handshake_is_named_though_it_writes_no_spans(tenant):
    def play(request):
        call = request.calling("web", "GET", ms=12, failed=request.is_late, server_address="10.0.0.7")
        if not request.is_late:
            request.add("auth", "GET /token", parent=call)

    steady = [row for name in ("web", "auth") for row in series(name, "cpu", [20] * END)]
    assert first(answer_to(tenant, play, metrics=steady)) == ("auth", "auth", {})


@pytest.mark.parametrize(("wait_s", "said"), [(None, "120 messages were sent to orders, and it took 0"), (20, "wait")])
def test_lag_is_the_consumers_and_not_the_producers_or_the_brokers(tenant, wait_s, said):
    def play(request):
        sent = request.add("shop", "send orders", "producer", request.add("shop", "POST /"), ms=2, **KAFKA)
        if wait_s or not request.is_late:
            request.add("mailer", "process", "consumer", sent, after=wait_s if request.is_late else 0.01, **KAFKA)

    answer = answer_to(tenant, play)
    assert [cause.service for cause in answer.causes] == ["mailer"]
    assert any(said in each for each in summaries(answer))
    assert set(select(tenant, "SELECT ?a ?b { [ ops:name ?a ] ops:feeds/ops:name ?b }")) == {("shop", "mailer")}


def test_a_consumer_that_is_sent_nothing_is_idle_and_not_down(tenant):
    def play(request):
        served = request.add("shop", "POST /", failed=request.is_late)
        if not request.is_late:
            request.add(
                "mailer", "process", "consumer", request.add("shop", "send", "producer", served, **KAFKA), **KAFKA
            )

    assert [cause.service for cause in answer_to(tenant, play).causes] == ["shop"]


def test_one_huge_trace_is_no_surge_and_does_not_hide_a_fault(tenant):
    def play(request):
        served = request.add("web", "GET /", ms=405 if request.is_late else 15)
        request.add("cart", "GET /cart", parent=served, ms=400 if request.is_late else 10)
        for _ in range(5000 if request.minute in (8.5, 9.5) else 0):
            served = request.add("web", "GET /", "internal", served, ms=1)

    assert [(cause.service, cause.separate_fault) for cause in answer_to(tenant, play).causes] == [("cart", True)]
