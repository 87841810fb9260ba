"""PagerDuty's v3 webhooks. Their signature is all that admits them."""

from collections.abc import Callable
from pathlib import Path

import anyio
import polars as pl
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from observability_assets.interfaces.web.bodies import read_body
from observability_assets.lake import pagerduty_incidents
from observability_assets.lake.deliveries import Receipt
from resources.config.errors import InputError
from resources.lake.home import Home, open_home
from resources.lake.tenant import open_lake
from resources.on_call import pagerduty

# PagerDuty sends nothing larger.
MAX_BODY = 256 << 10


async def receive(path: Path, on_rows: Callable[[str, str], None], request: Request) -> Response:
    """PagerDuty tries again after a 503. After three 4xx in a row it stops sending for a day."""
    name = request.path_params["tenant"]
    try:
        home, body = open_home(path), await read_body(request, MAX_BODY)
        settings = home.settings.tenants[name].pagerduty if name in home.settings.tenants else None
        if not (settings and pagerduty.is_signed(settings, request.headers, body)):
            raise HTTPException(401, "X-PagerDuty-Signature does not match this tenant's signing secret")
        receipt = await anyio.to_thread.run_sync(_store, home, name, body)
    except HTTPException as refusal:
        return JSONResponse({"message": refusal.detail}, refusal.status_code)
    except InputError:
        return JSONResponse({"message": "the settings or a secret cannot be read; run `ontoscope doctor`"}, 503)
    except (OSError, pl.exceptions.ComputeError):
        return JSONResponse({"message": "the rows could not be stored"}, 503)
    if receipt.rows:
        on_rows(name, "alerts")
    return JSONResponse({"rows": receipt.rows, "rejected": receipt.rejected, "first_reject": receipt.first_reject}, 202)


def _store(home: Home, name: str, body: bytes) -> Receipt:
    try:
        event = pagerduty.event_in(body)
    except InputError as error:
        raise HTTPException(400, str(error)) from None
    if not event:
        return Receipt(0, 0, None, [])
    with open_lake(home) as lake:
        return pagerduty_incidents.receive(lake.tenant(name), event)
