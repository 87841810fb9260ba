from observability_assets.detection.signal import comparison_of
from observability_assets.feedback import learning
from observability_assets.feedback.confirmed import Confirmed, confirm
from observability_assets.feedback.learning import Lesson
from observability_assets.ranking.context import RankingContext
from observability_assets.ranking.priors import current_priors
from observability_assets.ranking.window import Question, rank_window
from tests.building import refresh
from tests.signals import signal
from tests.telemetry import prepare_for_ranking, series, window


def lessons(count, disk_severity):
    signals = [signal("app", "metric cpu", 0.5), signal("backup", "metric disk", disk_severity)]
    return [Lesson(signals, RankingContext(), frozenset(["app"]))] * count


def test_priors_that_mend_held_out_mistakes_are_learnt():
    assert learning.cross_validated(lessons(10, disk_severity=0.7)) == (0.5, 1)
    lifts = learning.learn_if_better(lessons(10, disk_severity=0.7))
    assert lifts["metric disk"] < lifts["metric cpu"] == 1


def test_priors_are_not_learnt_on_a_tie_or_on_too_few_incidents():
    assert not learning.learn_if_better(lessons(10, disk_severity=0.3))
    assert not learning.learn_if_better(lessons(4, disk_severity=0.7))


def test_confirmed_incidents_change_that_tenants_next_answer(tenant):
    def faulty(high):
        return [high if minute % 20 >= 17 else 4 for minute in range(160)]

    def learnt():
        refresh(tenant, "priors")
        return current_priors(tenant)

    prepare_for_ranking(tenant, metrics=series("app", "cpu", faulty(30)) + series("backup", "disk", faulty(50)))
    *past, latest = (Question(comparison_of(window(start, start + 3))) for start in range(17, 160, 20))
    assert rank_window(tenant, latest).causes[0].service == "backup"
    confirm(tenant, [Confirmed(question=question, component="backup") for question in past])
    assert not learnt().promoted
    confirm(tenant, [Confirmed(question=question, component="app") for question in past])
    assert learnt().incidents == 7
    assert rank_window(tenant, latest).causes[0].service == "app"
    assert len(tenant.undated.manifest().versions["priors"]) == 2
