"""Queries whose right document is known, from which retrieval learns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

import polars as pl
from pydantic import BaseModel, TypeAdapter

from observability_assets.knowledge import index
from observability_assets.knowledge.document import folded
from observability_assets.knowledge.documents import SUFFIXES
from observability_assets.knowledge.query import MAX_QUERY
from observability_assets.learning.versions import key_of
from resources.config.errors import InputError
from resources.lake.reader import Reader
from resources.lake.scrubbing import scrub_column
from resources.lake.tenant import Tenant
from resources.sources.csv_file import read_records

# Those that `memory tune` was given, and those from confirmed incidents.
GIVEN, OF_INCIDENTS = "retrieval_pairs", "incident_pairs"
MIN_PAIRS = 10


class Pair(BaseModel, frozen=True):
    query: str
    # A document's `source_id`, or a URL or path that ends in one.
    link: str
    # The alert rule that it comes from, and the path that had the rule.
    rule: str = ""
    origin: str = ""
    # Or else its incident's reason, and when the fix was known.
    reason: str = ""
    known_at: datetime | None = None

    @property
    def key(self) -> str:
        return key_of(plain(self.query), self.link)


class Links:
    """Finds the document that a link means."""

    def __init__(self, source_ids: Iterable[str]) -> None:
        self._exact, self._by_name = set(source_ids), defaultdict[str, list[str]](list)
        for source_id in sorted(self._exact):
            self._by_name[_steps(source_id)[-1]].append(source_id)

    def resolve(self, link: str) -> str | None:
        """The one whose path ends most like it. A link that fits two equally well means neither."""
        if link in self._exact:
            return link
        steps = _steps(re.split(r"[?#]", link)[0])
        # One path holds the whole of the other, since a name alone, such as `alerts`, may be in any folder.
        fits = [
            (min(len(own), len(steps)), each)
            for each in self._by_name.get(steps[-1], ())
            for own in [_steps(each)]
            if steps[-len(own) :] == own or own[-len(steps) :] == steps
        ]
        best = [each for length, each in fits if length == max(fits)[0]]
        return best[0] if len(best) == 1 else None


_PAIRS = TypeAdapter(list[Pair])


def plain(query: str) -> str:
    """Case and spacing do not make it another query."""
    return " ".join(query.casefold().split())


def linked_by(reader: Reader, rules: Sequence[str]) -> dict[str, list[str]]:
    """By `source_id`, those of the alert rules that link to it. A team has stated that, so it needs no trial."""
    wanted, found = folded(rules), defaultdict[str, list[str]](list)
    for each in stored(reader, GIVEN) if rules else ():
        if each.rule and each.rule.casefold() in wanted:
            found[each.link].append(each.rule)
    return dict(found)


def stored(reader: Reader, dataset: str) -> list[Pair]:
    path = reader.file(dataset)
    return _PAIRS.validate_json(path.read_bytes()) if path else []


def read_pairs(path: Path) -> list[Pair]:
    def parse(row: dict[str, str]) -> Pair:
        if empty := [name for name in ("query", "source_id") if not row[name]]:
            raise InputError(f"its {empty[0]} is empty; fill it in, or remove the row")
        if len(row["query"]) > MAX_QUERY:
            raise InputError(f"a query may have {MAX_QUERY:,} characters; shorten it")
        return Pair(query=row["query"], link=row["source_id"])

    return read_records(path, ["query", "source_id"], [], parse)


def add(tenant: Tenant, new: Sequence[Pair], replace: bool = False) -> list[Pair]:
    """A path's rules take the place of those that it had. Returns the new pairs that lead to no document."""
    links = Links(index.source_ids(tenant, index.required(tenant)))
    queries = scrub_column(pl.Series([each.query for each in new], dtype=pl.String))
    found = [
        each.model_copy(update={"query": query, "link": source_id})
        for each, query in zip(new, queries, strict=True)
        if (source_id := links.resolve(each.link))
    ]
    lost = [each for each in new if not links.resolve(each.link)]
    if lost and not found:
        raise InputError(f"{tenant.name} has no document {lost[0].link}; add the folder that this path is relative to")
    with tenant.undated.locked():
        origins = {each.origin for each in new} - {""}
        kept = [] if replace else [each for each in stored(tenant, GIVEN) if each.origin not in origins]
        given = list({each.key: each for each in (*kept, *found)}.values())
        usable = [each for each in (*given, *stored(tenant, OF_INCIDENTS)) if links.resolve(each.link)]
        if len(usable) < MIN_PAIRS:
            unknown = f" ({len(lost)} more name no document, such as {lost[0].link})" if lost else ""
            raise InputError(f"too few pairs: tuning takes {MIN_PAIRS}, and there are {len(usable)}{unknown}")
        tenant.undated.publish_text(GIVEN, _PAIRS.dump_json(given).decode(), ".json", len(given))
    return lost


def _steps(link: str) -> list[str]:
    """A site drops a page's extension and its capitals, and serves a folder's README as the folder."""
    *folders, name = re.split(r"[/\\]+", unquote(link).strip("/").casefold())
    name = next((name.removesuffix(each) for each in (*SUFFIXES, ".html") if name.endswith(each)), name)
    steps = [each for each in (*folders, name) if each not in (".", "..")] or [""]
    return steps[:-1] if steps[1:] and name in ("readme", "index", "_index") else steps
