"""MCP over streamable HTTP, at /t/{tenant}/mcp."""

from urllib.parse import urlsplit

import anyio
from mcp import types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from observability_assets.interfaces.mcp.server import server_for
from observability_assets.interfaces.web import access
from resources.lake.home import Home


class Assistants:
    def __init__(self, home: Home, on_loopback: bool) -> None:
        self._path, self._on_loopback = home.path, on_loopback
        server = server_for(home.path, lambda context: context.request.path_params["tenant"])
        # With no MCP sessions, every request shows its token, and any server of a cluster can answer it.
        self._transport = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        self.running = self._transport.run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await anyio.to_thread.run_sync(self._admit, Request(scope))
        except HTTPException as refusal:
            await _refusal(refusal)(scope, receive, send)
        else:
            await self._transport.handle_request(scope, receive, send)

    def _admit(self, request: Request) -> None:
        home, tenant = access.current_home(self._path), request.path_params["tenant"]
        if "Origin" in request.headers and request.headers["Origin"].lower() not in _own_origins(request, home):
            raise HTTPException(403, "a page of another site may not use MCP here")
        access.require(access.program_grant(request, home, tenant, self._on_loopback), "read", home, tenant)


def _own_origins(request: Request, home: Home) -> list[str]:
    """Not simply the Host header: a page whose name was pointed at this machine has that name in both."""
    urls = [home.settings.web.url, str(request.url) if access.is_loopback(request.url.hostname or "") else None]
    return [f"{parts.scheme}://{parts.netloc}".lower() for parts in map(urlsplit, filter(None, urls))]


def _refusal(refusal: HTTPException) -> Response:
    body = {"jsonrpc": "2.0", "id": None, "error": {"code": types.INVALID_REQUEST, "message": refusal.detail}}
    return JSONResponse(body, refusal.status_code, {"WWW-Authenticate": "Bearer"} if refusal.status_code == 401 else {})
