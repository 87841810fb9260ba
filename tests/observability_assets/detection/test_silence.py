from tests.telemetry import at, roll_up, series, signals_in, window

OLD, NEW = "cart-7d9f8c6b5-x2x4k", "cart-5c4d8c6b7-q9z2m"
STEADY = series("web", "cpu", [4] * 130)


def test_a_series_that_vanishes_while_others_go_on_is_a_silent_process(tenant):
    roll_up(tenant, metrics=STEADY + series(OLD, "cpu", [4] * 61))
    (signal,) = signals_in(tenant, 60, 64)
    assert (signal.kind, signal.component.name, signal.onset) == ("silence liveness", OLD, at(61))


def test_a_replaced_pod_is_not_silent(tenant):
    roll_up(tenant, metrics=STEADY + series(OLD, "cpu", [4] * 61) + series(NEW, "cpu", [None] * 60 + [4] * 9))
    assert signals_in(tenant, 60, 66) == []


def test_nothing_is_silent_when_the_whole_source_stops(tenant):
    roll_up(tenant, metrics=series("web", "cpu", [4] * 61) + series(OLD, "cpu", [4] * 61))
    assert signals_in(tenant, 60, 66) == []


def test_a_slow_reporter_is_given_its_usual_pause(tenant):
    roll_up(tenant, metrics=STEADY + series("batch", "cpu", [4] * 13, every=5))
    assert signals_in(tenant, 60, 65) == []
    assert len(signals_in(tenant, 66, 72)) == 1


def test_what_only_a_distant_baseline_has_is_not_silent(tenant):
    roll_up(tenant, metrics=STEADY + series("retired", "cpu", [4] * 30))
    assert signals_in(tenant, 120, 125, baseline=window(0, 30)) == []
