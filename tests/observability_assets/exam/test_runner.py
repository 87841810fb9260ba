from observability_assets.detection.signal import comparison_of
from observability_assets.exam.case import Case, Fault, set_cases
from observability_assets.exam.runner import run_exam
from observability_assets.ranking.window import Question
from tests.telemetry import at, prepare_for_ranking, series, sweep_hours, window


def case(start, *faults, asked=()):
    return Case(name=str(start), question=Question(comparison_of(window(start, start + 3))), faults=faults, asked=asked)


def sat(tenant, *cases):
    set_cases(tenant, cases)
    return run_exam(tenant)


def test_the_marks_add_up_and_the_key_changes_no_answer(tenant):
    # The queue's blip is tiny but, on a flat line, the loudest.
    db, web = [4, 5] * 20 + [90] * 3 + [4] * 17, [4] * 41 + [4.1] + [4] * 18
    prepare_for_ranking(tenant, metrics=series("db", "cpu", db) + series("web", "queue", web))
    sweep_hours(tenant)
    fault = Fault(component="db", reason="cpu", label="high CPU usage")
    asked = [Fault(component="db", label="high CPU usage", at=at(42))]
    result = sat(tenant, case(10), case(20, fault), case(40, fault, asked=asked))
    ours = result.arms["ours"]
    measures = ours.ac_at_1, ours.avg_at_5, ours.abstentions, ours.reason_accuracy, ours.false_alarms
    assert [measure.value for measure in measures] == [0.5, 0.5, 0.5, 1, 0]
    assert (ours.openrca_strict.value, ours.openrca_partial.value) == (0, 2 / 3)
    assert (result.cases[2].places["loudest signal"], result.detection_recall.value) == (2, 0.5)

    assert sat(tenant, case(40, fault, asked=asked), case(20, fault), case(10)) == result
    other = sat(tenant, case(10), case(20, fault), case(40, Fault(component="web")))
    assert other.fingerprint != result.fingerprint
    assert [each.our_answer for each in other.cases] == [each.our_answer for each in result.cases]
