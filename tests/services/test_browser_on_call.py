"""The incident's page, its list and the review, as somebody on call uses them."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from observability_assets.interfaces.web import incident_lists
from resources.config.clock import MINUTE, floor
from tests.alerts import fire
from tests.web import NAME, SCREENS, assert_usable, browser, failing_database, reported, served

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
        expect(tab.locator("table")).to_contain_text("Being investigated")
        tab.locator("table a").click()
        do("Assign it", "Assign", "To whom", "storage")
        do("Add a note", "Add the note", "Note", "The disk is at 99%")
        do("Merge another", "Merge")
        expect(tab.locator("header")).to_contain_text("DiskFull, Bounces")
        do("Split part", "Split", "Bounces on mail")
        expect(tab.locator("header")).not_to_contain_text("Bounces")
        do("Close it", "Close")
        expect(tab.locator("header .tag")).to_have_text("resolved")
        expect(tab.locator("#history li")).to_have_count(5)

        tab.goto(f"{client.base_url}/t/shop/incidents")
        tab.get_by_role("searchbox").fill("STORAGE disk")
        press(tab, "Search")
        expect(tab.locator("table")).to_contain_text("DiskFull on db")
        tab.get_by_text("Filters").click()
        tab.get_by_label("Status").select_option("open")
        press(tab, "Apply")
        expect(tab.locator("main")).to_contain_text("None matches.")
