from datetime import UTC, datetime

import httpx
import pytest

from observability_assets.feedback.confirmed import DATASET as CONFIRMED
from resources.config.clock import MINUTE, floor
from tests.commands import json_lines
from tests.knowledge import WORDS_ONLY
from tests.model import with_settings
from tests.on_call import (
    PagerDuty,
    Slack,
    from_pagerduty,
    from_slack,
    pagerduty_settings,
    running,
    slack_settings,
    words,
)
from tests.servers import wait_for
from tests.services import stack
from tests.telemetry import land

pytestmark = pytest.mark.system


def test_a_page_gets_a_note_and_a_thread_which_follow_verdicts_from_slack_and_the_command_line(tenant, monkeypatch):
    with running(Slack(), monkeypatch) as slack, running(PagerDuty(), monkeypatch) as pagerduty:
        tenant = with_settings(tenant, WORDS_ONLY + slack_settings(slack.url) + pagerduty_settings(pagerduty.url))
        now = floor(datetime.now(UTC), MINUTE)
        highs = [("db", "cpu", 90.0), ("db", "latency_ms", 800.0), ("web", "latency_ms", 900.0)]
        metrics = [
            {"time": now - ago * MINUTE, "component": name, "metric": metric, "value": high if ago < 8 else 4.0}
            for name, metric, high in highs
            for ago in range(1, 45)
        ]
        land(tenant, metrics=metrics, catalogue=[{"name": "web", "kind": "service", "calls": "db"}])
        with stack.up() as up, httpx.Client(base_url=up.receivers.removesuffix("/t"), timeout=120) as client:
            paged = now - 4 * MINUTE
            assert from_pagerduty(client, pagerduty.event("triggered", paged, paged)).status_code == 202
            notes = pagerduty.notes["Q1"]
            # Several runs start one after another.
            wait_for(lambda: notes and slack.threads and "The likeliest cause is db" in notes[-1], seconds=900)
            ((incident,),) = json_lines("incidents", "--tenant", "shop")
            assert client.get(notes[-1].splitlines()[-1]).status_code == 200

            from_slack(client, slack.press(slack.threads[0], "approve"))
            wait_for(lambda: "says first" in notes[-1] and tenant.file(CONFIRMED))
            which = ("--tenant", "shop", "--incident", incident["id"])
            json_lines("card", "correct", *which, "--component", "DNS", "--reason", "network", "--by", "second")
            wait_for(lambda: "DNS" in notes[-1] and "DNS" in slack.replies(slack.threads[0])[-1])
    (thread,) = slack.threads
    assert "The cause was DNS (network), says second." in words(thread)
    assert len(set(notes)) == len(notes)
