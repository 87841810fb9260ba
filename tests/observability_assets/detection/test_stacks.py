import json

import pytest

from observability_assets.detection.stacks import root_exception
from observability_assets.kubernetes.logs import MAX_LINE, Line
from observability_assets.reports.first_screen import first_screen
from tests.reports import report_on
from tests.telemetry import T0, line, prepare_for_ranking, window
from tests.traffic import END, START, answer_to, summaries

FRAMES = "".join(f"\tat com.shop.cart.CartService.step{n}(CartService.java:{n})\n" for n in range(20))
REFUSED = "java.net.ConnectException: Connection refused: db/10.0.0.7:5432"
JAVA = (
    f"org.springframework.web.util.NestedServletException: Request processing failed\n{FRAMES}"
    f"Caused by: org.hibernate.JDBCConnectionException: no connection\n{FRAMES}\t... 41 more\n"
    f"Caused by: {REFUSED}\n{FRAMES}"
    f"\tSuppressed: java.io.IOException: not closed\n\t{FRAMES}\tCaused by: java.io.EOFException\n\t\t... 3 more\n"
)
PYTHON = """Traceback (most recent call last):
  File "cart.py", line 2, in region
    return address["region"]
           ~~~~~~~^^^^^^^^^^
KeyError: 'region'

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "cart.py", line 9, in get
RuntimeError: no cart
"""
DOTNET = """System.InvalidOperationException: No cart
 ---> Npgsql.NpgsqlException (0x80004005): Failed to connect
 ---> System.Net.Sockets.SocketException (111): Connection refused
   at Npgsql.Connector.Connect()
   --- End of inner exception stack trace ---
   at Shop.Cart.Get() in /src/Cart.cs:line 12"""
SOCKET = "System.Net.Sockets.SocketException (111): Connection refused"


@pytest.mark.parametrize(
    ("text", "root"),
    [
        (JAVA, REFUSED),
        (JAVA.replace("\n", "\r\n"), REFUSED),
        (json.dumps({"level": "ERROR", "stack_trace": JAVA, "thread": "main"}), REFUSED),
        (" ".join(JAVA.partition("\tSuppressed")[0].split()), REFUSED),
        (f"ERROR No cart\njava.lang.NullPointerException: region\n{FRAMES}", "java.lang.NullPointerException: region"),
        (PYTHON, "KeyError: 'region'"),
        (json.dumps({"exc_info": PYTHON.partition("\n\n")[0], "level": "error"}), "KeyError: 'region'"),
        (DOTNET, SOCKET),
        (DOTNET.replace("\n --->", " --->"), SOCKET),
        ("ERROR the outage was caused by: nobody knows", None),
        ("ERROR state pending ---> failed", None),
        ('Traceback (most recent call last):\n  File "cart.py", line 2, in reg', None),
    ],
)
def test_the_root_exception_of(text, root):
    assert root_exception(text) == root


def error_lines(tenant, message, **columns):
    """Cart writes it ten times a minute in the window. Returns the evidence's summary and its example lines."""
    times = [tenth / 10 for tenth in range(10 * END)]
    logs = [line(at, "cart", message(at), **columns) if at >= START else line(at, "cart", "fine") for at in times]
    prepare_for_ranking(tenant, logs=logs)
    report = report_on(tenant, window(START, END))
    (key,) = report.answer.causes[0].evidence
    return report.answer.evidence[key].summary, [each.message for each in report.exhibits[key].lines]


def test_error_lines_keep_their_root_exception_in_place_of_frames(tenant):
    summary, examples = error_lines(tenant, lambda _: f"ERROR No cart\n{JAVA}")
    outer = "ERROR No cart org.springframework.web.util.NestedServletException: Request processing failed"
    assert summary == f"30 error lines, where 0 would be usual: {outer}; root exception: {REFUSED}"
    assert [each.endswith(f"…\nRoot exception: {REFUSED}") for each in examples] == [True] * 3


def test_the_first_screen_has_room_for_the_root_alone(tenant):
    error_lines(tenant, lambda _: f"ERROR No cart\n{JAVA}")
    behind = first_screen(report_on(tenant, window(START, END)), None).behind
    assert behind == [("Error", REFUSED)]


def test_a_stack_may_be_an_attribute_of_its_line(tenant):
    summary, examples = error_lines(
        tenant, lambda _: "\x1b[31mERROR\x1b[0m No cart", attributes=json.dumps({"exception.stacktrace": PYTHON})
    )
    assert summary.endswith("usual: ERROR No cart; root exception: KeyError: 'region'")
    assert [each.endswith("No cart\nRoot exception: KeyError: 'region'") for each in examples] == [True] * 3


def test_lines_that_begin_alike_may_differ_in_their_root(tenant):
    rare = JAVA.replace(REFUSED, "java.lang.OutOfMemoryError")
    summary, _ = error_lines(tenant, lambda at: "ERROR " + (rare if at > 10.5 else JAVA.replace(".7:", f".{at}:")))
    assert "; commonest root exception: java.net.ConnectException" in summary


def test_a_root_that_the_line_begins_with_is_not_said_twice(tenant):
    summary, _ = error_lines(tenant, lambda _: f"java.lang.IllegalStateException: cart 7 is locked\n{FRAMES}")
    assert summary.endswith("usual: java.lang.IllegalStateException: cart # is locked")


def test_failed_spans_keep_their_root_exception(tenant):
    thrown = {"exception_type": "NestedServletException", "exception_message": "failed", "exception_stacktrace": JAVA}

    def play(request):
        request.add("cart", "GET /", failed=request.is_late, **(thrown if request.is_late else {}))

    said = f"100% of the failures: NestedServletException: failed; root exception: {REFUSED}"
    assert said in summaries(answer_to(tenant, play))


def test_a_kubernetes_finding_quotes_the_root_exception():
    said = Line(None, T0, JAVA[:MAX_LINE], JAVA).quote
    assert said.endswith(f"NestedServletException: Request processing failed; root exception: {REFUSED}")
