import time
from datetime import timedelta

import pytest

from observability_assets.definitions import defs
from observability_assets.reports import notifying
from observability_assets.reports.report import DATASET
from resources.config.errors import InputError
from resources.config.settings import Notify
from resources.on_call import sending
from resources.orchestration import partitions
from resources.orchestration.instance import open_instance
from tests.building import materialize
from tests.servers import stand_in
from tests.web import NAME, failing_database, reported

SETTINGS = '[web]\nurl = "https://ontoscope.example.org"\n[tenants.shop.notify]\nurl_env = "HOOK"\n'


def notify(tenant, incident):
    return materialize(tenant, notifying.DATASET, incident).metadata["outcome"]


@pytest.fixture
def hook(monkeypatch):
    """The bodies that it has taken. It first answers with the statuses in `hook.statuses`."""

    class Hook(list):
        statuses, times = [], []

    def answer(path, query, headers):
        taken.times.append(time.monotonic())
        status = taken.statuses.pop(0) if taken.statuses else 200
        taken.extend([headers.body] * (status == 200))
        return status, {"Retry-After": taken.pause} if status == 429 else {}, b"ok"

    taken = Hook()
    monkeypatch.setattr(sending, "PAUSES_SECONDS", (0, 0))
    monkeypatch.setattr(notifying, "HISTORY", timedelta(days=3))
    with stand_in(answer) as url:
        monkeypatch.setenv("HOOK", f"{url}/a-secret-path")
        yield taken


def test_the_job_notifies_once_and_again_only_when_the_answer_changes(tenant, hook):
    tenant, incident = failing_database(tenant, SETTINGS + 'format = "plain"')
    with open_instance(tenant.home) as instance:
        instance.add_dynamic_partitions(partitions.incidents.name, [key := partitions.incident_key("shop", incident)])
        job = defs.resolve_job_def(partitions.INVESTIGATION_JOB)
        results = [job.execute_in_process(instance=instance, partition_key=key) for _ in range(2)]
    page = f"https://ontoscope.example.org/t/shop/incidents/{incident}"
    assert [(each["number"], each["component"], each["url"]) for each in hook] == [(1, NAME, page)]
    metadata = results[0].asset_materializations_for_node("report")[0].metadata
    assert ("The likeliest cause is db" in metadata["summary"].value, metadata["page"].value) == (True, page)

    report = reported(tenant, incident)
    for change in ({"probability": 0.5}, {"component": "web"}):
        changed = report.model_copy(update={"card": report.card.model_copy(update=change)})
        tenant.incident(incident).publish_text(DATASET, changed.model_dump_json(), ".json", 1)
        notify(tenant, incident)
    assert [(each["number"], each["component"]) for each in hook] == [(1, NAME), (2, "web")]


def test_text_cannot_mention_or_link_in_chat(tenant, hook):
    tenant, incident = failing_database(tenant, SETTINGS)
    report = reported(tenant, incident)
    card = report.card.model_copy(update={"evidence": [next(e for e in report.card.evidence if "@all" in e)]})
    tenant.incident(incident).publish_text(
        DATASET, report.model_copy(update={"card": card}).model_dump_json(), ".json", 1
    )
    notify(tenant, incident)
    text, _ = hook[0]["text"].rsplit("\n", 1)
    assert "Owner: &lt;!channel&gt;" in text
    assert "[x](http://y) | @all" in text.replace("\u200b", "")
    assert [each for each in ("<", "](", "@all", "://") if each in text] == []


def test_a_failed_delivery_keeps_its_url_secret_and_is_sent_the_next_time(tenant, hook):
    tenant, incident = failing_database(tenant, SETTINGS)
    reported(tenant, incident)
    hook.statuses += [503] * 4
    with pytest.raises(InputError, match=r"^the webhook in HOOK answered HTTP 503$"):
        notify(tenant, incident)
    assert (notify(tenant, incident), len(hook)) == ("sent", 1)


def test_a_webhook_gets_the_pause_that_it_asks_for_and_no_early_try(hook):
    hook.statuses, hook.pause = [429, 429], "3600"
    with pytest.raises(InputError, match="HTTP 429, and asks for a pause of 3600 s"):
        notifying._post(Notify(url_env="HOOK"), {}, "key")
    hook.pause = "0.4"
    notifying._post(Notify(url_env="HOOK"), {}, "key")
    assert (len(hook), len(hook.times)) == (1, 3)
    assert hook.times[2] - hook.times[1] >= 0.4


def test_history_pages_nobody(tenant, hook, monkeypatch):
    monkeypatch.setattr(notifying, "HISTORY", timedelta(hours=3))
    tenant, incident = failing_database(tenant, SETTINGS)
    reported(tenant, incident)
    assert (notify(tenant, incident), hook) == ("not sent: the incident is history", [])
