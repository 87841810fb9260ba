"""The incident's page, its list and the review, as somebody on call uses them."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from observability_assets.interfaces.web import incident_lists
from resources.config.clock import MINUTE, floor
from tests.alerts import fire
from tests.building import incidents, refresh
from tests.cards import incident_with
from tests.knowledge import indexed, page
from tests.telemetry import at, prepare_for_ranking, series
from tests.web import NAME, SCREENS, SCRIPT, assert_usable, browser, failing_database, reported, served

pytestmark = [pytest.mark.system, pytest.mark.parametrize("screen", SCREENS)]


def press(tab, name):
    with tab.expect_navigation():
        tab.get_by_role("button", name=name).last.click()
    assert_usable(tab)


def test_the_first_screen_says_what_to_do_and_a_correction_replaces_the_cause(tenant, screen):
    tenant, incident = failing_database(tenant)
    with served(tenant.home) as client, browser(viewport=SCREENS[screen]) as tab:
        tab.goto(f"{client.base_url}/t/shop/incidents/{incident}")
        expect(tab.locator("h1")).to_contain_text("not been investigated")
        assert_usable(tab)
        reported(tenant, incident)
        expect(tab.locator("h1")).to_contain_text(f"The likeliest cause is {NAME}")
        for label, text in (
            ("Scope", "not narrowed"),
            ("Error", "ERROR"),
            ("Owner", "<!channel>"),
            ("First step", "Restart"),
        ):
            expect(fact := tab.locator(f"header dt:text-is('{label}') + dd")).to_contain_text(text)
            expect(fact).to_be_in_viewport(ratio=1)
        assert_usable(tab)

        tab.get_by_text("Add notes, one on each line").click()
        tab.get_by_label("What worked").fill("Changed the resolver")
        tab.get_by_text("Correct the cause").click()
        tab.get_by_label("What was at fault").fill("Our DNS provider")
        tab.get_by_label("Why, in your own words").fill("Their status page agrees")
        tab.locator("#judge").get_by_label("Your name").fill("  ")
        press(tab, "Correct")
        expect(tab.get_by_role("alert")).to_contain_text("Give your name")
        tab.locator("#judge").get_by_label("Your name").fill("on-call")
        press(tab, "Correct")
        expect(tab.locator("h1")).to_have_text("The cause was Our DNS provider (application error), says on-call.")
        expect(tab.locator("header")).to_contain_text("Their status page agrees")
        expect(tab.locator("header")).not_to_contain_text("Restart")
        expect(tab.locator("#history")).to_contain_text("Changed the resolver")

        press(tab, "Acknowledge as on-call")
        expect(tab.locator("header")).to_contain_text("acknowledged by on-call")
        for path in ("/", "/t/shop/incidents"):
            tab.goto(f"{client.base_url}{path}")
            expect(tab.locator("table")).to_contain_text("Our DNS provider")
            assert_usable(tab)
        tab.goto(f"{client.base_url}/t/shop/review")
        expect(tab.locator("#confirmed")).to_contain_text("0 of 1")
        assert_usable(tab)

        tab.goto(f"{client.base_url}/t/shop/incidents/{incident}")
        press(tab, "Undo entry v1")
        expect(tab.locator("h1")).to_contain_text(f"The likeliest cause is {NAME}")
        expect(tab.locator("#history .undone")).to_contain_text("Changed the resolver")


def test_an_incident_is_assigned_noted_merged_split_closed_and_found_again(tenant, screen, monkeypatch):
    monkeypatch.setattr(incident_lists, "A_PAGE", 1)
    now = floor(datetime.now(UTC), MINUTE)
    fire(tenant, "DiskFull", "db", now - 20 * MINUTE)
    fire(tenant, "Bounces", "mail", now - 10 * MINUTE)
    with served(tenant.home) as client, browser(viewport=SCREENS[screen]) as tab:

        def do(title, button, label=None, text=""):
            if "?still" not in tab.url:
                tab.get_by_role("link", name="Stop refreshing").click()
            form = tab.locator("details", has_text=title)
            form.locator("summary").click()
            form.get_by_label("Your name").fill("on-call")
            if label:
                form.get_by_label(label).fill(text) if text else form.get_by_label(label).check()
            assert_usable(tab)
            press(tab, button)

        tab.goto(f"{client.base_url}/t/shop")
        tab.get_by_role("link", name="Older").click()
        expect(tab.locator("main")).to_contain_text("2 to 2 of 2")
        expect(tab.locator("table")).to_contain_text("No answer yet")
        tab.locator("table a").click()
        do("Assign it", "Assign", "To whom", "storage")
        do("Add a note", "Add the note", "Note", "The disk is at 99%")
        do("Merge another", "Merge")
        expect(tab.locator("header")).to_contain_text("DiskFull, Bounces")
        do("Split part", "Split", "Bounces on mail")
        expect(tab.locator("header")).not_to_contain_text("Bounces")
        do("Close it", "Close")
        expect(tab.locator("header .tag")).to_have_text("closed, still firing")
        expect(tab.locator("#history li")).to_have_count(5)

        tab.goto(f"{client.base_url}/t/shop/incidents")
        tab.get_by_role("searchbox").fill("STORAGE disk")
        press(tab, "Search")
        expect(tab.locator("table")).to_contain_text("DiskFull on db")
        tab.get_by_text("Filters").click()
        tab.get_by_label("Status").select_option("open")
        press(tab, "Apply")
        expect(tab.locator("main")).to_contain_text("None matches.")


def test_a_stale_card_is_explained_and_a_rejected_one_stays_readable(tenant, screen):
    tenant, incident = failing_database(tenant)
    reported(tenant, incident)
    with served(tenant.home) as client, browser(viewport=SCREENS[screen]) as tab:
        tab.goto(f"{client.base_url}/t/shop/incidents/{incident}")
        tab.get_by_text("Add notes, one on each line").click()
        tab.get_by_label("What was disproved").fill("A full disk")
        tab.locator("#judge").get_by_label("Your name").fill("on-call")
        indexed(tenant, {"errors.md": page("# Errors on web\n\n## Fix\n\n- Fail over", alert=f"Slow{SCRIPT}")})
        refresh(tenant, "incident_documents")
        reported(tenant, incident)
        press(tab, "Reject")
        expect(tab.get_by_role("alert")).to_contain_text(f"has changed since you read it: it now names {NAME}")
        expect(tab.get_by_label("What was disproved")).to_have_value("A full disk")

        press(tab, "Reject")
        expect(tab.get_by_role("status")).to_have_text("This card was rejected by on-call.")
        expect(tab.locator("#fix .steps")).to_have_text("Fail over")
        expect(tab.locator("header")).not_to_contain_text("Fail over")
        expect(tab.locator("#evidence")).to_contain_text("failed, where 0 would be usual")
        expect(tab.locator("#history")).to_contain_text("A full disk")


def test_an_empty_card_cannot_be_approved_and_the_saved_report_has_the_conclusion(tenant, screen, tmp_path):
    alert = {"time": at(33), "end_time": at(38), "name": "DiskFull", "component": "db"}
    prepare_for_ranking(tenant, metrics=series("db", "cpu", [4] * 40), alerts=[alert])
    (incident,) = incidents(tenant)
    reported(tenant, incident.id)
    with served(tenant.home) as client, browser(viewport=SCREENS[screen]) as tab:
        tab.goto(f"{client.base_url}/t/shop/incidents/{incident.id}")
        expect(tab.locator("h1")).to_have_text("DiskFull fired on db. No cause was found.")
        expect(tab.get_by_role("button", name="Approve")).to_have_count(0)
        assert_usable(tab)
        tab.get_by_label("What was at fault").fill("db")
        tab.get_by_label("Kind of fault").select_option("disk")
        tab.locator("#judge").get_by_label("Your name").fill("on-call")
        press(tab, "Correct")
        with tab.expect_download() as saving:
            tab.get_by_role("link", name="Save this report").click()
        saving.value.save_as(saved := tmp_path / "report.html")
        tab.goto(saved.as_uri())
        expect(tab.locator("h1")).to_have_text("The cause was db (disk), says on-call.")
        expect(tab.locator("header")).to_contain_text(incident.id)
        expect(tab.locator("header .tag")).to_have_text("resolved")
        assert_usable(tab)


def test_a_chart_has_its_sentences_numbers_and_evidence_links_out(tenant, screen):
    link = 'links = [{title = "Dashboard", on = "metrics", url = "https://grafana.example.org/d/a?service=${service}"}]'
    tenant, incident = incident_with(tenant, {"db.md": "# The database"}, link)
    reported(tenant, incident)
    with served(tenant.home) as client, browser(viewport=SCREENS[screen]) as tab:
        tab.goto(f"{client.base_url}/t/shop/incidents/{incident}")
        evidence = tab.locator("#evidence article", has_text="cpu 4 → 90")
        expect(evidence.locator("svg text").first).to_have_text("90")
        expect(evidence.locator("figcaption")).to_contain_text("cpu")
        expect(evidence.get_by_role("link", name="Dashboard")).to_have_attribute(
            "href", "https://grafana.example.org/d/a?service=db"
        )
        assert_usable(tab)
