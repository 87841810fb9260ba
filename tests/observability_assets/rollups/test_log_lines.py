import pyarrow as pa

from observability_assets.rollups import log_lines

ERRORS = [
    '{"level":50,"msg":"disk is full"}',
    '{"msg":"INFO is gone", "log.level": "error"}',
    '{"levelno": 40, "msg": "no room"}',
    '{"severityNumber":17,"body":"no room"}',
    '{"@t":"2024","@l":"Fatal","@m":"no room"}',
    '{"log":"{\\"severity\\":\\"error\\"}"}',
    '{"s":"E","msg":"no room"}',
    "ts=1 lvl=eror msg=full",
    "ts=1 level=3 msg=full",
    "E0517 09:30:00.000001 1 sync.go:12] no room",
    "<11>May 17 09:30:00 db1 no room",
    "[09:30:00 FTL] no room",
    "\x1b[31mERR\x1b[0m no room",
    "2024-05-17 09:30:00 E no room",
    "2024/05/17 09:30:00 [crit] 7#7: no room",
    "ERROR could not set level=info",
    '10.0.0.1 - - "GET /cart HTTP/1.1" 503 12',
    '{"method":"GET","path":"/cart","status":502}',
    'Get "http://cart/items": connection refused',
    '{"error":"no room"}',
    "sync failed: 0 of 3 replicas answer",
    "java.io.IOException: no room",
    "E20240517 09:30:00.000001 1 sync.cc:12] no room",
    "[2024-05-17 09:30:00] app.ALERT: no room",
    "2024-05-17T09:30:00Z E! no room",
    "[E 2024-05-17 09:30:00.123 App] no room",
    "E/Cart( 12): no room",
    "2024-05-17T09:30:00.000Z\tDPANIC\tno room",
    '{"request":{"level":"info"},"level":"error"}',
]
CALM = [
    '{"level":30,"msg":"request failed"}',
    '{"msg":"ERROR was expected","levelname":"INFO"}',
    '{"levelno": 30, "msg": "failed"}',
    '{"severity_number":3,"body":"failed"}',
    'ts=1 level=warn msg="fatal error"',
    "W0517 09:30:00.000001 1 sync.go:12] failed",
    "<14>May 17 09:30:00 db1 failed",
    "[09:30:00 WRN] failed",
    "\x1b[32mINFO\x1b[0m failed",
    "2024-05-17T09:30:00.000Z\tinfo\tretry after error",
    'INFO it said {"level":"error"}',
    "set compression level=3",
    '10.0.0.1 - - "GET /ERROR?q=ERROR HTTP/1.1" 200 512 "error-bot"',
    '{"request":"GET /cart","status":404,"note":"failed"}',
    "fetched https://cart/error and /var/log/error.log",
    '{"error":null,"exception":"","failed":false}',
    "done errors=0 failed=0 error= timeout=30s",
    "12 passed, 0 failed",
    "sent 503 letters",
    '{"reply":{"level":"error"},"level":"info"}',
    'msg="set level=error for db" level=info',
    '{"status":"info","message":"error budget is fine"}',
    "[2024-05-17 09:30:00] production.INFO: failed",
    "[2024-05-17 09:30:00,123: INFO/MainProcess] failed",
    "[09:30:00 VRB] failed",
    "DEBU[0001] failed",
    "FINE: failed",
]


def errors_among(messages, levels):
    patterns, _ = log_lines.sorted_out(pa.array(messages), pa.array(levels, pa.string()).dictionary_encode())
    return patterns.is_valid().to_pylist()


def test_a_line_is_judged_by_its_level_then_its_status_then_its_words():
    lines = ERRORS + CALM
    found = errors_among(lines, [None] * len(lines))
    assert [line for line, is_error in zip(lines, found, strict=True) if is_error] == ERRORS


def test_the_level_column_wins_unless_it_is_unclear():
    errors, calm, unclear = ["50", "60", "3", "17", "e", "ftl"], ["40", "30", "20", "6", "9", "wrn"], ["0", "unknown"]
    levels = errors + calm + unclear
    assert errors_among(["no room"] * len(levels), levels) == [level in errors for level in levels]
    assert errors_among(["it failed"] * len(levels), levels) == [level not in calm for level in levels]


def test_no_lines_and_empty_lines_are_no_errors():
    assert errors_among(pa.array([], pa.string()), []) == []
    assert errors_among(["", ""], [None, None]) == [False, False]
