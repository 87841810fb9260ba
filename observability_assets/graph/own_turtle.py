"""A tenant's own Turtle: classes, shapes or facts."""

import re
from pathlib import Path

from pyoxigraph import RdfFormat, Triple, parse

from observability_assets.graph import delta
from observability_assets.graph.context import OWN, graph_files, violations_in
from ontology.gate import BadShapes, Violation, by_pyshacl
from ontology.vocabulary import PREFIXES
from resources.config.errors import InputError
from resources.lake.tenant import Tenant
from resources.sources.text_file import read_text
from resources.telemetry import audit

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
    partitions = [tenant.undated, *map(tenant.partition, tenant.hours())] if tenant else []
    return violations_in(_text(read(path)), graph_files(partitions, but=_name(path)))


def add(path: Path, tenant: Tenant) -> list[Violation]:
    """Load the file, in place of any earlier one of its name, unless something is wrong with it."""
    triples, name = read(path), _name(path)
    try:
        found = sorted({*validate(path, tenant), *by_pyshacl(_text(triples), _text(triples))})
    except BadShapes as error:
        raise InputError(f"{path} has a shape that cannot be run: {error}") from None
    if not found:
        with tenant.undated.locked():
            delta.record(name, tenant.undated, delta.write(name, tenant.undated, triples, [path]), found)
            delta.load(name, tenant, tenant.undated)
        audit.note(tenant, "graph extended", path.name, triples=len(triples))
    return found


def _text(triples: list[Triple]) -> str:
    return "".join(f"{triple} .\n" for triple in triples)


def _name(path: Path) -> str:
    return OWN + re.sub(r"\W", "-", path.name.split(".")[0])
