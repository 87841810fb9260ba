import pytest

from observability_assets.detection import sweep
from observability_assets.detection.metric_names import meaning_of
from tests.telemetry import T0, at, roll_up, series, signals_in, sweep_hours, window


def test_a_lasting_rise_is_a_signal_with_its_onset(tenant):
    roll_up(tenant, metrics=series("web", "cpu", [4] * 61 + [24] * 2))
    (signal,) = signals_in(tenant, 60, 63)
    # The spread is a quarter of 4, so the rise is 20 spreads.
    assert (signal.family, signal.onset, signal.summary) == ("cpu", at(61), "cpu 4 → 24")
    assert signal.severity == pytest.approx(20 / 30, abs=0.001)


@pytest.mark.parametrize("last", [[4.4] * 3, [0] * 3, [4, 12, 4]], ids=["blip on a flat line", "fall", "one spike"])
def test_these_are_not_signals(tenant, last):
    roll_up(tenant, metrics=series("web", "cpu", [4] * 60 + last))
    assert signals_in(tenant, 60, 63) == []


def test_an_earlier_fault_in_the_baseline_does_not_hide_the_next(tenant):
    roll_up(tenant, metrics=series("web", "cpu", [4] * 30 + [90] * 10 + [4] * 20 + [90] * 3))
    assert signals_in(tenant, 60, 63)[0].severity > 0.5


def test_a_metric_that_always_spikes_somewhere_says_nothing(tenant):
    spiky = [series(f"pod{n}", "latency", [900 if (m + n) % 8 < 2 else 1 for m in range(63)]) for n in range(12)]
    roll_up(tenant, metrics=[row for rows in spiky for row in rows])
    assert signals_in(tenant, 60, 63) == []


def test_a_named_baseline_finds_a_fault_that_has_lasted_over_an_hour(tenant):
    roll_up(tenant, metrics=series("web", "cpu", [4] * 30 + [90] * 70))
    assert signals_in(tenant, 97, 100) == []
    assert len(signals_in(tenant, 97, 100, baseline=window(0, 30))) == 1


def test_a_counter_is_judged_by_its_rate_through_a_reset(tenant):
    roll_up(tenant, metrics=series("web", "errors_total", [60 * (n % 61) + 60 for n in range(65)] + [6240, 12240]))
    assert signals_in(tenant, 60, 64) == []
    assert signals_in(tenant, 64, 67)[0].summary == "errors_total 1 → 100 a second"


def test_a_new_pod_is_judged_by_the_one_it_replaced(tenant):
    old, new = "web-7d9f8c6b5-x2x4k", "web-5c4d8c6b7-q9z2m"
    roll_up(tenant, metrics=series(old, "cpu", [4] * 60) + series(new, "cpu", [None] * 60 + [90] * 3))
    assert [signal.component.name for signal in signals_in(tenant, 60, 63)] == [new]


def test_later_minutes_never_change_an_hours_earlier_signals(lake):
    found = []
    for name, rest in {"a": [], "b": [500] * 25}.items():
        tenant = lake.tenant_to_fill(name)
        roll_up(tenant, metrics=series("web", "cpu", [4] * 30 + [90] * 3 + rest))
        sweep_hours(tenant)
        found.append([signal for signal in sweep.read(tenant, T0) if signal.detected_at <= at(33)])
    assert found[0] == found[1]
    assert [signal.detected_at for signal in found[0]] == [at(31), at(32), at(33)]


@pytest.mark.parametrize(
    ("name", "family", "direction"),
    [
        ("CpuUsageRate(%)", "cpu", 1),
        ("node_memory_MemAvailable_bytes", "memory", -1),
        ("container_fs_writes_bytes_total", "disk", 1),
        ("tcp retransmits", "network", 1),
        ("PodSuccessRate(%)", "errors", -1),
        ("http_request_duration_seconds", "latency", 1),
        ("NetworkReceiveBytes", "traffic", 0),
        ("queue depth", "queue", 1),
    ],
)
def test_a_name_gives_a_family_and_a_bad_direction(name, family, direction):
    meaning = meaning_of(name, {})
    assert (meaning.family, meaning.direction) == (family, direction)


def test_a_tenant_can_name_its_own_metrics():
    assert meaning_of("Rechenlast", {"cpu": ["^Rechen"]}).family == "cpu"


@pytest.mark.parametrize("seconds", [1, 15, 60, 300])
def test_any_sampling_interval_with_gaps_and_nan_finds_the_same_fault(tenant, seconds):
    values = [
        None if n % 7 == 3 else float("nan") if n % 11 == 5 else 4 if n * seconds < 3600 else 90
        for n in range(4800 // seconds)
    ]
    roll_up(tenant, metrics=series("web shop", "CPU used", values, every=seconds / 60))
    assert [(s.component.name, s.family, s.summary) for s in signals_in(tenant, 60, 80)] == [
        ("web shop", "cpu", "CPU used 4 → 90")
    ]


def test_a_short_baseline_needs_a_larger_change(tenant):
    roll_up(tenant, metrics=series("a", "cpu", [4, 4, 9, 9]) + series("b", "cpu", [4, 4, 90, 90]))
    assert [signal.component.name for signal in signals_in(tenant, 2, 4)] == ["b"]


def test_a_counter_is_known_by_its_shape_when_its_name_does_not_say(tenant):
    roll_up(tenant, metrics=series("db", "slow queries", [60 * n for n in range(61)] + [9600, 15600]))
    assert signals_in(tenant, 60, 63)[0].summary == "slow queries 1 → 100 a second"


def test_a_rate_that_kept_its_counters_name_is_not_differenced(tenant):
    roll_up(tenant, metrics=series("db", "cpu_seconds_total", [4, 4.2] * 30 + [90] * 3))
    assert signals_in(tenant, 60, 63)[0].summary == "cpu_seconds_total 4.1 → 90"


def test_a_busy_cpu_that_reaches_its_limit_is_a_signal(tenant):
    roll_up(tenant, metrics=series("db", "cpu %", [55, 75] * 30 + [100] * 3))
    assert signals_in(tenant, 60, 63)[0].severity == 0.5


def test_errors_from_a_flat_zero_are_of_middling_severity(tenant):
    roll_up(tenant, metrics=series("db", "errors", [0] * 60 + [0.002] * 3))
    assert signals_in(tenant, 60, 63)[0].severity == 0.5
