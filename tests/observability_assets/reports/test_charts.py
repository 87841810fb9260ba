"""Each detector's chart shows the numbers in its sentence."""

import pytest

from observability_assets.reports.rendering import as_html
from tests import building
from tests.reports import report_on
from tests.telemetry import at, call, land, line, prepare_for_ranking, series, span, window
from tests.traffic import END, START, spans_of

DATABASE = {"db_system_name": "postgresql", "server_address": "db"}
KAFKA = {"messaging_system": "kafka", "server_address": "kafka", "messaging_destination_name": "orders"}
PODS = ("cart@1", "cart@2")
TIMES = [tenth / 10 for tenth in range(10 * END)]


def report_of(tenant, **tables):
    prepare_for_ranking(tenant, **tables)
    return report_on(tenant, window(START, END))


def exhibit(report, detector, words):
    """Of the detector's evidence that has those words."""
    said = {key: each.summary for key, each in report.answer.evidence.items() if each.detector == detector}
    keys = [key for key, summary in said.items() if words in summary]
    assert keys, said
    return report.exhibits[keys[0]]


def drawn(report, detector, words):
    return [value for _, value in exhibit(report, detector, words).series.window]


def test_failures_and_error_lines_are_added_up_over_pods_and_operations(tenant):
    def play(request):
        for pod in PODS:
            for operation in ("Get", "Put"):
                request.add(pod, operation, failed=request.is_late)

    text = {False: "fine", True: "ERROR no region"}
    logs = [line(time, pod, text[time >= START], service="cart") for time in TIMES for pod in PODS]
    report = report_of(tenant, spans=spans_of(play), logs=logs)
    assert drawn(report, "failed_spans", "and 1 other operation: 480 of 480 failed") == [160] * 3
    assert drawn(report, "error_log", "60 error lines") == [20] * 3


def test_a_new_pod_does_not_double_the_baseline(tenant):
    usual = [line(time, "cart@1", "ERROR no region", service="cart") for time in TIMES]
    new = [line(time, "cart@2", "ERROR no region", service="cart") for time in TIMES if time >= START] * 9
    chart = exhibit(report_of(tenant, logs=usual + new), "error_log", "300 error lines").series
    assert (chart.usual, [value for _, value in chart.window]) == (10, [100] * 3)


def test_a_dependencys_failures_are_added_up_over_its_callers(tenant):
    def play(request):
        for caller in ("cart", "billing"):
            request.calling(caller, "SELECT", failed=request.is_late, **DATABASE)

    report = report_of(tenant, spans=spans_of(play))
    assert drawn(report, "dependency", "240 of 240 failed") == [80] * 3
    assert drawn(report, "outbound_call", "120 of 120 failed") == [40] * 3


def test_a_slow_tail_is_drawn_as_its_slow_spans_since_the_median_does_not_move(tenant):
    def play(request):
        request.add("cart", "Get", ms=3000 if request.is_late and round(request.minute * 40) % 10 == 1 else 10)

    assert drawn(report_of(tenant, spans=spans_of(play)), "self_time", "for 12 of 120") == [4] * 3


def test_lost_time_is_drawn_for_the_edge_that_is_named(tenant):
    # The call to db loses more milliseconds, but the one from web is further from its usual.
    wire = {("web", "cart"): (1, 300), ("cart", "db"): (200, 900)}
    spans = [row for at in TIMES for edge, ms in wire.items() for row in call(at, *edge, wire_ms=ms[at >= START])]
    assert drawn(report_of(tenant, spans=spans), "network_delay", "→ 300 ms from web to cart") == [300] * 3


def test_short_spans_are_added_up_over_pods(tenant):
    def play(request):
        for pod in PODS:
            served = request.add(pod, "Get")
            for _ in range(0 if request.is_late else 2):
                request.add(pod, "step", "internal", served, ms=1)

    assert drawn(report_of(tenant, spans=spans_of(play)), "span_shape", "240 spans of Get") == [80] * 3


@pytest.mark.parametrize(
    ("wait_s", "words", "values"), [(None, "120 messages were sent", [40] * 3), (20, "→ 20 s", [20_000] * 3)]
)
def test_lag_is_drawn_as_the_messages_left_or_as_their_wait(tenant, wait_s, words, values):
    def play(request):
        sent = request.add("shop", "send orders", "producer", request.add("shop", "POST /"), ms=2, **KAFKA)
        if wait_s or not request.is_late:
            request.add("mailer", "process", "consumer", sent, after=wait_s if request.is_late else 0.01, **KAFKA)

    assert drawn(report_of(tenant, spans=spans_of(play)), "consumer_lag", words) == pytest.approx(values, rel=0.001)


def test_a_slice_is_drawn_beside_the_rest(tenant):
    def play(request):
        turn = round(request.minute * 40)
        failed = request.is_late and turn % 8 in (1, 3, 5)
        request.add(f"checkout@{turn % 2}", "POST /pay", failed=failed, service_version=f"2.4.{turn % 2}")

    report = report_of(tenant, spans=spans_of(play))
    shown = exhibit(report, "slice", "75% of its calls, against 0% on 2.4.0")
    assert (shown.series, shown.shares.bars) == (None, [("service.version 2.4.1", 0.75), ("2.4.0", 0)])
    assert 'aria-label="share that failed: service.version 2.4.1 75%, 2.4.0 0%"' in as_html(report)


def test_a_metric_is_drawn_in_its_sentences_unit(tenant):
    restarts = series("cart", "restarts_total", [0] * START + [2, 4, 6], type="counter")
    expiry = series("edge", "cert_not_after", [at(START + 1.5).timestamp()] * END)
    report = report_of(tenant, metrics=restarts + expiry)
    assert drawn(report, "metric", "0 → 2 a minute") == [2] * 3
    assert drawn(report, "metric", "has expired") == [0.5, -0.5, -1.5]


def test_a_silent_node_is_drawn_without_its_pods(tenant):
    metrics = series("node-1", "cpu", [20] * START) + series("cart", "cpu", [20] * END, node="node-1")
    metrics += series("cart", "memory", [20] * (START + 1) + [None] * 2, node="node-1")
    chart = exhibit(report_of(tenant, metrics=metrics), "silence", "node-1 has sent no metrics").series
    assert (chart.usual, [value for _, value in chart.window]) == (1, [0] * 3)


def test_requests_are_drawn_against_the_usual_rate_in_the_sentence(tenant):
    def spans(minute):
        count = 200 if minute >= START else 10 * (minute % 3 == 0)
        return [span(minute + n / 200, "cart", "a", 5, trace=f"{minute} {n}") for n in range(count)]

    steady = [span(time, "web", "a", 5) for time in TIMES]
    report = report_of(tenant, spans=[*steady, *(row for minute in range(END) for row in spans(minute))])
    assert exhibit(report, "request_rate", "10 → 200").series.usual == 10


@pytest.mark.parametrize(("start", "usual"), [(110, 4), (150, None)])
def test_a_long_faults_own_level_is_not_drawn_as_usual(tenant, start, usual):
    land(tenant, metrics=series("db", "cpu", [4] * 70 + [60] * 90))
    building.harvest(tenant)
    chart = exhibit(report_on(tenant, window(start, start + 5)), "metric", "4 → 60, against the hour before").series
    assert chart.usual == usual
    assert chart.label.endswith(f"; the trouble began at {at(70):%H:%M}")
