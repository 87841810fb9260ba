"""The pages and the JSON API, which are the same views behind the same guard."""

import json
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl

import anyio
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from observability_assets.interfaces.web import access, graph_pages, incident_pages, sessions
from observability_assets.interfaces.web.site import HEADERS, Done, Page, Visit, as_json, is_api, send
from resources.config.errors import InputError
from resources.lake.home import Home, open_home
from resources.lake.tenant import open_lake

View = Callable[[Visit], Page | Done | Response]
Handler = Callable[[Request, Home, dict[str, object]], Response]
VIEWS: dict[tuple[str, str], View] = {
    ("GET", "incidents"): incident_pages.incidents,
    ("GET", "incidents/{id}"): incident_pages.incident,
    ("GET", "incidents/{id}/postmortem.md"): incident_pages.postmortem,
    ("GET", "incidents/{id}/report.html"): incident_pages.saved_report,
    ("POST", "incidents/{id}/investigate"): incident_pages.investigate,
    ("POST", "incidents/{id}/verdict"): incident_pages.verdict,
    ("GET", "incidents/{id}/provenance"): graph_pages.provenance,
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
            ("POST", "/sign-in"): self._sign_in,
            ("POST", "/sign-out"): self._sign_out,
        }
        for (method, path), view in VIEWS.items():
            handlers |= {(method, f"{root}/t/{{tenant}}/{path}"): partial(self._visit, view) for root in ("", "/api")}
        return [Route(path, partial(self._serve, each), methods=[method]) for (method, path), each in handlers.items()]

    async def _serve(self, handler: Handler, request: Request) -> Response:
        try:
            sent = await _sent(request) if request.method == "POST" else {}
            response = await anyio.to_thread.run_sync(handler, request, self._home(), sent)
        except HTTPException as refusal:
            response = _refusal(request, refusal.status_code, refusal.detail)
        except InputError as error:
            response = _refusal(request, 400, str(error))
        response.headers.update(HEADERS)
        return response

    def _home(self) -> Home:
        try:
            (home := open_home(self._path)).settings  # noqa: B018
        # Its message names paths and tenants, and nobody is admitted yet.
        except InputError:
            raise HTTPException(503, "the settings cannot be read; run `ontoscope doctor`") from None
        return home

    def _visit(self, view: View, request: Request, home: Home, sent: dict[str, object]) -> Response:
        access.admit_reader(request, home, name := request.path_params["tenant"], self._on_loopback)
        with open_lake(home) as lake:
            reply = view(Visit(lake.tenant(name), {**request.query_params, **request.path_params}, sent))
        if isinstance(reply, Done):
            response = as_json(reply.data) if is_api(request) else RedirectResponse(reply.location, 303)
            response.background = BackgroundTask(reply.afterwards) if reply.afterwards else None
            return response
        dagster = home.settings.web.dagster_url or self._dagster_url
        return send(request, reply, name, dagster) if isinstance(reply, Page) else reply

    def _tenants(self, request: Request, home: Home, sent: dict[str, object]) -> Response:
        names = access.readable_tenants(request, home, self._on_loopback)
        with open_lake(home) as lake:
            return send(request, incident_pages.overview([lake.tenant_to_fill(name) for name in names]))

    def _sign_in(self, request: Request, home: Home, sent: dict[str, object]) -> Response:
        token, wanted = str(sent.get("token", "")).strip(), str(sent.get("next", ""))
        if not (name := access.tenant_of(home, token)):
            return send(request, Page("sign_in.html", {"next": wanted, "error": "That token opens nothing here."}, 401))
        response = RedirectResponse(wanted if wanted.startswith(f"/t/{name}/") else f"/t/{name}/incidents", 303)
        secure = request.headers.get("Origin", "").startswith("https:")
        session = sessions.session_for(token)
        response.set_cookie(sessions.COOKIE_PREFIX + name, session, sessions.SECONDS, secure=secure, httponly=True)
        return response

    def _sign_out(self, request: Request, home: Home, sent: dict[str, object]) -> Response:
        response = RedirectResponse("/", 303)
        for name in {sessions.COOKIE_PREFIX + each for each in home.settings.tenants} & request.cookies.keys():
            response.delete_cookie(name)
        return response


async def _sent(request: Request) -> dict[str, object]:
    access.refuse_cross_site(request, is_form=not is_api(request))
    body = await access.read_body(request, MAX_FORM)
    if not is_api(request):
        return dict(parse_qsl(body.decode(errors="replace")))
    try:
        return dict(json.loads(body or "{}").items())
    except (ValueError, AttributeError, RecursionError):
        raise InputError("the body must be a JSON object") from None


def _refusal(request: Request, status: int, why: str) -> Response:
    if status == 401 and not is_api(request):
        here = f"{request.url.path}?{request.url.query}" if request.url.query else request.url.path
        return send(request, Page("sign_in.html", {"next": here if request.method == "GET" else "", "error": ""}, 401))
    return send(request, Page("refusal.html", {"error": why}, status))
