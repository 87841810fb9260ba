"""What confirmed incidents teach: precedents, and how trouble spreads."""

import shutil
from dataclasses import replace

import pytest

from observability_assets.detection.signal import Component, comparison_of
from observability_assets.feedback import past
from observability_assets.feedback.confirmed import Confirmed, confirm
from observability_assets.feedback.datasets import LEARNT
from observability_assets.graph.topology import Topology
from observability_assets.learning.propagation import Edge, Rates
from observability_assets.learning.standing import standing
from observability_assets.ranking import precedents
from observability_assets.ranking.causes import rank, separate_faults
from observability_assets.ranking.context import RankingContext
from observability_assets.ranking.experience import Experience
from observability_assets.ranking.priors import promoted_lifts
from observability_assets.ranking.sites import Site
from observability_assets.ranking.spreading import Outbreak
from observability_assets.ranking.window import Question, examine, rank_window, sites_in
from observability_assets.reports.rivals import why_not
from resources.lake.tenant import Tenant
from tests.building import refresh
from tests.cards import card_of, incident_with, judge
from tests.commands import error_of, json_lines, run
from tests.knowledge import WORDS_ONLY, found, indexed, page
from tests.model import with_settings
from tests.signals import signal
from tests.telemetry import at, prepare_for_ranking, series, window

EVERY, LASTS, COUNT = 40, 7, 8
STARTS = [EVERY * (number + 1) - LASTS for number in range(COUNT)]
QUESTIONS = [Question(comparison_of(window(start, start + LASTS))) for start in STARTS]


def bouts(component, metric, high, delay=0):
    return series(component, metric, [high if n % EVERY >= EVERY - LASTS + delay else 4 for n in range(EVERY * COUNT)])


def teach(tenant, cause, questions=QUESTIONS[:-1]):
    confirm(tenant, [Confirmed(question=each, component=cause) for each in questions])
    refresh(tenant, *LEARNT)


def first(tenant, question=QUESTIONS[-1]):
    return rank_window(tenant, question).causes[0].owner


@pytest.fixture
def rivals(tenant):
    """Each time, two show the same kind of signal, and the bystander's is the louder."""
    prepare_for_ranking(tenant, metrics=bouts("app", "cpu", 40) + bouts("report", "cpu", 60))
    return tenant


def test_a_recurring_mistake_is_mended_for_later_incidents_of_that_tenant_and_can_be_undone(rivals):
    other = Tenant("other", rivals.home, rivals.db)
    prepare_for_ranking(other, metrics=bouts("app", "cpu", 40) + bouts("report", "cpu", 60))
    before = rank_window(rivals, QUESTIONS[-1])
    teach(rivals, "app")
    after = rank_window(rivals, QUESTIONS[-1])
    assert (before.causes[0].owner, after.causes[0].owner) == ("report", "app")
    assert after.causes[0].score == before.causes[0].score
    reasons = dict(why_not(after, examine(rivals, QUESTIONS[-1])))
    assert reasons["report"] == "Its own evidence is stronger, but your confirmed incidents point to app."
    assert (first(other), first(rivals, QUESTIONS[0])) == ("report", "report")
    assert rank_window(rivals, QUESTIONS[0]).recurrences == rank_window(other, QUESTIONS[-1]).recurrences == []

    (shown,) = json_lines("learning", "show", "--tenant", "shop")
    used = [each["asset"] for each in shown if each["in_use"]]
    assert "precedents" in used and "priors" not in used
    for name in used:
        assert f"{name}: not in use" in run("learning", "undo", "--tenant", "shop", name).stdout
    refresh(rivals, *LEARNT)
    assert rank_window(rivals, QUESTIONS[-1]).causes == before.causes
    assert "nothing to undo" in error_of("learning", "undo", "--tenant", "shop", "precedents")
    assert "name one of" in error_of("learning", "undo", "--tenant", "shop", "spans")
    assert "is in use" in run("learning", "redo", "--tenant", "shop", "precedents").stdout
    assert first(rivals) == "app"

    # Corrected confirmations no longer teach, even in the version that learnt from them.
    teach(rivals, "report")
    assert first(rivals) == "report"


def test_confirmations_that_keep_contradicting_clear_evidence_promote_nothing(tenant):
    prepare_for_ranking(tenant, metrics=bouts("db", "cpu", 98) + bouts("db", "latency_ms", 900) + bouts("web", "x", 9))
    teach(tenant, "web")
    for each in (standing(tenant, name) for name in LEARNT):
        assert not each.in_use and "confirmed as something else" in each.last_trial.objection
    assert first(tenant) == "db"


def test_a_version_is_dropped_once_the_confirmations_behind_it_are_in_doubt(tenant):
    """The ranker is sure of db in the first incident and in the last three."""
    unsure = [value if 40 < n < 200 else 4 for n, value in enumerate(row["value"] for row in bouts("web", "cpu", 60))]
    db = bouts("db", "cpu", 70) + series("web", "cpu", unsure)
    prepare_for_ranking(tenant, metrics=db + series("web", "latency_ms", [9 if v > 4 else 4 for v in unsure]))
    teach(tenant, "web", QUESTIONS[:5])
    assert standing(tenant, "precedents").in_use
    teach(tenant, "web", QUESTIONS[5:])
    assert standing(tenant, "precedents").versions == []


def test_what_was_learnt_outlives_the_hours_and_is_what_the_ranker_saw(rivals):
    teach(rivals, "app", QUESTIONS[:1])
    (kept,) = past.past_incidents(rivals)
    seen = examine(rivals, QUESTIONS[0])
    assert kept.signals == seen.signals
    assert {**vars(kept.context), "topology": None} == {**vars(seen.context), "topology": None}
    shutil.rmtree(rivals.partition(at(0)).folder)
    teach(rivals, "app", QUESTIONS[-2:-1])
    assert past.past_incidents(rivals)[0] == kept
    asked = ["--start", at(STARTS[0]), "--end", at(STARTS[0] + LASTS)]
    json_lines("confirm", "--tenant", "shop", *asked, "--component", "report")
    corrected = past.past_incidents(rivals)[0]
    assert (corrected.cause, corrected.signals) == ("report", kept.signals)


def test_an_incident_is_not_examined_again_without_its_baseline(rivals):
    teach(rivals, "app", QUESTIONS[1:2])
    (kept,) = past.past_incidents(rivals)
    shutil.rmtree(rivals.partition(at(0)).folder)
    prepare_for_ranking(rivals, metrics=series("late", "cpu", [None] * 61 + [4]))
    refresh(rivals, past.DATASET)
    assert past.past_incidents(rivals) == [kept]


def test_one_incident_confirmed_in_several_windows_is_one_case(rivals):
    shifted = [Question(comparison_of(window(STARTS[2] + n, STARTS[2] + LASTS))) for n in range(5)]
    teach(rivals, "app", [QUESTIONS[0], *shifted])
    assert standing(rivals, "precedents").last_trial.cases == 2


def test_priors_that_an_earlier_release_promoted_stay_in_use_until_they_are_undone(rivals):
    old = '{"incidents": 6, "lifts": {"metric cpu": 2}, "default_score": 0.5, "learnt_score": 1, "promoted": true}'
    rivals.undated.publish_text("priors", old, ".json", 1)
    assert "priors: version earlier is in use" in run("learning", "show", "--tenant", "shop").stdout
    teach(rivals, "app", QUESTIONS[:1])
    assert promoted_lifts(rivals) == {"metric cpu": 2}
    run("learning", "undo", "--tenant", "shop", "priors")
    assert promoted_lifts(rivals) == {}


@pytest.mark.parametrize(
    ("signals", "alerted", "named"), [((0.9, 0.02), True, "db"), ((0, 0.1), True, "db"), ((0, 0.1), False, None)]
)
def test_a_precedent_that_is_the_same_names_a_faint_cause_but_not_in_a_quiet_window(signals, alerted, named):
    pairs = zip(("web", "db"), signals, strict=True)
    shown = [replace(signal(name, "metric cpu", severity), alarming=False) for name, severity in pairs if severity]
    plain, times = RankingContext(alerted=alerted), dict.fromkeys(("start", "end", "known_at"), at(0))
    signature = precedents.signature_of(shown, plain)
    earlier = precedents.Precedent(
        key="", incident=None, cause="db", reason=None, worked=[], signature=signature, **times
    )

    def cause(experience):
        context = experience.advised(Outbreak(shown, Topology(), {}), plain)
        return next((each.component.name for each in separate_faults(rank(shown, context), context)), None)

    assert (cause(Experience(voters=[earlier] * 2)), cause(Experience()) == "db") == (named, False)


def test_a_new_incident_is_told_what_worked_in_a_like_one(tenant):
    tenant, incident = incident_with(tenant, {"other.md": "Nothing of use."})
    judge(tenant, card_of(tenant, incident), notes={"worked": ["Stop the <b>reindexer</b>"]}, known_at=at(50))
    refresh(tenant, *LEARNT)
    quiet = [None] * 300 + [4] * 30
    highs = [("db", "cpu", 90), ("db", "latency_ms", 700), ("web", "latency_ms", 800)]
    prepare_for_ranking(tenant, metrics=[row for *name, high in highs for row in series(*name, quiet + [high] * 5)])
    (told,) = rank_window(tenant, Question(comparison_of(window(330, 335)))).recurrences
    assert (told.incident, told.cause, told.worked) == (incident, "db", ["Stop the <b>reindexer</b>"])
    page_file = tenant.home.path / "page.html"
    said = run("investigate", "--tenant", "shop", "--start", at(330), "--end", at(335), "--html", page_file).stdout
    assert f"As on {told.start.day} {told.start:%B}" in said and "this worked: Stop the <b>reindexer</b>" in said
    assert "this worked: Stop the &lt;b&gt;reindexer" in page_file.read_text()


def test_incidents_match_by_their_signals_scope_and_findings():
    def signature(name, kind="metric errors", **more):
        return precedents.signature_of([replace(signal(name, kind, 0.8), **more)], RankingContext())

    def likeness(one, other):
        return round(sum(weight * other.get(name, 0) for name, weight in one.items()), 2)

    release = signature("cart", scope=(("version", "2"),))
    assert likeness(release, signature("cart", scope=(("version", "2"),), summary="In other words")) == 1
    assert likeness(release, signature("cart", scope=(("version", "3"),))) == 0.67
    assert likeness(release, signature("cart", scope=(("zone", "a"),))) == 0.33
    assert likeness(release, signature("mail", scope=(("version", "2"),))) == 0
    assert likeness(signature("cart", finding="probe"), signature("cart", finding="image")) == 0.5


def test_who_is_hit_next_and_how_far_knowledge_reaches_are_learnt_by_edge(tenant):
    """Of db's two callers only cart suffers. So does mail, which no call connects to db."""
    tenant = with_settings(tenant, WORDS_ONLY)
    calls = {"db": None, "cart": "db", "search": "db", "mail": None, "ads": None}
    metrics = bouts("db", "cpu", 95) + bouts("cart", "latency_ms", 90, 3) + bouts("mail", "latency_ms", 90, 4)
    metrics += bouts("search", "latency_ms", 4) + bouts("ads", "latency_ms", 4)
    catalogue = [{"name": name, "kind": "service", "calls": to} for name, to in calls.items()]
    prepare_for_ranking(tenant, metrics=metrics, catalogue=catalogue)
    indexed(tenant, {"db.md": page("The queue is stuck.", location="db", radius=1)})
    early = Question(comparison_of(window(STARTS[-1], STARTS[-1] + 3)), alerted=True)

    def reached():
        return [name for name in ("mail", "ads") if found(tenant, "queue stuck", service=[name], may_relax=())]

    assert (rank_window(tenant, early).hit_next, reached()) == ([], [])
    teach(tenant, "db")
    threats = rank_window(tenant, early).hit_next
    assert [(each.component, each.source, each.minutes) for each in threats] == [("cart", "db", 3), ("mail", "db", 4)]
    assert threats[0].expected == at(STARTS[-1] + 3)
    assert all(0.85 < each.chance < 1 for each in threats)
    assert (rank_window(tenant, QUESTIONS[-1]).hit_next, reached()) == ([], ["mail"])


def test_an_edge_that_was_never_tried_goes_by_the_distance_between_its_sites():
    sites = {name: Site(data_centres=[name[0]]) for name in ("a-db", "a-web", "b-web")}
    topology = Topology([("a-web", "a-db"), ("b-web", "a-db")])
    hit = [signal("a-db", "metric cpu", 0.9), signal("a-web", "metric latency", 0.6, minute=2)]
    rates = Rates([Outbreak(hit, topology, sites).spread("key", at(0), "a-db")] * 4)
    near, far = (
        rates.of(Edge(source="x", target="y", relation="caller", distance=d)) for d in ("data_centre", "apart")
    )
    # Callers are hit 4 times in 8 + 1, and that rate counts as one more incident at each distance.
    assert (near.chance, near.minutes) == (pytest.approx((4 + 4 / 9) / 5), 2)
    assert far.chance == pytest.approx(4 / 9 / 5)


def test_a_suspect_gains_if_its_trouble_usually_hits_those_that_are_hit_now():
    hit = [signal(name, "metric cpu", 0.6) for name in ("batch", "cart", "mail")]
    outbreak = Outbreak(hit, Topology(), dict.fromkeys(("batch", "cart", "mail", "ads"), Site()))
    lifts = outbreak.lifts(["cart", "batch"], Rates([outbreak.spread("key", at(0), "batch")] * 3))
    assert lifts["batch"] > lifts["cart"]
    assert len(set(outbreak.lifts(["cart", "batch"], Rates([])).values())) == 1


def test_a_service_is_where_the_catalogue_puts_it_or_its_nodes(tenant):
    rows = [
        {"name": "n1", "kind": "node", "data_centre": "east"},
        {"name": "db", "kind": "service", "data_centre": "west"},
    ]
    metrics = series("web", "cpu", [4] * 9, service="web", node="n1") + series("db", "cpu", [4] * 9, service="db")
    prepare_for_ranking(tenant, catalogue=rows, metrics=metrics)
    seen = examine(tenant, Question(comparison_of(window(5, 9))))
    sites = sites_in(tenant, seen)
    assert seen.context.topology.nodes_of(Component("web", "web")) == ["n1"]
    assert (sites["web"].data_centres, sites["web"].distance_to(sites["db"])) == (["east"], "apart")
