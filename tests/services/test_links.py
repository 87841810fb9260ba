"""The manual's link templates, followed in a browser to a real Jaeger."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from resources.config.clock import microseconds
from tests import building
from tests.servers import wait_for
from tests.services import stack
from tests.telemetry import at, configured, prepare_for_ranking, span
from tests.web import SCREENS, assert_usable, browser, reported, served

pytestmark = pytest.mark.system
MANUAL = Path(__file__).parents[2] / "docs/how-to/link-to-your-tools.md"
OPERATION = "POST /pay?a&b"


@pytest.mark.skipif(not shutil.which("jaeger-all-in-one"), reason="Jaeger is not installed; conda-forge has it")
def test_evidence_leads_to_its_traces_in_jaeger(tenant, tmp_path):
    """Bank gets two requests a minute, which fail from minute 31."""
    times = {f"a{n:031x}": n / 2 + 0.1 for n in range(72)}
    rows = [
        span(time, "bank", "b" * 16, 4, None, trace, OPERATION, status="error" if time > 31 else "ok")
        for trace, time in times.items()
    ]
    alert = {"time": at(33), "end_time": at(36), "name": "Declined", "component": "bank"}
    prepare_for_ranking(tenant, spans=rows, alerts=[alert])
    (incident,) = building.incidents(tenant)
    answer = reported(tenant, incident.id).answer
    assert (answer.start, answer.end) == (at(28), at(36))
    zipkin = {"id": "b" * 16, "name": OPERATION, "duration": 4000, "localEndpoint": {"serviceName": "bank"}}
    sent = [{**zipkin, "traceId": trace, "timestamp": microseconds(at(time))} for trace, time in times.items()]
    with stack.jaeger(tmp_path) as (jaeger, collector), served(tenant.home) as client, browser() as tab:
        wait_for(lambda: stack.http.post(collector, json=sent).is_success)
        wait_for(lambda: len(stack.http.get(f"{jaeger}/api/traces?service=bank&limit=99&start=1").json()["data"]) == 72)
        templates = "".join(re.findall(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL))
        configured(tenant, templates.replace("https://jaeger.example.org", jaeger))
        tab.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        for screen in SCREENS.values():
            tab.set_viewport_size(screen)
            tab.goto(page := f"{client.base_url}/t/shop/incidents/{incident.id}")
            tab.get_by_text("Example trace").click()
            assert_usable(tab)
            tab.get_by_role("link", name="Open in Jaeger").click()
            expect(tab.locator("h1")).to_contain_text(re.compile(r"bank: POST.*a000000"))
            tab.goto(page)
            tab.get_by_role("link", name="Search Jaeger").click()
            expect(tab.get_by_role("heading", name="16 Traces")).to_be_attached()
