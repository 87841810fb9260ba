"""Commits, deployments and other changes, with the lineage from one to the next."""

import re
from collections.abc import Iterator
from functools import cache

from pyoxigraph import Literal, Triple

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers.enricher import Enricher
from observability_assets.enrichers.surroundings import SIGHTED, Row, ladder_for, rows_of
from observability_assets.graph.facts import authored, dated, event_iri, linked
from observability_assets.identity.directory import directory_of
from observability_assets.identity.linking import Line
from observability_assets.identity.location import Location
from observability_assets.identity.pods import POD_NAMING
from ontology.iri import mint
from ontology.vocabulary import CODE, CORR
from resources.config.clock import HOUR
from resources.sources import github

# The first match wins. A source's own word for the kind is tried before the summary.
KINDS = {
    "commit": r"^(commit|push|merge)$",
    "rollback": r"roll(ed|ing)?[ _-]?back|\brevert",
    "deployment": r"deploy|release|roll(ed|ing)?[ _-]?out|\bscap\b|synchroni[sz]ed|helmfile|upgrad|backport",
    "config": r"config|\bflag|setting|\b(de|re)?pool|conftool|dbctl|weight|throttl|\bscal(e|ed|ing)\b",
    "restart": r"restart|reboot|bounc|power ?cycl",
    "maintenance": r"maintenance|reimag|downtime|decommission|migrat|schema|failover|switchover",
}
CLASSES = {
    "commit": CODE.Commit,
    "deployment": CODE.Deployment,
    "rollback": CODE.Deployment,
    "config": CODE.ConfigChange,
}
# How far back a deployment's short hash is looked for among the commits.
HOURS_BACK = 72
_HASH = re.compile(r"\b(?=[0-9a-f]*\d)(?=[0-9a-f]*[a-f])[0-9a-f]{7,40}\b")


def kind_of(given: str | None, summary: str) -> str:
    for text in (given or "", summary.lower()):
        for kind, pattern in KINDS.items():
            if re.search(pattern, text):
                return kind
    return "other"


def facts(inputs: Inputs) -> Iterator[Triple]:
    directory, ladder, told = directory_of(inputs), ladder_for(inputs, inputs.hour), set()

    @cache
    def recent_commits() -> list[Row]:
        hours = (inputs.hour - back * HOUR for back in range(HOURS_BACK + 1))
        return [row for row in rows_of(inputs, "changes", hours) if kind_of(row["kind"], "") == "commit"]

    def in_full(short: str) -> str:
        fitting = {sha for row in recent_commits() if (sha := _hash_of(row)) and sha.startswith(short)}
        return fitting.pop() if len(fitting) == 1 else short

    for row in rows_of(inputs, "changes", [inputs.hour], order=["known_at", "time"]):
        is_inert = _is_before_production(row, inputs.settings.environment) or github.is_failure(row["summary"])
        kind, sha = "other" if is_inert else kind_of(row["kind"], row["summary"]), _hash_of(row)
        ships = in_full(sha) if sha and CLASSES.get(kind) == CODE.Deployment else None
        own = sha if kind == "commit" else None
        iri = (
            mint(inputs.name, "commit", own)
            if own
            else event_iri(directory, "change", row["time"], row["component"], row["summary"], sha)
        )
        # Two sources may tell of one commit.
        if iri in told:
            continue
        told.add(iri)
        if is_inert:
            # It is on record, but it changed no running component.
            told_of = {CODE.kind: kind, CORR.summary: row["summary"], CODE.wentLive: Literal(False)}
            yield from dated(iri, CODE.Change, row["time"], row["known_at"], told_of)
            yield from authored(directory, iri, row["author"])
            continue
        text = " ".join(filter(None, [row["summary"], row["tickets"]]))
        # A file named for a host or service, such as hosts/db1127.yaml, says what a commit is for.
        stems = re.findall(r"([^\s/]+)\.\w+(?:\s|$)", row["files"] or "")
        keys = tuple(filter(None, [own, ships]))
        link = ladder.link(Line(row["known_at"], text, row["component"], keys, hints=stems, is_change=True))
        about = {CODE.kind: kind, CORR.summary: row["summary"], CODE.sha: own}
        shipped = {CODE.ships: mint(inputs.name, "commit", ships)} if ships else {}
        yield from dated(iri, CLASSES.get(kind, CODE.Change), row["time"], row["known_at"], {**about, **shipped})
        yield from linked(directory, iri, link, text)
        yield from authored(directory, iri, row["author"])


def _is_before_production(row: Row, own_environment: str) -> bool:
    return row["kind"] == github.PREVIEW or bool(Location(github.environment_in(row["summary"])).stage(own_environment))


def _hash_of(row: Row) -> str | None:
    return row["commit"] or next(iter(_HASH.findall(row["summary"])), None)


ENRICHER = Enricher(
    name="changes",
    description="Each change with its kind and components, and the commit that a deployment ships.",
    inputs=(Input("changes").main(), Input("changes").hours(HOURS_BACK), *SIGHTED),
    settings=(*POD_NAMING, "environment"),
    version="5",
    facts=facts,
)
