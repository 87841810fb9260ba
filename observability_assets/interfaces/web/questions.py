"""The form with which people ask about an incident."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pydantic import BaseModel
from starlette.exceptions import HTTPException

from observability_assets import on_demand
from observability_assets.feedback import typed
from observability_assets.interfaces.web import incident_pages
from observability_assets.interfaces.web.fields import checked
from observability_assets.interfaces.web.site import STILL, Done, Page, Visit
from observability_assets.investigation import bundle
from observability_assets.investigation.follow_up.asking import Unanswered
from resources.config.errors import InputError

# A question holds a thread that the pages and receivers share, and one of the model's few calls in flight.
MAX_WAITING, MAX_WAITING_A_TENANT = 4, 2
_lock, _waiting = threading.Lock(), list[str]()


class GivenQuestion(BaseModel, extra="forbid"):
    question: str = ""
    by: str = ""


class _Busy(InputError):
    pass


def ask(visit: Visit) -> Done | Page:
    """A question that gets no answer comes back in its form."""
    tenant, found = visit.tenant, incident_pages.incident_of(visit)
    if not bundle.stored(tenant, found.id):
        raise HTTPException(404, "this incident has not been investigated yet")
    try:
        given = checked(GivenQuestion, visit.sent)
        with _turn(tenant.name):
            exchange = on_demand.ask(tenant, found, given.question, given.by)
    except InputError as error:
        page = incident_pages.incident(visit)
        shown = {**page.shown, "draft": visit.sent, "unanswered": True}
        return replace(page, status=_status_of(error), error=str(error), shown=shown)
    where = f"{'?' + STILL if STILL in visit.asked else ''}#question-{exchange.id}"
    return Done(f"/t/{tenant.name}/incidents/{found.id}{where}", exchange, by=typed.name(given.by))


@contextmanager
def _turn(tenant: str) -> Iterator[None]:
    with _lock:
        if len(_waiting) >= MAX_WAITING or _waiting.count(tenant) >= MAX_WAITING_A_TENANT:
            raise _Busy("the model is busy with other questions; ask again in a moment")
        _waiting.append(tenant)
    try:
        yield
    finally:
        with _lock:
            _waiting.remove(tenant)


def _status_of(error: InputError) -> int:
    if isinstance(error, Unanswered):
        return 429 if error.cause == "budget" else 503
    return 429 if isinstance(error, _Busy) else 400
