"""Asking about an incident on its page."""

import pytest
from playwright.sync_api import expect

from tests.model import rows_in
from tests.web import NAME, SCREENS, SCRIPT, assert_usable, browser, failing_database, reported, served

pytestmark = pytest.mark.system


def test_a_question_and_its_answer_or_refusal_are_in_view_on_any_screen(tenant, model):
    tenant, incident = failing_database(tenant)
    reported(tenant, incident)
    with served(tenant.home) as client, browser() as tab:
        for screen, size in SCREENS.items():
            tab.set_viewport_size(size)
            tab.goto(f"{client.base_url}/t/shop/incidents/{incident}")
            field = tab.get_by_label("Ask about this incident")
            tab.locator("#ask").get_by_label("Your name").fill("on-call")

            model.plays("It is DNS.")
            field.fill(f"why, on a {screen}?")
            with tab.expect_navigation():
                field.press("Enter")
            expect(tab.get_by_role("alert")).to_be_in_viewport()
            expect(field).to_have_value(f"why, on a {screen}?")
            assert_usable(tab)

            model.plays(lambda body: {"answer": "rows", "evidence": [r[0] for r in rows_in(body) if r[1] == NAME][:4]})
            field.fill(f"what is wrong with {NAME} on a {screen}? {SCRIPT}")
            with tab.expect_navigation():
                tab.get_by_role("button", name="Ask").click()
            expect(answered := tab.locator(".exchange").last).to_be_in_viewport()
            expect(answered).to_contain_text(f"{NAME} is owned by <!channel>")
            assert "hacked" not in tab.title()
            assert_usable(tab)
