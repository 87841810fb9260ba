import itertools

import pytest

from observability_assets.incidents import register
from observability_assets.incidents.firings import firings
from observability_assets.lake import pagerduty_incidents
from observability_assets.operations import doctor
from observability_assets.registry import GRAPH
from observability_assets.remediation.card import stored_card
from observability_assets.reports.on_call import notes
from resources.config.errors import InputError
from resources.lake.tenant import Tenant
from tests import building
from tests.cards import judge
from tests.knowledge import WORDS_ONLY
from tests.model import busy_database, with_settings
from tests.on_call import MAX_NOTES, SECRETS, PagerDuty, from_pagerduty, pagerduty_settings, revise, running
from tests.servers import wait_for
from tests.telemetry import at
from tests.web import reported, served

WEB = '[web]\nurl = "https://ontoscope.example.org"\n'
SERVICES = 'services = { "Web shop" = "web", "Everything" = "" }\n'


@pytest.fixture
def pagerduty(monkeypatch):
    with running(PagerDuty(), monkeypatch) as service:
        yield service


@pytest.fixture
def shop(tenant, pagerduty):
    return with_settings(tenant, f"{WORDS_ONLY}{WEB}[tenants.other]\n{pagerduty_settings(pagerduty.url)}{SERVICES}")


@pytest.fixture
def client(shop):
    with served(shop.home) as opened:
        yield opened


def fired(tenant):
    building.refresh(tenant, "alerts")
    return [(each.name, each.owner, each.start, each.end) for each in firings(tenant, tenant.hours())]


def paged(shop, client, pagerduty, *pages):
    """Each is a service, and gets the id Q1, Q2 and so on. Returns the incidents' ids."""
    busy_database(shop)
    for number, service in enumerate(pages, 1):
        from_pagerduty(client, pagerduty.event("triggered", at(33), at(33), f"Q{number}", service=service))
    building.refresh(shop, "alerts")
    ids = [each.id for each in building.incidents(shop)]
    for each in ids:
        reported(shop, each)
    return ids


def update(tenant):
    building.materialize(tenant, notes.DATASET)
    assert notes.due(tenant) == []


def test_a_page_opens_an_incident_and_its_resolution_ends_it_although_it_was_edited(shop, client, pagerduty):
    title = "Zahlung läuft nicht, password=hunter22"
    reply = from_pagerduty(client, pagerduty.event("triggered", at(5), at(5), title=title, service="Web shop"))
    (incident,) = wait_for(lambda: register.stored(shop))
    assert (reply.status_code, incident.status, incident.components) == (202, "open", ["web"])
    assert incident.alert_names == ["Zahlung läuft nicht, password=[secret]"]
    from_pagerduty(client, pagerduty.event("resolved", at(9), at(5), title="Renamed", service="Moved"))
    assert fired(shop) == [(incident.alert_names[0], "web", at(5), at(9))]


def test_no_order_of_events_and_no_repeat_changes_when_it_was_open(shop, client, pagerduty):
    story = [("triggered", 5), ("resolved", 9), ("reopened", 30), ("resolved", 40)]
    orders = [*itertools.permutations(story[:3]), *list(itertools.permutations(story))[::5]]
    for number, order in enumerate(orders):
        events = [pagerduty.event(kind, at(minute), at(5), f"Q{number}", str(number)) for kind, minute in order]
        for event in (*events, events[0]):
            assert from_pagerduty(client, event).status_code == 202
    assert set(fired(shop)) == {
        (str(number), "web", *times)
        for number, order in enumerate(orders)
        for times in ((at(5), at(9)), (at(30), at(40) if len(order) == 4 else None))
    }


def test_any_one_of_several_signatures_admits_it_and_nothing_else_does(shop, client, pagerduty, monkeypatch):
    event, own = pagerduty.event("triggered", at(5), at(5)), SECRETS["PD_SIGNING"]
    refused = [from_pagerduty(client, event, secrets) for secrets in ((), ("old", "older"), ("",))]
    refused += [from_pagerduty(client, event, tenant=name) for name in ("other", "nobody")]
    assert ({(each.status_code, each.text) for each in refused}, fired(shop)) == ({(401, refused[0].text)}, [])
    assert from_pagerduty(client, event, ("old", own)).status_code == 202
    monkeypatch.setenv("PD_SIGNING", f"{own}, second,")
    assert [from_pagerduty(client, event, [each]).status_code for each in ("second", "")] == [202, 401]
    monkeypatch.delenv("PD_SIGNING")
    assert from_pagerduty(client, event).status_code == 503, "so that PagerDuty sends it again"


def test_other_events_are_acknowledged_and_a_broken_one_is_named(shop, client, pagerduty):
    others = [{"event": {"event_type": "pagey.ping", "data": {}}}, pagerduty.event("annotated", at(5), at(5))]
    assert [from_pagerduty(client, each).status_code for each in others] == [202, 202]
    broken = {"the body": b"{", "event": {"messages": []}, "data.id": pagerduty.event("resolved", at(5), at(5), "../x")}
    for where, body in broken.items():
        reply = from_pagerduty(client, body)
        assert (reply.status_code, f"not a v3 webhook: {where}:" in reply.json()["message"]) == (400, True)
    assert (fired(shop), pagerduty_incidents.stored(shop)) == ([], {})


def test_the_answer_is_a_note_and_so_is_each_change_to_it_and_a_persons_conclusion(shop, client, pagerduty):
    (incident,) = paged(shop, client, pagerduty, "Web shop")
    for card in ({}, {"probability": 0.4}, {"headline": "It is web.", "component": "web"}):
        revise(shop, incident, **card)
        update(shop)
    judge(shop, stored_card(shop, incident), "corrected", component="DNS", reason="network", explanation="It\nfailed.")
    update(shop)
    first, second, third = pagerduty.notes["Q1"]
    page = f"https://ontoscope.example.org/t/shop/incidents/{incident}"
    assert first.startswith("Ontoscope (shop): The likeliest cause is db") and first.endswith(f"\n{page}")
    assert second.splitlines()[:2] == ["Ontoscope (shop): It is web.", "Chance: 40% · Owner: data"]
    assert third.splitlines() == [
        "Ontoscope (shop): The cause was DNS (network), says on-call. It failed.",
        "General advice: Check the network between it and its callers.",
        page,
    ]


def test_pages_with_one_title_each_get_their_own_incidents_answer(shop, client, pagerduty):
    paged(shop, client, pagerduty, "web", "db", "Printer (3rd floor)", "Everything")
    update(shop)
    incident_on = {member.component: each.id for each in register.stored(shop) for member in each.members}
    assert incident_on["web"] == incident_on["db"] != incident_on["Printer (3rd floor)"]
    assert [[note.rpartition("/")[2] for note in each] for each in pagerduty.notes.values()] == [
        [incident_on[name]] for name in ("web", "db", "Printer (3rd floor)", None)
    ]


def test_a_note_waits_for_the_rate_limit_and_is_not_added_twice_when_its_reply_is_lost(shop, client, pagerduty):
    paged(shop, client, pagerduty, "web")
    pagerduty.faults, pagerduty.pause = {"GET": [503], "POST": [429, "lost"]}, 1
    with pytest.raises(InputError, match="PagerDuty answered HTTP 504"):
        update(shop)
    pagerduty.notes["Q1"].append("Somebody's own note")
    update(shop)
    assert (pagerduty.calls, len(pagerduty.notes["Q1"])) == (["GET", "GET", "POST", "POST", "GET"], 2)


def test_a_refusal_says_why_and_holds_up_no_other_note(shop, client, pagerduty, monkeypatch):
    paged(shop, client, pagerduty, "web", "db")
    with monkeypatch.context() as patch, pytest.raises(InputError, match="refused the key in PD_KEY"):
        patch.setenv("PD_KEY", "revoked")
        update(shop)
    pagerduty.notes["Q2"] = ["full"] * MAX_NOTES
    with pytest.raises(InputError, match=r"HTTP 400 for Q2: .*Invalid Input"):
        update(shop)
    assert len(pagerduty.notes["Q1"]) == 1


def test_notes_read_only_what_they_declare(shop, client, pagerduty, monkeypatch):
    paged(shop, client, pagerduty, "web")
    read, real = set(), Tenant._open
    monkeypatch.setattr(
        Tenant, "_open", lambda self, *given: (self is shop and read.add(given[0]), real(self, *given))[1]
    )
    notes.update(shop)
    asset = GRAPH[notes.DATASET]
    assert read == {asset.name, *(GRAPH[each.asset].stored_name for each in asset.inputs)}


def test_doctor_names_a_secret_that_is_not_set(shop, monkeypatch):
    assert [each.status for each in doctor.diagnose(shop)] == ["ok"]
    monkeypatch.delenv("PD_KEY")
    assert [(each.source, each.note) for each in doctor.diagnose(shop)] == [
        ("pagerduty", "the environment variable PD_KEY is not set")
    ]


@pytest.mark.parametrize(
    ("section", "problem"),
    [
        ('pagerduty = { signing_secret_env = "A", token_env = "B" }', "notes need both"),
        ('slack = { channel = "#ops", token_env = "A", signing_secret_env = "B" }', "give the channel's id"),
        ('slack = { channel = "C1", token_env = "A", signing_secret_env = "B", judges = ["@ops"] }', "member's id"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tenant, section, problem):
    with pytest.raises(InputError, match=problem):
        with_settings(tenant, f"[tenants.shop]\n{section}").settings  # noqa: B018
