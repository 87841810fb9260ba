"""Sends a request, and again if its server is busy."""

from collections.abc import Callable

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, retry_if_result

from resources.config.errors import InputError
from resources.config.retry_after import retry_after

# Between tries.
PAUSES_SECONDS = (1, 3)
# A server that asks for a longer pause is not tried again in this run.
MAX_PAUSE_SECONDS = 60
TIMEOUT_SECONDS = 10
_BUSY = (429, 500, 502, 503, 504)
_UNREACHABLE = (httpx.HTTPError, httpx.InvalidURL)
# After these, the server cannot have acted on the request.
_TURNED_AWAY, _NEVER_SENT = (429,), (httpx.ConnectError, httpx.ConnectTimeout)


class Unavailable(InputError):
    """The server is down or busy, so other requests to it would fare no better."""


def send(server: str, request: Callable[[], httpx.Response], repeatable: bool = True) -> httpx.Response:
    """A URL may be a secret, so errors say only `server`. If it is not `repeatable`, it never takes effect twice."""
    statuses, errors = (_BUSY, _UNREACHABLE) if repeatable else (_TURNED_AWAY, _NEVER_SENT)
    retrying = Retrying(
        retry=retry_if_exception_type(errors) | retry_if_result(lambda response: response.status_code in statuses),
        wait=_pause,
        stop=lambda state: state.attempt_number > len(PAUSES_SECONDS) or state.upcoming_sleep > MAX_PAUSE_SECONDS,
        # The last try's response or error stands.
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    try:
        response: httpx.Response = retrying(request)
    except _UNREACHABLE as error:
        problem = f"cannot be reached ({type(error).__name__})"
    else:
        if response.status_code not in _BUSY:
            return response
        problem = f"answered HTTP {response.status_code}"
        if (asked := _asked(response)) > MAX_PAUSE_SECONDS:
            problem += f", and asks for a pause of {asked:.0f} s"
    # Raised out here, so that httpx's error, which may hold the URL, is not chained to it.
    raise Unavailable(f"{server} {problem}")


def _pause(state: RetryCallState) -> float:
    """Ours, or longer if the server asks. Tenacity wants one after the last try too."""
    ours = PAUSES_SECONDS[min(state.attempt_number, len(PAUSES_SECONDS)) - 1]
    return max(ours, _asked(state.outcome.result()) if state.outcome and not state.outcome.failed else 0)


def _asked(response: httpx.Response) -> float:
    # PagerDuty says when its limit is reset, and sends no Retry-After.
    reset = response.headers.get("ratelimit-reset", "") if response.status_code == 429 else ""
    return retry_after({"retry-after": reset, **response.headers}) or 0
