"""A MediaWiki's admin log and incident pages, through `api.php`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from resources.config.clock import HOUR, iso, parse_time
from resources.config.errors import InputError
from resources.config.source_settings import MediaWiki
from resources.sources import reports, sal
from resources.sources.pollers.client import Client, connect
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading

# With `maxlag`, a busy wiki asks us to wait.
_QUERY = {"action": "query", "format": "json", "formatversion": 2, "maxlag": 5, "prop": "revisions"}
_CONTENT = {"rvprop": "ids|timestamp|content", "rvslots": "main"}
# The most pages whose content one request may ask for.
BATCH = 50


def tables(source: MediaWiki) -> list[str]:
    pages = {"changes": source.log_page, "reports": source.incident_prefix}
    return [table for table, page in pages.items() if page]


def poll(source: MediaWiki, visit: Visit) -> Iterator[Reading]:
    with connect(source, source.contact) as client:
        if source.log_page:
            yield _log(client, source.log_page, visit)
        if source.incident_prefix:
            yield from _reports(client, source.incident_prefix, visit)


def _log(client: Client, title: str, visit: Visit) -> Reading:
    """The page as it was just after the window, since old entries move to archives."""
    then = {"rvlimit": 1, "rvdir": "older", "rvstart": f"{visit.window.end + HOUR:%Y-%m-%dT%H:%M:%SZ}"}
    page = next(_pages(client, {"titles": title, "redirects": 1, **then, **_CONTENT}))
    if not page.get("revisions"):
        raise InputError(f"the wiki had no page {title!r} at {iso(visit.window.end)}")
    (reading,) = sal.read(visit.save(_text(page), "log.wiki"), visit.options)
    first, last = (pl.lit(f"{moment:%Y-%m-%d %H:%M}") for moment in (visit.window.start, visit.window.end))
    closed = visit.window.end.minute == 0 and visit.window.end.second == 0
    inside = pl.col("time").is_between(first, last, closed="left" if closed else "both")
    return replace(reading, chunks=(chunk.filter(inside) for chunk in reading.chunks))


def _reports(client: Client, prefix: str, visit: Visit) -> Iterator[Reading]:
    listing = {"generator": "allpages", "gapprefix": prefix, "gaplimit": "max", "gapfilterredir": "nonredirects"}
    edited = [
        str(revision["revid"])
        for page in _pages(client, {**listing, "rvprop": "ids|timestamp"})
        for revision in page.get("revisions", [])
        if visit.memory.get(page["title"]) != revision["revid"] and parse_time(revision["timestamp"]) >= visit.earliest
    ]
    for first in range(0, len(edited), BATCH):
        pages = _pages(client, {"revids": "|".join(edited[first : first + BATCH]), **_CONTENT})
        for page in (page for page in pages if page.get("revisions")):
            name, revision = re.sub(r"[^\w-]+", "_", page["title"].removeprefix(prefix))[:80], page["revisions"][0]
            for reading in reports.read_wikitext(visit.save(_text(page), f"{name or 'page'}.wiki"), visit.options):
                written = pl.lit(revision["timestamp"])
                yield replace(reading, chunks=(chunk.with_columns(known_at=written) for chunk in reading.chunks))
            visit.memory[page["title"]] = revision["revid"]


def _pages(client: Client, parameters: dict[str, Any]) -> Iterator[dict[str, Any]]:
    more: dict[str, str] | None = {}
    while more is not None:
        reply = client.get("", {**_QUERY, **parameters, **more}).value
        if "error" in reply:
            raise InputError(f"{reply['error'].get('code')}: {reply['error'].get('info')}")
        yield from reply.get("query", {}).get("pages", [])
        more = reply.get("continue")


def _text(page: dict[str, Any]) -> bytes:
    return str(page["revisions"][0]["slots"]["main"].get("content", "")).encode()
