"""The two things that a series' labels may say of its meaning. Each is read only from keys that are known to say it."""

import re

_PAIR = re.compile(r'([^=,"]+)="((?:[^"\\]|\\.)*)"')
_STATUS = re.compile(r"(?i)(.*[._])?(status|(status|response)[._]?code)(_class)?|code|grpc_code|outcome|result")
# The server's own failures, in HTTP, gRPC and span metrics. A 4xx is the caller's.
_FAILED = re.compile(
    r"(?i)5(\d\d|xx)|(status_code_|server_)?error|fail(ed|ure)?|unknown|internal|unavailable|deadline_?exceeded|data_?loss"
)
_GRPC_FAILED = ("2", "4", "13", "14", "15")
_STATE = re.compile(r"(.*[._])?(mode|state)")


def is_failure(labels: str) -> bool:
    """Whether a count of requests is of those that failed. `labels` is the text in a name's braces."""
    return any(
        (key in ("error.type", "error_type") and value and not re.fullmatch(r"4\d\d", value))
        or (key.endswith("_class") and _STATUS.fullmatch(key) and value == "5")
        or (_STATUS.fullmatch(key) and (_FAILED.fullmatch(value) or ("grpc" in key and value in _GRPC_FAILED)))
        for key, value in _PAIR.findall(labels)
    )


def is_spare(labels: str) -> bool:
    """Whether a series is the unused part of a resource."""
    return any(value in ("idle", "free", "available") and _STATE.fullmatch(key) for key, value in _PAIR.findall(labels))
