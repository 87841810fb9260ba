from datetime import timedelta

import pytest

from observability_assets.enrichers import changes, conversations, reports
from observability_assets.identity.linking import CONFIDENCE
from ontology.closed_lists import allowed
from ontology.vocabulary import CODE, CORR, RCA, SLACK
from resources.config.clock import iso
from tests.telemetry import at, configured, land_texts, prepare_for_ranking, select

SHA = "abc1234" + "0" * 33
REPORT = """{{Incident scorecard
| start = 2024-07-21 23:40
| end = 2024-07-22 0:30
| impact = No edits
}}
==Timeline==
* 23:45 CartErrors fires
* 00:10 disk space exhaustion on cart identified as cause
"""


def test_classifiers_use_exactly_the_shapes_closed_lists():
    assert (set(conversations.CATEGORIES), set(conversations.SENTIMENTS)) == (
        allowed(SLACK.category),
        allowed(SLACK.sentiment),
    )
    assert {*changes.KINDS, "other"} == allowed(CODE.kind)
    assert set(CONFIDENCE) == allowed(CORR.linkedBy)
    assert set(reports.FAILURE_MODES) < allowed(RCA.reason)


@pytest.mark.parametrize(
    ("given", "summary", "kind"),
    [
        (None, "Finished scap sync", "deployment"),
        (None, "dbctl: depool db1", "config"),
        ("restart", "after the deploy", "restart"),
        ("x", "y", "other"),
    ],
)
def test_a_change_is_classified_by_its_kind_and_then_its_words(given, summary, kind):
    assert changes.kind_of(given, summary) == kind


def test_a_deployment_ships_the_commit_that_its_short_hash_names(tenant):
    commit = {"time": at(0), "kind": "commit", "summary": "Fix it", "commit": SHA}
    prepare_for_ranking(tenant, changes=[commit, {"time": at(200), "summary": "Deploy abc1234", "known_at": at(205)}])
    lineage = "SELECT ?subject { [] a code:Deployment ; code:ships/corr:summary ?subject }"
    assert (select(tenant, lineage, at(204)), select(tenant, lineage, at(205))) == ([], [("Fix it",)])


def test_only_a_deployment_to_production_or_to_the_tenants_own_environment_changes_the_service(tenant):
    flags = {
        "eu-west": {},
        "prod": {},
        "qa": {},
        "integration": {"production_environment": True},
        "staging": {},
        "Preview": {},
        "feature-x": {"transient_environment": True},
    }
    step = {"sha": SHA, "created_at": iso(at(5)), "production_environment": False}
    events = [
        {"repository": {"name": "cart"}, "deployment": {**step, "environment": name, **more}}
        for name, more in flags.items()
    ]
    land_texts(tenant := configured(tenant, 'environment = "qa"'), "github", {"events.json": events})
    prepare_for_ranking(tenant, catalogue=[{"name": "cart", "kind": "service"}])
    on_cart = select(tenant, 'SELECT ?summary { [] corr:component/ops:name "cart" ; corr:summary ?summary }')
    assert [summary.split()[4].rstrip(":") for (summary,) in on_cart] == ["eu-west", "integration", "prod", "qa"]
    assert len(select(tenant, 'SELECT ?change { ?change code:kind "other" }')) == 3


def test_flapping_firings_share_an_episode_and_an_end_is_unknown_until_it_comes(tenant):
    spans = [(50, 55), (62, 64), (100, 110)]
    prepare_for_ranking(
        tenant, alerts=[{"time": at(start), "end_time": at(end), "name": "Down"} for start, end in spans]
    )
    episodes = "SELECT ?at (COUNT(?firing) AS ?n) { ?firing alert:inEpisode/corr:at ?at } GROUP BY ?at"
    assert select(tenant, episodes) == [(iso(at(50)), "2"), (iso(at(100)), "1")]
    assert (iso(at(55)),) not in select(tenant, "SELECT ?o { ?s ?p ?o }", at(54))


def test_chat_is_sorted_and_trouble_is_put_down_to_the_one_thing_alerting(tenant):
    texts = ["site is down!!", "let's roll back", "who has lunch?", "thanks"]
    prepare_for_ranking(
        tenant,
        catalogue=[{"name": "cart", "kind": "service"}],
        alerts=[{"time": at(0), "name": "Down", "component": "cart"}],
        chat=[{"time": at(1 + n), "author": "oncall", "message": text} for n, text in enumerate(texts)],
    )
    assert select(tenant, "SELECT ?category ?tone { [] slack:category ?category ; slack:sentiment ?tone }") == [
        ("decision", "neutral"),
        ("discussion", "positive"),
        ("incident", "urgent"),
        ("question", "neutral"),
    ]
    assert select(tenant, 'SELECT ?text { [] slack:text ?text ; corr:linkedBy "correlation" }') == [
        (texts[1],),
        (texts[0],),
    ]
    assert select(tenant, "SELECT ?person { ?person a users:Person }", at(0.5)) == []


def test_a_report_gives_its_phases_across_midnight_and_an_edit_replaces_it(tenant):
    land_texts(tenant, "wikitext", {"cart.wiki": REPORT.replace("No edits", "Draft")})
    land_texts(tenant, "wikitext", {"cart.wiki": REPORT})
    prepare_for_ranking(tenant)
    phases = """SELECT ?d ?u ?f ?why ?s {
        [] incident:detected ?d ; incident:understood ?u ; incident:fixed ?f ;
            incident:failureMode/rca:reason ?why ; corr:summary ?s }"""
    assert select(tenant, phases) == [
        ("2024-07-21T23:45:00Z", "2024-07-22T00:10:00Z", "2024-07-22T00:30:00Z", "disk", "No edits")
    ]
    same_day = tenant.hours()[0] + timedelta(hours=12)
    assert select(tenant, "SELECT ?s { GRAPH ?g { ?s ?p ?o } FILTER CONTAINS(STR(?s), 'id/shop') }", same_day) == []


def test_impact_is_against_the_same_hour_of_the_same_weekday(tenant):
    views = {0: 30, 1: 999, 7: 100, 14: 140}
    prepare_for_ranking(
        tenant, usage=[{"time": at(-1440 * back), "component": "www", "views": n} for back, n in views.items()]
    )
    assert select(tenant, "SELECT ?usual ?short { [] users:usualViews ?usual ; users:shortfall ?short }") == [
        ("120", "0.75")
    ]


def test_a_host_that_only_a_change_names_is_in_its_data_centre_once_that_is_known(tenant):
    tenant = configured(tenant, 'naming = ["wikimedia"]')
    rows = [{"time": at(5), "summary": "depool db1127"}, {"time": at(20), "summary": "depool db2099"}]
    prepare_for_ranking(tenant, changes=rows)
    placed = "SELECT ?host ?site { [] ops:name ?host ; ops:partOf/ops:name ?site }"
    assert select(tenant, placed) == [("db1127", "eqiad"), ("db2099", "codfw")]
    assert select(tenant, "SELECT ?site { [] a ops:DataCentre ; ops:name ?site }", at(10)) == [("eqiad",)]


def test_the_notice_that_a_deployment_failed_is_no_change(tenant):
    step = {"created_at": at(5).isoformat(), "environment": "production", "sha": "abc1234"}
    events = [
        {"repository": {"name": "cart"}, "deployment": step, "deployment_status": {**step, "state": state}}
        for state in ("success", "failure", "error")
    ]
    land_texts(tenant, "github", {"events.json": events})
    prepare_for_ranking(tenant, catalogue=[{"name": "cart", "kind": "service"}])
    on_cart = select(tenant, 'SELECT ?summary { [] corr:component/ops:name "cart" ; corr:summary ?summary }')
    assert on_cart == [("Deployment of abc1234 to production: success.",)]
