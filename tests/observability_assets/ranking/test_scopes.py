from observability_assets.remediation.proposal import propose
from observability_assets.reports.sentence import headline
from tests.traffic import answer_to, summaries

CUSTOMERS = ["acme", "globex", "hooli", "initech", "umbrella"]


def noise(request):
    """Forty keys that have nothing to do with anything, and an id."""
    return {"request_id": f"r{request.minute}", **{f"k{key}": request.rng.randrange(2 + key % 5) for key in range(40)}}


def first(answer):
    return answer.causes[0].component, answer.causes[0].service, answer.causes[0].scope


def test_a_bad_version_on_one_replica_is_named_and_not_that_replicas_zone_or_process(tenant):
    def play(request):
        pod = int(request.minute * 40 + 0.5) % 2
        where = {"service_version": f"2.4.{pod}", "zone": "ab"[pod], "process_pid": 70 + pod}
        failed = request.is_late and pod == 1 and int(request.minute * 40 + 0.5) % 8 < 6
        request.add(f"checkout@{pod}", "POST /pay", failed=failed, **where, **noise(request))

    answer = answer_to(tenant, play)
    assert first(answer)[1:] == ("checkout", {"service.version": "2.4.1"})
    assert headline(answer).endswith("checkout fails on service.version 2.4.1: 75% of its calls, against 0% on 2.4.0.")
    assert propose(tenant, answer, None).scope == {"service.version": "2.4.1"}


def test_one_sick_pod_has_no_scope(tenant):
    def play(request):
        pod = request.rng.randrange(3)
        request.add(f"cart@{pod}", "GET /", failed=request.is_late and pod == 1, zone="abc"[pod], service_version="1")

    assert first(answer_to(tenant, play)) == ("cart@1", "cart", {})


def test_failures_all_over_a_service_have_no_scope_and_are_counted_on_all_its_pods(tenant):
    def play(request):
        failed = request.is_late and int(request.minute * 40 + 0.5) % 4 == 0
        told = {"app_outcome": "declined" if failed else "ok", "app_code": 7 if failed else 0}
        told |= {"http.status_code": 500 if failed else 200} | ({"app_fallback": "yes"} if failed else {})
        request.add(f"cart@{request.rng.randrange(3)}", "GET /", failed=failed, **told, **noise(request))

    answer = answer_to(tenant, play)
    assert first(answer) == ("cart", "cart", {})
    assert summaries(answer)[0] == "failures began in GET /: 30 of 120 failed, where 0 would be usual"
    assert (answer.impact.requests, answer.impact.failed, answer.impact.routes[0].route) == (120, 30, "GET /")


def test_slowness_for_one_customer_is_found_though_only_the_gateway_knows_the_customer(tenant):
    def play(request):
        customer = request.rng.choice(CUSTOMERS)
        ms = 800 if request.is_late and customer == "hooli" else 10
        served = request.add("gateway", "GET /", ms=ms + 2, customer=customer, **noise(request))
        request.add("search", "GET /find", parent=served, ms=ms)

    assert first(answer_to(tenant, play)) == ("search", "search", {"customer": "hooli"})


def test_two_keys_are_named_where_both_are_needed_and_a_slice_that_always_failed_is_not(tenant):
    def play(request):
        client, plan = request.rng.choice(["ios", "web"]), request.rng.choice(["free", "paid"])
        client = "bot" if request.rng.random() < 0.3 else client
        failed = client == "bot" or (request.is_late and (client, plan) == ("ios", "paid"))
        for _ in range(4):
            request.add("cart", f"GET /{client == 'bot'}", failed=failed, client=client, plan=plan)

    assert first(answer_to(tenant, play))[2] == {"client": "ios", "plan": "paid"}


def test_a_zone_in_which_every_service_fails_is_itself_the_cause(tenant):
    def play(request):
        for service in ("cart", "search", "billing"):
            zone = request.rng.choice(["eu-1a", "eu-1b", "eu-1c"])
            failed = request.is_late and zone == "eu-1b" and request.rng.random() < 0.6
            request.add(f"{service}@{zone}", "GET /", failed=failed, zone=zone, language="go")

    answer = answer_to(tenant, play)
    assert first(answer) == ("eu-1b", None, {"zone": "eu-1b"})
    assert [cause.separate_fault for cause in answer.causes] == [True, False, False, False]
    assert headline(answer).startswith("The likeliest cause is zone eu-1b, which has been failing")


def test_two_services_that_fail_at_once_are_not_put_down_to_the_language_that_they_share(tenant):
    def play(request):
        for service, language in (("cart", "java"), ("search", "java"), ("billing", "go"), ("mail", "go")):
            request.add(service, "GET /", failed=request.is_late and language == "java", language=language)

    assert {(cause.service, str(cause.scope)) for cause in answer_to(tenant, play).causes} == {
        ("cart", "{}"),
        ("search", "{}"),
    }
