"""A tenant's own Turtle: classes, shapes or facts."""

import re
from pathlib import Path

from pyoxigraph import RdfFormat, Triple, parse

from observability_assets.datasets.formats import TRIPLES
from observability_assets.graph.context import OWN, violations_in
from ontology.gate import BadShapes, Violation, by_pyshacl
from ontology.vocabulary import PREFIXES
from resources.config.errors import InputError
from resources.graph.named import FACTS_SUFFIX, all_graphs, graphs_of
from resources.graph.syntax import unknown_terms
from resources.lake.partition import Draft
from resources.lake.tenant import Tenant
from resources.sources.text_file import read_text

STORED = f"{OWN}*{FACTS_SUFFIX}"
_DECLARED = "".join(f"@prefix {name}: <{base}> . " for name, base in PREFIXES.items())


def read(path: Path) -> list[Triple]:
    """The ontology's prefixes need not be declared."""
    text = _DECLARED + read_text(path, "utf-8")
    try:
        quads = parse(text, RdfFormat.TURTLE, base_iri="urn:ontoscope:own/", rename_blank_nodes=True)
        return [quad.triple for quad in quads]
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid Turtle: {error.msg.split(': ', 1)[-1]}") from None


def validate(path: Path, tenant: Tenant | None = None) -> list[Violation]:
    """With a tenant, the file is judged with all that its graph says."""
    graphs = all_graphs(tenant, tenant.hours()) if tenant else []
    return violations_in(_text(read(path)), [each.path for each in graphs if each.enricher != _name(path)])


def add(path: Path, tenant: Tenant) -> list[Violation]:
    """Store the file in place of any earlier one of its name, unless something is wrong with it."""
    triples, name = read(path), _name(path)
    try:
        found = sorted({*validate(path, tenant), *by_pyshacl(_text(triples), _text(triples))})
    except BadShapes as error:
        raise InputError(f"{path} has a shape that cannot be run: {error}") from None
    if not found:
        rows = TRIPLES.write(triples, draft := tenant.undated.draft())
        tenant.undated.commit([Draft.of(name + FACTS_SUFFIX, draft, TRIPLES.suffix, rows, [path.name])])
        tenant.journal.note("graph extended", path.name, triples=len(triples))
    return found


def remove(path: Path, tenant: Tenant) -> None:
    """Only the file's name counts, so it need not exist any more."""
    added = [name.removesuffix(FACTS_SUFFIX) for name in tenant.matching(STORED)]
    if _name(path) not in added:
        names = ", ".join(name.removeprefix(OWN) for name in added) or "nothing"
        raise InputError(f"no file named like {path.name} was added; {tenant.name} has {names}")
    tenant.undated.forget(_name(path) + FACTS_SUFFIX)
    tenant.journal.note("extension removed", path.name)


def term_warnings(tenant: Tenant, sparql: str) -> list[str]:
    """For a query's terms that neither the ontology nor the tenant's own Turtle has. They match nothing."""
    unknown = unknown_terms(sparql)
    own = "".join(each.path.read_text("utf-8") for each in graphs_of(tenant, OWN + "*")) if unknown else ""
    return [warning for iri, warning in unknown.items() if f"<{iri}>" not in own]


def _text(triples: list[Triple]) -> str:
    return "".join(f"{triple} .\n" for triple in triples)


def _name(path: Path) -> str:
    return OWN + re.sub(r"\W", "-", path.name.split(".")[0])
