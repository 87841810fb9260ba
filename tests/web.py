"""The web app on loopback, a browser, and an incident whose every text is markup."""

import shutil
import socket
from contextlib import contextmanager

import httpx
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from observability_assets.interfaces.web import app
from observability_assets.reports.report import stored_report
from resources.orchestration.instance import open_instance
from tests import building
from tests.building import materialize
from tests.cards import card_of
from tests.knowledge import WORDS_ONLY, indexed, page
from tests.model import with_settings
from tests.telemetry import at, call, line, prepare_for_ranking

SCRIPT = "<script>document.title='hacked'</script>"
NAME = 'db"><img src=x>'
PHONE = {"width": 360, "height": 740}
SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": PHONE}
expect.set_options(timeout=30_000)


@contextmanager
def served(home):
    with socket.create_server(("127.0.0.1", 0)) as listener, open_instance(home) as instance:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with app.serving(home, listener, instance), httpx.Client(base_url=url, timeout=120) as client:
            yield client


@contextmanager
def browser(**options):
    assert shutil.which("chromium"), "chromium is not installed; .ci/run shows where it comes from"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=shutil.which("chromium")) as it:
        tab = it.new_page(**options)
        tab.set_default_timeout(120_000)
        yield tab


def assert_usable(tab):
    """The page fits its screen, and axe-core finds nothing serious by WCAG 2.2 AA, which covers touch targets."""
    assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]
    options = {"resultTypes": ["violations"], "rules": {"target-size": {"enabled": True}}}
    found = Axe().run(tab, options=options).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert not serious, [
        (each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]
    ]


def failing_database(tenant, settings=""):
    """Web calls NAME ten times a minute, in 10 ms. From minute 31 every call fails, and is logged. Returns the id."""
    tenant = with_settings(tenant, f"{WORDS_ONLY}{settings}")
    times = [n / 10 for n in range(380)]
    spans = [each for minute in times for each in call(minute, "web", NAME, status="error" if minute >= 31 else "ok")]
    logs = [line(minute, NAME, f"ERROR {SCRIPT} [x](http://y) | @all" if minute >= 31 else "fine") for minute in times]
    alert = {"time": at(33), "end_time": at(38), "name": f"Slow{SCRIPT}", "component": "web", "labels": "{}"}
    prepare_for_ranking(
        tenant,
        spans=spans,
        logs=logs,
        alerts=[alert],
        chat=[{"time": at(33), "message": f"web is down {SCRIPT}"}],
        catalogue=[{"name": NAME, "kind": "service", "team": "<!channel>"}],
    )
    runbook = page(f"# Errors on web {SCRIPT}\n\n## Fix\n\n- Restart {SCRIPT}", alert=f"Slow{SCRIPT}")
    indexed(tenant, {"errors.md": runbook})
    (incident,) = building.incidents(tenant)
    return tenant, incident.id


def reported(tenant, incident):
    card_of(tenant, incident)
    materialize(tenant, "report", incident)
    return stored_report(tenant, incident)
