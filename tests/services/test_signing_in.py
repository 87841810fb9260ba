import httpx
import pytest
from playwright.sync_api import expect

from observability_assets.remediation import reviews
from tests.web import SCREENS, assert_usable, browser, failing_database, reported, served

pytestmark = pytest.mark.system

TOKENS = """
[tenants.shop.tokens]
wallboard = { token_env = "WALLBOARD", scopes = ["read"] }
on-call = { token_env = "ON_CALL", scopes = ["judge"] }
"""


@pytest.mark.parametrize("screen", SCREENS)
def test_a_reader_changes_token_to_judge_and_signs_out_for_good(tenant, monkeypatch, screen):
    monkeypatch.setenv("WALLBOARD", "wallboard-token")
    monkeypatch.setenv("ON_CALL", "on-call-token")
    tenant, incident = failing_database(tenant, TOKENS)
    reported(tenant, incident)
    with served(tenant.home) as client, browser(viewport=SCREENS[screen]) as tab:

        def sign_in(token):
            expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
            assert_usable(tab)
            tab.get_by_label("Your token").fill(token)
            tab.get_by_role("button", name="Sign in").click()

        tab.goto(f"{client.base_url}/t/shop")
        sign_in("wallboard-token")
        tab.get_by_role("link", name="Review", exact=True).click()
        tab.wait_for_url("**/t/shop/review")
        tab.goto(page := f"{client.base_url}/t/shop/incidents/{incident}")
        expect(tab.locator(".account span")).to_have_text(["Signed in as wallboard", "Read only"])
        expect(tab.get_by_role("button", name="Approve")).to_have_count(0)
        assert_usable(tab)

        tab.get_by_role("link", name="Use another token").click()
        sign_in("on-call-token")
        tab.wait_for_url(page)
        with tab.expect_navigation():
            tab.get_by_role("button", name="Approve").click()
        assert [each.by for each in reviews.history(tenant)] == ["on-call"]

        copied = {each["name"]: each["value"] for each in tab.context.cookies()}
        assert httpx.get(page, cookies=copied, trust_env=False, timeout=120).status_code == 200
        tab.get_by_role("button", name="Sign out").click()
        expect(tab.get_by_label("Your token")).to_be_visible()
        assert httpx.get(page, cookies=copied, trust_env=False, timeout=120).status_code == 401
