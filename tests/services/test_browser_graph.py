import pytest
from playwright.sync_api import expect

from resources.config.clock import iso
from tests.graph_pages import DEPLOY, POD, noisy_deploy
from tests.telemetry import at
from tests.web import SCREENS, assert_usable, browser, served

pytestmark = pytest.mark.system


@pytest.fixture(params=SCREENS)
def tab(request, tenant):
    """On the incident's page. There is no content security policy, so that escaping alone is on trial."""
    tenant, incident = noisy_deploy(tenant)
    with (
        served(tenant.home) as client,
        browser(viewport=SCREENS[request.param], base_url=str(client.base_url), bypass_csp=True) as tab,
    ):
        tab.goto(f"/t/shop/incidents/{incident}")
        yield tab


def shows(tab, where, text):
    expect(tab.locator(where)).to_contain_text(text)
    assert tab.locator("script, img").count() == 0
    assert_usable(tab)


def test_a_components_deploy_outlasts_its_signals_and_leads_to_its_file(tab):
    tab.goto(f"/t/shop/component?name=cart&at={iso(at(29))}")
    shows(tab, "#incidents", "None had begun by then")
    tab.get_by_role("link", name="latest").click()
    tab.locator("#signals").get_by_text("40 earlier").click()
    shows(tab, "#signals", "The latest 50 of 55")
    tab.locator("header").get_by_role("link", name=POD).click()
    shows(tab, "#incidents", "CartSlow")
    expect(tab.locator("#changes")).to_contain_text(DEPLOY)
    tab.locator("#changes").get_by_role("link", name="source").click()
    shows(tab, "#loads", "deploys.csv")
    tab.locator("#triples").get_by_role("link", name="component/cart").click()
    shows(tab, "#loads", "catalogue.parquet")
    tab.goto("/t/shop/component?name=cart")
    tab.get_by_role("link", name="Query all that is on record").click()
    shows(tab, "#results", DEPLOY)


def test_a_citation_opens_its_own_readme_and_a_load_its_triples(tab):
    incident = tab.url
    tab.locator("#fix").get_by_role("link", name="shop/docs/README.md").click()
    shows(tab, "pre", "Roll cart back")
    tab.goto("/t/shop/knowledge?source_id=README.md")
    shows(tab, "main", "Choose one")
    tab.get_by_role("link", name="zoo/docs").click()
    shows(tab, "pre", "Refill the feeder")

    tab.goto(f"{incident}/provenance")
    (load := tab.locator("details", has_text="graph/changes")).locator("summary").click()
    shows(tab, "details[open]", "deploys.csv")
    load.get_by_role("link", name="All its triples").click()
    expect(tab.locator("th")).to_have_text(["s", "p", "o"])
    expect(tab.locator("tr", has_text=DEPLOY).locator("td")).to_contain_text(["/change/", "corr:summary", DEPLOY])
    assert_usable(tab)


def test_the_sparql_page_explains_mistakes_and_lists_terms(tab):
    def ask(query):
        tab.get_by_label("A read-only query").fill(query)
        tab.get_by_role("button", name="Run").click()

    tab.goto("/t/shop/sparql")
    assert tab.get_by_role("alert").count() == 0
    tab.locator("#terms summary", has_text="corr:").last.click()
    expect(tab.locator("#terms tr", has_text="corr:detectedAt")).to_be_visible()
    shows(tab, "#terms", "When it could first be known")
    ask("SELECT * {\n  ?s ?p ?o <img src=x> }")
    shows(tab, "[role=alert]", "line 2, column 12: the parser cannot read '<img src=x> }'")
    tab.get_by_label("As known at").fill("now")
    ask("SELECT * { ?change a code:Deploy }")
    shows(tab, "[role=status]", "did you mean code:Deployment?")
    ask("SELECT * { ?change a code:Deployment }")
    tab.locator("#results a").click()
    shows(tab, "header", DEPLOY)
