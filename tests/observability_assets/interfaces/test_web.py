import pytest

from observability_assets.interfaces import sparql
from observability_assets.interfaces.web.routing import VIEWS
from observability_assets.knowledge import index
from observability_assets.remediation import reviews
from resources.config.clock import iso
from resources.config.errors import InputError
from tests.model import busy_database, with_settings
from tests.servers import wait_for
from tests.telemetry import at, investigated
from tests.web import NAME, failing_database, reported, served

TOKENS = '[tenants.shop]\ntoken_env = "SHOP"\n[tenants.bank]\ntoken_env = "BANK"\n'
FAR = {"Host": "ontoscope.example.org"}
OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


@pytest.fixture
def tokens(monkeypatch):
    monkeypatch.setenv("SHOP", "shop-token")
    monkeypatch.setenv("BANK", "bank-token")


def every_route(client, headers, tenant="shop"):
    return {
        client.request(method, f"{root}/t/{tenant}/{path.format(id='x')}", headers=headers, json={}).status_code
        for root in ("", "/api")
        for method, path in VIEWS
    }


def test_the_api_serves_what_the_pages_show(tenant):
    tenant, incident = failing_database(tenant)
    here = f"/api/t/shop/incidents/{incident}"
    with served(tenant.home) as client:
        assert (client.get(here).json()["report"], client.get(f"{here}/postmortem.md").status_code) == (None, 404)
        investigated(tenant, incident)
        assert client.get(here).json()["report"]["run"] is None
        assert client.post(f"{here}/investigate", json={}).json()["report"]["run"]
        assert client.get(here).json()["report"]["card"]["component"] == NAME
        listed = [client.get("/api/t/shop/incidents", params={"status": each}).json() for each in ("open", "resolved")]
        assert [[row["likeliest_cause"] for row in each["incidents"]] for each in listed] == [[], [NAME]]
        assert client.get("/api/tenants").json()["tenants"][0]["resolved"] == 1
        profile = client.get("/api/t/shop/component", params={"name": NAME}).json()["component"]
        assert profile["relations"] == {"owner": ["<!channel>"], "called by": ["web"]}
        assert {"alerts", "chat", "topology"} <= {
            e["enricher"] for e in client.get(f"{here}/provenance").json()["loads"]
        }
        assert client.get(f"{here}/postmortem.md").text.startswith(f"# Postmortem draft: {incident}\n")
        wrong = "incidents/none", "component?name=none", "component", "knowledge", "incidents?page=0", "component?at=x"
        assert [client.get(f"/api/t/shop/{each}").status_code for each in wrong] == [404, 404, 404, 404, 400, 400]


@pytest.mark.system
def test_a_verdict_needs_the_card_that_was_read_and_reaches_the_memory(tenant):
    tenant, incident = failing_database(tenant)
    card, here = reported(tenant, incident).card.id, f"/api/t/shop/incidents/{incident}/verdict"
    given = {"action": "corrected", "card": card, "by": "on-call", "component": "web", "worked": ["A restart"]}
    with served(tenant.home) as client:
        for wrong in ({"component": " "}, {"component": None}, {"action": "run"}, {"by": ""}, {"by": " "}):
            assert client.post(here, json=given | wrong).status_code == 400
        assert client.post(here, json={"action": "approved", "card": "older", "by": "on-call"}).json() == {
            "error": f"the card has changed since you read it: it now names {NAME}, and has steps from errors.md:8-8; "
            "read it again"
        }
        assert (client.post(here, json=[]).status_code, reviews.history(tenant)) == (400, [])
        assert client.post(here, json=given).json()["worked"] == ["A restart"]
        wait_for(lambda: index.documents_named(tenant, f"incident:{incident}"))
        assert (
            "**The cause was web (application error), says on-call.**"
            in client.get(f"/t/shop/incidents/{incident}/postmortem.md").text
        )


@pytest.mark.parametrize(
    "headers",
    [{}, {"Origin": "http://other.example.org"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}],
    ids=["unsaid", "another site", "a sandbox", "another port"],
)
def test_another_site_cannot_give_a_verdict_on_loopback(tenant, headers):
    tenant, incident = failing_database(tenant)
    form = {"action": "approved", "card": reported(tenant, incident).card.id, "by": "on-call"}
    here = f"/t/shop/incidents/{incident}/verdict"
    with served(tenant.home) as client:
        assert client.post(here, data=form, headers=headers).status_code == 403
        assert client.post(f"/api{here}", data=form, headers=headers).status_code == (403 if headers else 415)
        assert client.get(here, params=form).status_code == 405
    assert reviews.history(tenant) == []


def test_off_loopback_nothing_opens_without_a_token(tenant):
    busy_database(tenant)
    with served(tenant.home) as client:
        for far in (FAR, {"X-Forwarded-For": "192.0.2.1"}):
            assert every_route(client, far | OWN_PAGE) | every_route(client, far | OWN_PAGE, "none") == {401}
            assert [client.get(path, headers=far).status_code for path in ("/", "/api/tenants")] == [401, 401]
        assert client.get("/").status_code == 200


def test_a_token_opens_only_its_own_tenant(tenant, tokens):
    busy_database(tenant := with_settings(tenant, TOKENS))
    bank = {"Authorization": "Bearer bank-token"}
    with served(tenant.home) as client:
        assert every_route(client, bank | OWN_PAGE) == {401}
        assert [each["name"] for each in client.get("/api/tenants", headers=bank | FAR).json()["tenants"]] == ["bank"]
        assert client.post("/sign-in", data={"token": "wrong"}, headers=OWN_PAGE).status_code == 401
        signed = client.post("/sign-in", data={"token": "bank-token", "next": "//example.org"}, headers=OWN_PAGE)
        assert (signed.headers["Location"], "bank-token" in signed.headers["Set-Cookie"]) == (
            "/t/bank/incidents",
            False,
        )
        assert client.get("/t/bank/incidents").status_code == 200
        client.cookies.set("ontoscope-shop", signed.cookies["ontoscope-bank"])
        assert every_route(client, OWN_PAGE) == {401}
        client.post("/sign-out", headers=OWN_PAGE)
        assert client.get("/t/bank/incidents").status_code == 401


def test_sparql_is_read_only_as_of_a_time_and_bounded(tenant, monkeypatch):
    busy_database(tenant, chat=[{"time": at(33), "message": "hello"}])
    with served(tenant.home) as client:

        def ask(query, **more):
            return client.get("/api/t/shop/sparql", params={"query": query, **more}).json()

        assert [ask("ASK { [] slack:text [] }", as_of=iso(at(n)))["boolean"] for n in (32, 34)] == [False, True]
        assert "must be a SPARQL SELECT" in ask("DROP ALL")["error"]
        many = ask("CONSTRUCT { [] ?p ?o } { ?s ?p ?o . ?a ?b ?c }")
        assert (len(many["results"]["bindings"]), many["truncated"]) == (1000, True)
    monkeypatch.setattr(sparql, "SECONDS", 2)
    with pytest.raises(InputError, match="stopped after 2 seconds"):
        sparql.results(
            "shop", sparql.Asked(query="SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }")
        )
