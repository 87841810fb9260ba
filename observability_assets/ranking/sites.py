"""Where each service and node is, and so how far apart two are."""

from pydantic import BaseModel

from observability_assets.detection.signal import Component
from observability_assets.graph.topology import Topology
from observability_assets.identity.directory import Directory
from observability_assets.identity.namesakes import Namesakes
from observability_assets.learning.propagation import Distance


class Site(BaseModel, frozen=True):
    """A service may run in several."""

    nodes: list[str] = []
    clusters: list[str] = []
    data_centres: list[str] = []

    def distance_to(self, other: "Site") -> Distance:
        if {*self.nodes} & {*other.nodes}:
            return "node"
        if {*self.clusters} & {*other.clusters}:
            return "cluster"
        if {*self.data_centres} & {*other.data_centres}:
            return "data_centre"
        is_known = (self.clusters and other.clusters) or (self.data_centres and other.data_centres)
        return "apart" if is_known else "unknown"


def sites_of(owners: set[Component], topology: Topology, directory: Directory, names: Namesakes) -> dict[str, Site]:
    """By its own labels and its row of the catalogue, and by those of its nodes."""
    listings = {directory.entity_of(each): each for each in directory.listings}

    def site(owner: Component) -> Site:
        nodes = topology.nodes_of(owner) if owner.service else [owner.name]
        places = [(owner.name, owner.level), *((node, "node") for node in nodes)]
        rows = [row for name, level in places if (row := listings.get(directory.seen(names[name].name, level)))]
        hosts = [host for node in nodes if (host := directory.naming.host(node))]
        clusters = [*(names[name].location.cluster for name, _ in places), *(row.cluster for row in rows)]
        centres = [*(row.data_centre for row in rows), *(host.data_centre for host in hosts)]
        return Site(
            nodes=nodes, clusters=sorted({*filter(None, clusters)}), data_centres=sorted({*filter(None, centres)})
        )

    return {owner.name: site(owner) for owner in sorted(owners, key=lambda each: each.name)}
