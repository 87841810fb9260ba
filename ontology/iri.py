"""Every IRI of a thing is minted here."""

from urllib.parse import quote

from pyoxigraph import NamedNode


def mint(tenant: str, kind: str, *names: str) -> NamedNode:
    """Percent-encoding loses nothing, so different names never share an IRI."""
    return NamedNode("urn:ontoscope:id/" + "/".join(quote(part, safe=":") for part in (tenant, kind, *names)))
