import math
from datetime import timedelta

import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.exam.placebo import placebo_test
from observability_assets.ranking.causes import rank
from observability_assets.ranking.changes import Change, History, suspect_change
from observability_assets.ranking.context import RankingContext
from observability_assets.ranking.window import Question, rank_window
from resources.sources.github import PREVIEW
from tests.signals import signal
from tests.telemetry import at, prepare_for_ranking, series, window

ERRORS = [signal("cart", "error_log errors", 0.6), signal("mail", "error_log errors", 0.65)]


def first_after(minutes, hours=168):
    history = History({"cart": [Change(f"urn:{m}", "deployment", at(m), "Deploy") for m in minutes]}, hours)
    suspect = rank(ERRORS, RankingContext(changes=history))[0]
    return suspect.component.name, suspect.reason


def test_a_rare_change_just_before_names_its_service():
    assert first_after([-2]) == ("cart", "change")


def test_a_constant_an_old_or_a_later_change_does_not():
    assert {first_after(minutes, 2) for minutes in (range(-120, 0, 2), [-50], [3])} == {("mail", "application_error")}


def test_chance_is_that_of_a_poisson_process():
    history = History({"cart": [Change("urn:a", "config", at(0), "Edit")] * 12}, watched_hours=6)
    assert history.chance("cart", timedelta(minutes=30)) == pytest.approx(1 - math.exp(-1))


def test_a_change_counts_under_any_name_but_only_once_known_and_never_alone(tenant):
    deploys = [
        {"time": at(59), "component": name, "summary": "Deploy", "known_at": at(64)} for name in ("trolley", "web")
    ]
    prepare_for_ranking(
        tenant,
        catalogue=[{"name": "basket", "kind": "service", "aliases": "trolley, Cart"}],
        metrics=series("Cart", "cpu", [4] * 60 + [90] * 5) + series("web", "cpu", [4] * 65),
        changes=deploys,
    )
    answers = [rank_window(tenant, Question(comparison_of(window(60, end)))) for end in (63, 65)]
    assert [[(cause.service, cause.reason) for cause in answer.causes] for answer in answers] == [
        [("Cart", "cpu")],
        [("Cart", "change")],
    ]


def first_cause(tenant):
    cause = rank_window(tenant, Question(comparison_of(window(40, 45)))).causes[0]
    return cause.service, cause.reason


def test_a_change_is_matched_to_a_silent_component_that_the_catalogue_lists_among_others(tenant):
    prepare_for_ranking(
        tenant,
        catalogue=[{"name": "cart", "kind": "service", "calls": "db; vault"}, {"name": "vault", "kind": "service"}],
        metrics=series("cart", "error_rate", [0] * 40 + [50] * 5),
        changes=[{"time": at(39), "kind": "config", "summary": "Tighten the policy of Vault"}],
    )
    assert first_cause(tenant) == ("vault", "change")


@pytest.mark.parametrize(("kind", "reason"), [("deploy", "change"), (PREVIEW, "cpu")])
def test_a_live_change_is_matched_to_a_service_that_was_first_seen_after_it(tenant, kind, reason):
    change = {"time": at(5), "kind": kind, "summary": "Deploy cart"}
    prepare_for_ranking(tenant, metrics=series("cart", "cpu", [None] * 6 + [4] * 9 + [90] * 5), changes=[change])
    assert rank_window(tenant, Question(comparison_of(window(15, 20)))).causes[0].reason == reason


@pytest.mark.parametrize(("weeks", "elsewhere"), [((0, 1, 2), 1), ((0,), 0)], ids=["a weekly release", "a one-off"])
def test_the_placebo_shows_a_change_that_is_there_every_week(tenant, weeks, elsewhere):
    deploys = [{"time": at(-10 - 10080 * week), "component": "cart", "summary": "Deploy"} for week in weeks]
    watched = [{"time": at(minute), "summary": "other"} for minute in (-21000, 100)]
    prepare_for_ranking(tenant, catalogue=[{"name": "cart", "kind": "service"}], changes=deploys + watched)
    placebo = placebo_test(tenant, [(window(0, 3), ["cart"])])
    assert (placebo.at_faults.value, placebo.in_other_weeks.value, placebo.in_other_weeks.cases) == (1, elsewhere, 2)


@pytest.mark.parametrize(
    ("minutes", "words"),
    [
        (0.5, "in the same minute"),
        (0, "in the same minute"),
        (-0.5, "under a minute before"),
        (-1, "1 min before"),
        (-12.5, "12 min before"),
    ],
)
def test_neither_a_changes_lead_nor_its_odds_are_rounded_to_nothing(minutes, words):
    history = History({"cart": [Change("urn:a", "deployment", at(minutes), "Deploy")]}, watched_hours=250)
    (found,) = suspect_change(history, signal("cart", "metric memory", 0.6))
    assert found.summary.startswith(f"deployment {words}: Deploy")
    assert found.summary.endswith("chance here, and 0.4% of hours have a change somewhere)")
    assert " 0%" not in found.summary
