import html
import re
from pathlib import Path

from observability_assets.graph import own_turtle
from observability_assets.interfaces.web import graph_pages
from observability_assets.knowledge import documents
from observability_assets.remediation.card import stored_card
from resources.config.clock import iso
from tests import building
from tests.cards import judge
from tests.commands import error_of, run
from tests.graph_pages import DEPLOY, POD, noisy_deploy
from tests.knowledge import search
from tests.telemetry import at, prepare_for_ranking, series
from tests.web import served

CART = [{"name": "cart", "kind": "service"}]


def texts(component, kind):
    return [each["text"] for each in component["recent"] if each["kind"] == kind]


def test_a_component_keeps_its_deploy_and_shows_nothing_later_than_asked(tenant):
    tenant, incident = noisy_deploy(tenant)
    judge(tenant, stored_card(tenant, incident), "corrected", component="cart", reason="cpu")
    with served(tenant.home) as client:

        def page(name, time=""):
            return client.get("/api/t/shop/component", params={"name": name, "at": time}).json()

        for found in (page("cart"), page(POD, "now")):
            component = found["component"]
            assert (texts(component, "change"), len(texts(component, "signal"))) == ([DEPLOY], 50)
            assert component["totals"]["signal"] == 55
            assert [each["id"] for each in found["incidents"]] == [incident]
        assert page("cart")["incidents"][0]["conclusion"]["by"] == "on-call"
        assert (page("cart", iso(at(29)))["incidents"], page("cart", iso(at(29)))["component"]["recent"]) == ([], [])
        (during,), (after,) = (page("cart", iso(at(minute)))["incidents"] for minute in (34, 50))
    assert (during["status"], during["end"], during["alert_names"]) == ("open", None, ["CartSlow"])
    assert (during["likeliest_cause"], during["cause_summary"]) == (None, "Not known by then")
    assert (after["status"], after["likeliest_cause"], after["conclusion"]) == ("resolved", "cart", None)


def test_no_change_is_cut_and_a_cut_list_of_incidents_says_so(tenant, monkeypatch):
    changes = [{"time": at(minute), "component": "cart", "summary": f"Deploy {minute}"} for minute in range(-60, 0)]
    late = [25 * 60, 27 * 60]
    alerts = [{"time": at(minute), "end_time": at(minute + 2), "name": "Slow", "component": "cart"} for minute in late]
    prepare_for_ranking(tenant, changes=changes, alerts=alerts, catalogue=CART)
    building.incidents(tenant)
    monkeypatch.setattr(graph_pages, "INCIDENTS_SHOWN", 1)
    with served(tenant.home) as client:
        assert len(texts(client.get("/api/t/shop/component?name=cart").json()["component"], "change")) == 60
        rest = re.search(r'The latest 1 of 2\. <a href="(.*?)"', client.get("/t/shop/component?name=cart").text)[1]
        assert len(client.get(f"/api{rest}").json()["incidents"]) == 2


def test_a_citation_opens_its_own_folders_document(tenant):
    tenant, incident = noisy_deploy(tenant)
    (hit,) = search(tenant, "Roll cart back").hits
    assert (hit.source_id, hit.citation.partition(":")[0]) == ("README.md", "shop/docs/README.md")
    with served(tenant.home) as client:
        links = set(re.findall(r'href="([^"]*/knowledge[^"]*)"', client.get(f"/t/shop/incidents/{incident}").text))
        (link,) = map(html.unescape, links)
        assert "Roll cart back" in client.get(link).text
        old = "/api/t/shop/knowledge?source_id=README.md"
        folders = [Path(each["origin"]) for each in client.get(old).json()["choices"]]
        assert [each.parent.name for each in folders] == ["bank", "shop", "zoo"]
        for folder in folders[1:]:
            documents.remove(tenant, folder)
        assert ("no longer has it" in client.get(link).text, "Replay" in client.get(link).text) == (True, False)
        assert "Replay the ledger" in client.get(old.removeprefix("/api")).text


def test_evidence_and_the_timeline_lead_to_their_files(tenant):
    tenant, incident = noisy_deploy(tenant)
    here = f"/api/t/shop/incidents/{incident}"
    with served(tenant.home) as client:
        files = {}
        for moment in client.get(here).json()["report"]["timeline"]:
            found = client.get(f"{here}/provenance", params={"evidence": moment["key"]}).json()
            paths = found["fact"]["loads"][0]["sources"] if found["fact"] else [each["path"] for each in found["files"]]
            files[moment["kind"]] = [Path(each).name for each in paths]
        assert files == {"change": ["deploys.csv"], "alert": ["alerts.parquet"], "signal": ["metrics.parquet"]}
        wrong = (
            f"{here}/provenance?evidence=x",
            *(f"/api/t/shop/provenance?fact={each}" for each in ("", "urn:x", "a> b")),
        )
        assert [client.get(each).status_code for each in wrong] == [404, 404, 404, 400]


def test_the_query_command_gives_reasons_and_warnings_and_knows_a_tenants_own_terms(tenant, tmp_path):
    prepare_for_ranking(tenant, metrics=series("cart", "cpu", [1]), catalogue=CART)
    (path := tmp_path / "mine.ttl").write_text("ops:Queue rdfs:subClassOf ops:Service .")
    assert own_turtle.add(path, tenant) == []
    building.refresh(tenant, "extensions_graph")
    ask = "query", "--tenant", "shop", "--as-of", "now", "--start", iso(at(0)), "--end", "now"
    assert "the prefix opz: is not declared; did you mean ops:Pod" in error_of(*ask, "ASK { [] a opz:Pod }")
    done = run(*ask, "ASK { [] a ops:Queue ; ops:summary [] }")
    assert (done.returncode, done.stdout) == (0, "no\n")
    assert done.stderr == "ops:summary is not in the ontology; did you mean corr:summary?\n"
    table = run(*ask, "SELECT * { ?s ?p ?o FILTER (?o = 'cart') }").stdout.split()
    assert (table[:3], table[-3:]) == (["s", "p", "o"], ["urn:ontoscope:id/shop/component/cart", "ops:name", "cart"])
