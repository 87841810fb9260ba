"""The command, the tool and the page give the same answer."""

import json

import pytest

from observability_assets.interfaces.mcp.tools import TOOLS
from resources.config.clock import iso
from tests.commands import error_of, json_lines, run
from tests.telemetry import at, prepare_for_ranking, series
from tests.web import SCRIPT, browser, served

pytestmark = pytest.mark.system
ASKED = {"metric": "errors", "per": "requests", "start": iso(at(20)), "end": iso(at(25))}
COMMAND = ["explain", "--tenant", "shop", *(part for name, value in ASKED.items() for part in (f"--{name}", value))]
CUSTOMER = f"[red]{SCRIPT}"


@pytest.fixture
def shop(tenant):
    rows = []
    for customer, errors in (("a", 10), ("b", 10), (CUSTOMER, 400)):
        labels = {"type": "delta", "attributes": json.dumps({"customer": customer})}
        rows += series("cart", "errors", [10] * 20 + [errors] * 5, **labels)
        rows += series("cart", "requests", [1000] * 25, **labels)
    prepare_for_ranking(tenant, metrics=rows, catalogue=[{"name": "cart", "kind": "service"}])
    return tenant


def test_the_command_the_tool_and_the_api_agree(shop):
    (found,) = json_lines(*COMMAND, "--component", "cart")
    assert [each["where"] for each in found["slices"]] == [{"customer": CUSTOMER}]
    assert TOOLS["explain"](component="cart", **ASKED).answer(shop) == found
    with served(shop.home) as client:
        assert client.get("/api/t/shop/component", params={"name": "cart", **ASKED}).json()["explanation"] == found


def test_the_command_prints_labels_as_text_and_mistakes_on_one_line(shop):
    assert f"The change is in customer={CUSTOMER}." in run(*COMMAND, "--component", "cart").stdout
    assert error_of(*COMMAND, "--component", "crat").endswith("these do: cart")


def test_the_component_page_explains_the_latest_minutes_and_fits_a_phone(shop):
    # Without the content security policy, so that escaping alone is on trial.
    with served(shop.home) as client, browser(viewport={"width": 360, "height": 740}, bypass_csp=True) as tab:
        tab.goto(f"{client.base_url}/t/shop/component?name=cart")
        assert [each.get_attribute("value") for each in tab.locator("#metrics option").all()] == ["errors", "requests"]
        for metric, where, text in (('"><script>', "[role=alert]", "<script>"), ("errors", "#explain table", CUSTOMER)):
            tab.get_by_label("Metric").fill(metric)
            tab.get_by_role("button", name="Explain").click()
            assert text in tab.locator(where).inner_text()
            assert tab.locator("script").count() == 0
            assert tab.evaluate("document.documentElement.scrollWidth") == 360
