from tests.telemetry import call, line, roll_up, signals_in, span

TIMES = [tenth / 10 for tenth in range(500, 630)]


def found(tenant):
    return {(signal.detector, signal.component.name) for signal in signals_in(tenant, 60, 63)}


def calls(edges, **faulty):
    """Healthy until minute 60. From then each edge named in `faulty` has those arguments."""
    return [
        row
        for time in TIMES
        for caller, callee in edges
        for row in call(time, caller, callee, **(faulty.get(f"{caller}_{callee}", {}) if time >= 60 else {}))
    ]


def test_slow_work_is_charged_to_the_callee_alone(tenant):
    roll_up(tenant, spans=calls([("web", "cart")], web_cart={"work_ms": 400}))
    assert found(tenant) == {("self_time", "cart")}


def test_time_lost_on_all_of_a_services_edges_is_its_network(tenant):
    edges = [("web", "cart"), ("web", "search"), ("cart", "db"), ("search", "db")]
    roll_up(tenant, spans=calls(edges, web_cart={"wire_ms": 300}, cart_db={"wire_ms": 300}))
    assert found(tenant) == {("network_delay", "cart")}


def test_a_failure_is_counted_where_it_begins(tenant):
    roll_up(tenant, spans=calls([("web", "cart")], web_cart={"status": "error"}))
    assert found(tenant) == {("failed_spans", "cart")}


def test_spans_with_fewer_children_are_returning_early(tenant):
    children = [
        span(time, "web", n, 1, "p", operation="step") for time in TIMES for n in "xyz"[: 3 if time < 60 else 1]
    ]
    roll_up(tenant, spans=[*(span(time, "web", "p", 4) for time in TIMES), *children])
    assert found(tenant) == {("span_shape", "web")}


def traced_lines(lines_after):
    return [
        line(time, "web", text, trace_id=f"trace at {time}", span_id="p")
        for time in TIMES
        for text in ["began", "saved"][: 2 if time < 60 else lines_after]
    ]


def test_a_line_missing_from_its_span_is_a_signal(tenant):
    roll_up(tenant, spans=[span(time, "web", "p", 4) for time in TIMES], logs=traced_lines(1))
    assert found(tenant) == {("skipped_log", "web")}


def test_logs_that_were_not_collected_are_not_missing_lines(tenant):
    roll_up(tenant, spans=[span(time, "web", "p", 4) for time in TIMES], logs=traced_lines(0))
    assert found(tenant) == set()


def test_a_new_error_counts_and_a_constant_one_does_not(tenant):
    constant = [line(time, "web", f"ERROR token {time} expired") for time in TIMES for _ in range(20)]
    names = ["ada", "bo", "cy", "di", "ed"] * 2
    new = [line(61 + n / 10, "cart", f"ERROR cannot save the cart of {name}") for n, name in enumerate(names)]
    roll_up(tenant, logs=constant + new)
    (signal,) = signals_in(tenant, 60, 63)
    assert (signal.component.name, signal.summary[:14]) == ("cart", "10 error lines")
