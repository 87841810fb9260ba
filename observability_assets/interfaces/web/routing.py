"""The pages and the JSON API, which are the same views behind the same guard."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from urllib.parse import parse_qsl, quote

import anyio
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from observability_assets.interfaces.web import (
    access,
    graph_pages,
    incident_forms,
    incident_lists,
    incident_pages,
    provenance_pages,
    questions,
    signing_in,
)
from observability_assets.interfaces.web.bodies import read_body
from observability_assets.interfaces.web.site import HEADERS, Done, Page, Site, Visit, as_json, is_api, send
from resources.config.errors import InputError
from resources.lake.home import Home
from resources.lake.tenant import open_lake

View = Callable[[Visit], Page | Done | Response]
Handler = Callable[[Request, Home, dict[str, object]], Response]
VIEWS: dict[tuple[str, str], View] = {
    ("GET", "incidents"): incident_lists.incidents,
    ("GET", "review"): incident_lists.review,
    ("GET", "incidents/{id}"): incident_pages.incident,
    ("GET", "incidents/{id}/postmortem.md"): incident_pages.postmortem,
    ("GET", "incidents/{id}/report.html"): incident_pages.saved_report,
    ("POST", "incidents/{id}/investigate"): incident_forms.investigate,
    ("POST", "incidents/{id}/verdict"): incident_forms.verdict,
    ("POST", "incidents/{id}/history"): incident_forms.act,
    ("POST", "incidents/{id}/questions"): questions.ask,
    ("GET", "incidents/{id}/provenance"): provenance_pages.of_incident,
    ("GET", "provenance"): provenance_pages.of_fact,
    ("GET", "component"): graph_pages.component,
    ("GET", "knowledge"): graph_pages.knowledge,
    ("GET", "sparql"): graph_pages.query,
}
MAX_FORM = 256 << 10


class Pages:
    def __init__(self, home: Home, on_loopback: bool, dagster_url: str | None) -> None:
        self._path, self._on_loopback, self._dagster_url = home.path, on_loopback, dagster_url

    def routes(self) -> list[Route]:
        handlers: dict[tuple[str, str], Handler] = {
            ("GET", "/"): self._tenants,
            ("GET", "/api/tenants"): self._tenants,
            ("GET", "/t/{tenant}"): _to_incidents,
            ("GET", "/t/{tenant}/"): _to_incidents,
            ("GET", "/sign-in"): signing_in.form,
            ("POST", "/sign-in"): signing_in.sign_in,
            ("POST", "/sign-out"): signing_in.sign_out,
        }
        for (method, path), view in VIEWS.items():
            handlers |= {(method, f"{root}/t/{{tenant}}/{path}"): partial(self._visit, view) for root in ("", "/api")}
        return [Route(path, partial(self._serve, each), methods=[method]) for (method, path), each in handlers.items()]

    async def _serve(self, handler: Handler, request: Request) -> Response:
        # A handler fills this in as it learns who is asking, so that a refusal has the same header as a page.
        request.state.site = Site()
        try:
            sent = await _sent(request) if request.method == "POST" else {}
            response = await anyio.to_thread.run_sync(self._handle, handler, request, sent)
        except HTTPException as refusal:
            response = _refusal(request, refusal.status_code, refusal.detail)
        except InputError as error:
            response = _refusal(request, 400, str(error))
        response.headers.update(HEADERS)
        return response

    def _handle(self, handler: Handler, request: Request, sent: dict[str, object]) -> Response:
        home = access.current_home(self._path)
        try:
            return handler(request, home, sent)
        except HTTPException as refusal:
            if refusal.status_code != 401 or is_api(request):
                raise
            return signing_in.form_in_place(request, home, sent)

    def _visit(self, view: View, request: Request, home: Home, sent: dict[str, object]) -> Response:
        grant = access.page_grant(request, home, name := request.path_params["tenant"], self._on_loopback)
        request.state.site = site = signing_in.site_for(request, home, grant)
        access.require(grant, "read", home, name)
        request.state.site = site = replace(
            site, tenant=name, dagster=home.settings.web.dagster_url or self._dagster_url
        )
        if request.method == "POST":
            access.require(grant, "judge", home, name)
            sent = {**sent, "by": grant.who} if grant.who else sent
        asked = {**request.query_params, **request.path_params}
        with open_lake(home) as lake:
            reply = view(Visit(lake.tenant(name), asked, sent))
        if isinstance(reply, Done):
            response = as_json(reply.data) if is_api(request) else reply.redirect()
            response.background = BackgroundTask(reply.afterwards) if reply.afterwards else None
            return response
        return send(request, reply, site) if isinstance(reply, Page) else reply

    def _tenants(self, request: Request, home: Home, sent: dict[str, object]) -> Response:
        request.state.site = site = signing_in.site_for(request, home, access.identity(request, home))
        names = access.readable_tenants(request, home, self._on_loopback)
        with open_lake(home) as lake:
            return send(request, incident_lists.overview([lake.tenant_to_fill(name) for name in names]), site)


def _to_incidents(request: Request, home: Home, sent: dict[str, object]) -> Response:
    return RedirectResponse(f"/t/{quote(request.path_params['tenant'], safe='')}/incidents", 303)


async def _sent(request: Request) -> dict[str, object]:
    access.refuse_cross_site(request, is_form=not is_api(request))
    body = await read_body(request, MAX_FORM)
    if not is_api(request):
        return dict(parse_qsl(body.decode(errors="replace")))
    try:
        return dict(json.loads(body or "{}").items())
    except (ValueError, AttributeError, RecursionError):
        raise InputError("the body must be a JSON object") from None


def _refusal(request: Request, status: int, why: str) -> Response:
    return send(request, Page("refusal.html", {"error": why}, status), request.state.site)
