"""What a page is given, and how it is sent: as HTML, or as JSON under /api."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from urllib.parse import quote, unquote, urlencode

from jinja2 import ChoiceLoader, Environment, PackageLoader
from pydantic_core import to_json
from pyoxigraph import NamedNode
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from observability_assets.interfaces.web.access import Grant
from observability_assets.investigation.recall import own_id
from observability_assets.knowledge.documents import folder_id
from observability_assets.reports import rendering
from observability_assets.slices.metrics.explanation import level
from ontology.vocabulary import shorten
from resources.config.clock import iso
from resources.lake.tenant import Tenant

HEADERS = {
    # The rest of the policy is in the page, so that a saved report has it too.
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
STILL = "still"
# It fills in the name that was last typed, and proves nothing.
NAME_COOKIE, NAME_SECONDS = "typed-name", 365 * 24 * 3600


@dataclass(frozen=True)
class Site:
    """Makes a page's links, and says who is reading it."""

    tenant: str | None = None
    grant: Grant = field(default_factory=Grant)
    dagster: str | None = None
    # Where the header's links lead, if it has them.
    sign_in: str | None = None
    proxy_sign_out: str | None = None

    @property
    def base(self) -> str:
        return f"/t/{self.tenant}"

    def component(self, name: str, at: datetime | None = None) -> str:
        return f"{self.base}/component?" + urlencode({"name": name, **({"at": iso(at)} if at else {})})

    def fact(self, iri: str, hour: datetime | None = None) -> str:
        return f"{self.base}/provenance?" + urlencode({"fact": iri, **({"hour": iso(hour)} if hour else {})})

    def evidence(self, incident: str, key: str) -> str:
        return f"{self.base}/incidents/{quote(incident, safe='')}/provenance?" + urlencode({"evidence": key})

    def triples_of(self, graph: str) -> str:
        query = f"SELECT ?s ?p ?o {{ GRAPH {NamedNode(graph)} {{ ?s ?p ?o }} }} ORDER BY ?s ?p ?o"
        return f"{self.base}/sparql?" + urlencode({"query": query})

    def facts_on(self, component: str, as_of: datetime | None) -> str:
        query = (
            f"SELECT ?at ?what ?fact {{\n  ?fact corr:component/ops:instanceOf? {NamedNode(component)} ;\n"
            "    corr:at ?at ; corr:summary|slack:text ?what .\n}\nORDER BY DESC(?at)"
        )
        return f"{self.base}/sparql?" + urlencode({"query": query, "as_of": iso(as_of) if as_of else ""})

    def source(self, source_id: str, origin: str | None = None) -> str:
        if source_id.startswith(own := own_id("")):
            return f"{self.base}/incidents/{quote(source_id.removeprefix(own), safe='')}"
        folder = {"folder": folder_id(origin)} if origin else {}
        return f"{self.base}/knowledge?" + urlencode({"source_id": source_id, **folder})


@dataclass(frozen=True)
class Visit:
    tenant: Tenant
    # From the path and the query.
    asked: Mapping[str, str]
    # A form's fields, or a JSON body.
    sent: Mapping[str, object]


@dataclass(frozen=True)
class Page:
    template: str
    data: Mapping[str, object]
    status: int = 200
    # For the template alone, and so no part of the JSON.
    shown: Mapping[str, object] = field(default_factory=dict)
    # Why a form was refused. It is then all that the JSON has.
    error: str = ""
    # It loads itself again after so many seconds. It must then have a link that stops that, with `STILL` in its query.
    refresh_seconds: int | None = None


@dataclass(frozen=True)
class Done:
    """A change of state. A browser is sent on, and `afterwards` runs once it has been answered."""

    location: str
    data: object
    afterwards: Callable[[], object] | None = None
    # Who did it.
    by: str = ""

    def redirect(self) -> Response:
        response = RedirectResponse(self.location, 303)
        if self.by:
            response.set_cookie(NAME_COOKIE, quote(self.by), NAME_SECONDS, httponly=True)
        return response


def is_api(request: Request) -> bool:
    return request.url.path.startswith("/api/")


def as_json(data: object, status: int = 200) -> Response:
    return Response(to_json(data), status, media_type="application/json")


def send(request: Request, page: Page, site: Site) -> Response:
    if is_api(request):
        return as_json({"error": page.error} if page.error else page.data, page.status)
    variables = {"site": site, "who": site.grant.who, "may_judge": "judge" in site.grant.scopes}
    variables |= {"last_name": unquote(request.cookies.get(NAME_COOKIE, "")), "error": page.error}
    refreshing = page.refresh_seconds and request.method == "GET" and STILL not in request.query_params
    variables |= {"refreshing": bool(refreshing), "still": f"?{STILL}" if page.refresh_seconds else ""}
    # With the path given, a browser loads the page again although its address has a fragment.
    headers = {"Refresh": f"{page.refresh_seconds}; url={quote(request.url.path)}"} if refreshing else {}
    return HTMLResponse(
        _templates().get_template(page.template).render({**variables, **page.data, **page.shown}), page.status, headers
    )


@cache
def _templates() -> Environment:
    shared = rendering.pages()
    assert shared.loader
    environment = shared.overlay(loader=ChoiceLoader([PackageLoader(__package__), shared.loader]))
    environment.filters["shorten"] = shorten
    environment.filters["level"] = level
    return environment
