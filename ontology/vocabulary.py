"""The ontology's terms as Python names. `ops.ttl` is the only source of them."""

from datetime import UTC, datetime
from importlib.resources import files

from pyoxigraph import Literal, NamedNode, RdfFormat, parse

_parser = parse(files("ontology").joinpath("ops.ttl").read_bytes(), RdfFormat.TURTLE)
ONTOLOGY = [quad.triple for quad in _parser]
PREFIXES: dict[str, str] = _parser.prefixes
_DEFINED = {triple.subject for triple in ONTOLOGY}


class Namespace:
    def __init__(self, prefix: str) -> None:
        self._base = PREFIXES[prefix]

    def __getattr__(self, name: str) -> NamedNode:
        term = NamedNode(self._base + name)
        if self._base.startswith("urn:ontoscope:") and term not in _DEFINED:
            raise AttributeError(f"{term} is not in ops.ttl")
        setattr(self, name, term)
        return term


OPS = Namespace("ops")
CORR = Namespace("corr")
METRIC = Namespace("metric")
LOG = Namespace("log")
E2E = Namespace("e2e")
K8S = Namespace("k8s")
ALERT = Namespace("alert")
CODE = Namespace("code")
SLACK = Namespace("slack")
INCIDENT = Namespace("incident")
TL = Namespace("tl")
USERS = Namespace("users")
RCA = Namespace("rca")
HARVEST = Namespace("harvest")
PROV = Namespace("prov")
RDF = Namespace("rdf")
RDFS = Namespace("rdfs")
XSD = Namespace("xsd")


def moment(time: datetime) -> Literal:
    return Literal(time.astimezone(UTC).isoformat().replace("+00:00", "Z"), datatype=XSD.dateTime)


def decimal(number: float) -> Literal:
    return Literal(f"{number:.4f}", datatype=XSD.decimal)


def shorten(iri: str) -> str:
    return next(
        (f"{prefix}:{iri.removeprefix(base)}" for prefix, base in PREFIXES.items() if iri.startswith(base)), iri
    )
