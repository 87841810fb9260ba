"""HTTP for pollers: credentials from the environment, bounded in time, size and tries."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, stop_before_delay

from resources.config.errors import InputError
from resources.config.retry_after import retry_after
from resources.config.source_settings import Server, secret
from resources.sources.text_file import WHOLE_FILE_CHARACTERS

TRIES = 3
FIRST_PAUSE_SECONDS = 0.5
# A source with more pages than this for one hour is cut short.
MAX_REQUESTS = 500
_BUSY = (500, 502, 503, 504)
_NOT_BLANK = re.compile(r"\S")


class Refusal(InputError):
    """The server is up, and will not answer this request."""


class TooLarge(Refusal):
    """A shorter window may do."""


class NotFound(InputError):
    """No such path, or nothing at it."""


class TimedOut(InputError):
    """The server took the request, and was too slow."""


class Unavailable(InputError):
    """Another try may do."""

    def __init__(self, problem: str, retry_after: float | None = None) -> None:
        super().__init__(problem)
        self.retry_after = retry_after


class Down(Unavailable):
    """The server cannot be reached or asks for a pause, so no other request would fare better."""


_FAILURES = {400: Refusal, 404: NotFound, 422: Refusal}


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, Unavailable) and error.retry_after is not None:
        return error.retry_after
    return FIRST_PAUSE_SECONDS * state.attempt_number


@dataclass(frozen=True)
class Reply:
    body: bytes
    headers: Mapping[str, str]
    # A streamed reply is several JSON documents in a row.
    documents: list[Any]

    @property
    def value(self) -> Any:
        if len(self.documents) != 1:
            raise InputError("the reply is empty, or is not one JSON document; check the URL")
        return self.documents[0]


def _documents(text: str) -> list[Any]:
    documents, position = list[Any](), 0
    while start := _NOT_BLANK.search(text, position):
        document, position = json.JSONDecoder().raw_decode(text, start.start())
        documents.append(document)
    return documents


class Client:
    def __init__(self, http: httpx.Client, source: Server, secrets: list[str]) -> None:
        self._http, self._source, self._secrets = http, source, secrets
        self.requests = 0

    def get(self, path: str, parameters: Mapping[str, Any] | None = None) -> Reply:
        self.requests += 1
        if self.requests > MAX_REQUESTS:
            raise InputError(f"stopped after {MAX_REQUESTS} requests for one hour; narrow the query")
        return self.get_uncounted(path, parameters)

    def get_uncounted(self, path: str, parameters: Mapping[str, Any] | None = None) -> Reply:
        """For a poller with a limit of its own. All tries of a request share one deadline."""
        retrying = Retrying(
            retry=retry_if_exception_type(Unavailable),
            wait=_pause,
            stop=stop_after_attempt(TRIES) | stop_before_delay(self._source.timeout_seconds),
            reraise=True,
        )
        return retrying(self._get_once, path, parameters, time.monotonic() + self._source.timeout_seconds)

    def _get_once(self, path: str, parameters: Mapping[str, Any] | None, deadline: float) -> Reply:
        try:
            response, body = self._fetch(path, parameters, deadline)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Down(f"cannot be reached ({self._clean(str(error))})") from None
        except httpx.TimeoutException:
            raise TimedOut(f"no full answer within {self._source.timeout_seconds:g} s") from None
        except httpx.HTTPError as error:
            raise Unavailable(f"cannot be reached ({self._clean(str(error))})") from None
        # MediaWiki asks for a pause with a status of 200.
        if (wait := retry_after(response.headers)) is not None or response.status_code == 429:
            raise Down(self._describe(response, body), wait)
        if response.status_code in _BUSY:
            raise Unavailable(self._describe(response, body))
        return self._reply(response, body)

    def _fetch(self, path: str, parameters: Mapping[str, Any] | None, deadline: float) -> tuple[httpx.Response, bytes]:
        url, body = self._source.url + path, bytearray()
        with self._http.stream("GET", url, params=parameters, timeout=deadline - time.monotonic()) as response:
            for piece in response.iter_bytes():
                body += piece
                if len(body) >= WHOLE_FILE_CHARACTERS:
                    raise TooLarge(f"a reply is over {WHOLE_FILE_CHARACTERS >> 20} MiB")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("too slow")
        return response, bytes(body)

    def _reply(self, response: httpx.Response, body: bytes) -> Reply:
        if not response.is_success:
            raise _FAILURES.get(response.status_code, InputError)(self._describe(response, body))
        try:
            return Reply(body, response.headers, _documents(body.decode("utf-8-sig", errors="replace")))
        except ValueError:
            raise InputError("the reply is cut short, or is not JSON; check the URL") from None

    def _describe(self, response: httpx.Response, body: bytes) -> str:
        said = "" if "html" in response.headers.get("Content-Type", "") else body[:4096].decode(errors="replace")
        return f"HTTP {response.status_code} {response.reason_phrase} {self._clean(said)}".strip()

    def _clean(self, text: str) -> str:
        for each in self._secrets:
            text = text.replace(each, "[secret]")
        return text[:200]


@contextmanager
def connect(source: Server, contact: str | None = None) -> Iterator[Client]:
    product = f"Ontoscope/{version('ontoscope')}"
    headers = {"User-Agent": f"{product} ({contact})" if contact else product, **source.headers}
    token, password = (name and secret(name) for name in (source.token_env, source.password_env))
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    auth = (source.username or "", password) if password else None
    with httpx.Client(headers=headers, auth=auth) as http:
        yield Client(http, source, [each for each in (token, password) if each])
