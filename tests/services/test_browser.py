import re

import pytest
from playwright.sync_api import expect

from observability_assets.remediation import reviews
from observability_assets.reports.rendering import as_html
from tests.services import stack
from tests.web import NAME, PHONE, SCRIPT, browser, failing_database, reported, served

pytestmark = pytest.mark.system


def test_the_demo_ends_on_its_incident_whose_evidence_can_be_followed_and_card_approved(lake):
    with stack.up("demo") as demo, browser() as tab:
        tab.goto(page := re.search(r"page: (\S+)", demo.said)[1])
        expect(tab.locator("h1")).to_contain_text("The likeliest cause is cart")
        tab.locator("#timeline li", has_text="failures began").get_by_role("link", name="evidence").click()
        expect(tab.locator(":target svg circle").first).to_be_in_viewport()
        tab.locator(":target").get_by_text("Example trace").click()
        expect(tab.locator(":target .picked")).to_contain_text("cart GetCart")
        run = tab.get_by_role("link", name="Dagster run").get_attribute("href").removeprefix(f"{demo.ui}/runs/")
        assert demo.graphql("query ($id: ID!) { runOrError(runId: $id) { __typename } }", id=run)["__typename"] == "Run"
        tab.locator("#graph .cause").click()
        expect(tab.locator("main")).to_contain_text("Deploy cart")

        tab.goto(page)
        tab.locator("#judge").get_by_text("Add notes,").click()
        tab.locator("#judge").get_by_label("What worked").fill("Rolled cart back\n\nWatched it")
        tab.locator("#judge").get_by_label("Your name").fill("on-call")
        tab.keyboard.press("Enter")
        assert reviews.history(lake.tenant("demo")) == []
        tab.get_by_role("button", name="Approve").click()
        expect(tab.get_by_role("status")).to_have_text("This card was approved by on-call.")
    (verdict,) = reviews.history(lake.tenant("demo"))
    assert (verdict.lesson.component, verdict.worked) == ("cart", ["Rolled cart back", "Watched it"])


def test_markup_shows_as_text_on_every_page_which_fits_a_phone(tenant, monkeypatch):
    monkeypatch.setenv("SHOP", "shop-token")
    tenant, incident = failing_database(tenant, '[tenants.shop]\ntoken_env = "SHOP"')
    reported(tenant, incident)
    # Without the content security policy, so that escaping alone is on trial.
    with served(tenant.home) as client, browser(viewport=PHONE, bypass_csp=True) as tab:

        def shows(where, text):
            expect(tab.locator(where)).to_contain_text(text)
            assert tab.locator("script, img").count() == 0
            assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

        tab.goto(page := f"{client.base_url}/t/shop/incidents/{incident}")
        tab.get_by_label("token").fill("shop-token")
        tab.keyboard.press("Enter")
        for where in ("header", "#evidence pre >> nth=0", "#timeline", "#fix"):
            shows(where, SCRIPT)
        shows("#graph .cause", NAME)
        for link, text in (
            ("#graph .cause", NAME),
            ("#fix a", SCRIPT),
            ("text=Provenance", "alerts"),
            ("#timeline li:has(.chat) >> text=source", "chat"),
            (".brand", SCRIPT),
        ):
            tab.goto(page)
            tab.locator(link).click()
            shows("main", text)
        tab.goto(f"{client.base_url}/t/shop/sparql")
        tab.get_by_role("button", name="Run").click()
        shows("table >> nth=0", SCRIPT)

        tab.goto(page)
        tab.get_by_text("Correct the cause").click()
        tab.get_by_label("What was at fault").fill("web")
        tab.locator("#judge").get_by_label("Your name").fill(SCRIPT)
        tab.get_by_role("button", name="Correct").click()
        shows("header", f"The cause was web (application error), says {SCRIPT}")


def test_a_saved_report_fetches_nothing_and_follows_the_colour_scheme(tenant, tmp_path):
    (path := tmp_path / "report.html").write_text(as_html(reported(*failing_database(tenant))), encoding="utf-8")
    with browser() as tab:
        fetched, colours = [], set()
        tab.on("request", lambda request: fetched.append(request.url))
        tab.goto(path.as_uri())
        for scheme in ("light", "dark"):
            tab.emulate_media(color_scheme=scheme)
            colours.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert tab.locator("a[href]:not([href^='#']), form").count() == 0
    assert (fetched, len(colours)) == ([path.as_uri()], 2)
