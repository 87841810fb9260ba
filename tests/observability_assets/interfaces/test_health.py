from prometheus_client.parser import text_string_to_metric_families

from tests.commands import error_of, json_lines, run
from tests.model import blames, busy_database, with_settings
from tests.telemetry import at
from tests.web import served

INVESTIGATE = "investigate", "--tenant", "shop", "--start", at(30).isoformat(), "--end", at(34).isoformat()


def test_what_another_process_did_shows_in_the_metrics_the_trace_and_the_ledger(tenant, model):
    busy_database(tenant)
    model.plays("\x1b[2Jno JSON", blames("db", evidence=["e999"]))
    (answer,) = json_lines(*INVESTIGATE)
    with served(tenant.home) as client:
        families = text_string_to_metric_families(client.get("/metrics").text)
    values = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    expected = {
        ("ontoscope_model_calls_total", "ok", "answer"): 2,
        ("ontoscope_model_tokens_total", "input", "answer"): 200,
        ("ontoscope_model_call_seconds_bucket", "+Inf", "answer"): 2,
        ("ontoscope_schema_failures_total", "answer"): 1,
        ("ontoscope_rejections_total", "unseen_id"): 1,
        ("ontoscope_fallbacks_total", "invalid_replies"): 1,
        ("ontoscope_breaker_open", "scripted"): 0,
        ("ontoscope_queue_depth", "runs"): 0,
    }
    assert {name: values.get(name) for name in expected} == expected
    story = run("trace", answer["trace_id"]).stdout
    for part in ("span     chat scripted", "log    reply rejected", "audit  answered", "metric ontoscope_fallbacks"):
        assert part in story
    assert "\x1b" not in story
    assert [(row["calls"], row["input_tokens"]) for row in json_lines("spending")[0]] == [(2, 200)]


def test_health_says_what_is_failing_and_a_tenants_token_does_not_open_it(tenant, monkeypatch):
    with served(tenant.home) as client:
        health = client.get("/health")
        assert client.get("/metrics", headers={"Host": "example.org"}).status_code == 401
    checks = {"settings": "ok", "daemon": "failing", "state": "ok", "model": "ok"}
    assert (health.status_code, health.json()) == (503, {"status": "down", "checks": checks})
    monkeypatch.setenv("OURS", "ours")
    monkeypatch.setenv("THEIRS", "theirs")
    tenant = with_settings(tenant, 'self_telemetry.token_env = "OURS"\ntenants.shop.token_env = "THEIRS"')
    with served(tenant.home) as client:
        replies = [client.get("/metrics", headers={"Authorization": f"Bearer {each}"}) for each in ("theirs", "ours")]
    assert [reply.status_code for reply in replies] == [401, 200]


def test_the_doctor_tries_the_model_every_time(model):
    model.plays("ok", (401, "wrong key"))
    assert [(each["source"], each["status"]) for each in json_lines("doctor")[0]] == [("model scripted", "ok")]
    assert (failing := run("doctor")).returncode == 1
    assert "wrong key" in failing.stdout


def test_asking_for_specialists_without_a_model_says_how_to_get_one(tenant):
    busy_database(tenant)
    assert "set LLM_BASE_URL" in error_of(*INVESTIGATE, "--specialists")
