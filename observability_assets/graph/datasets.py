from observability_assets.datasets.declaration import Asset, Dataset, Input, Scope
from observability_assets.datasets.formats import QUADS, TRIPLES
from observability_assets.datasets.inputs import Inputs
from observability_assets.graph.context import OWN
from observability_assets.graph.gate import EXTENSIONS_GRAPH
from observability_assets.graph.loading import quads_of
from observability_assets.graph.own_turtle import STORED
from resources.graph.named import FACTS_SUFFIX, GRAPH_SUFFIX, GraphName

EXTENSIONS = "extensions"


def _load_extensions(inputs: Inputs) -> None:
    for name, (delta, path) in inputs.matching(STORED).items():
        graph = name.removesuffix(FACTS_SUFFIX) + GRAPH_SUFFIX
        if inputs.is_rolled_back(name):
            inputs.kept.add(graph)
        else:
            inputs.write(graph, QUADS, quads_of(GraphName(inputs.name, graph, inputs.place), delta, path), [delta.file])


ASSETS = [
    Asset(
        EXTENSIONS,
        "The tenant's own classes, shapes and facts. `ontoscope extend` stores a file only if it passes the gate.",
        group="facts",
        scope=Scope.TENANT,
        parts=(STORED,),
        schema=TRIPLES,
        kinds=("rdf",),
    ),
    Dataset(
        EXTENSIONS_GRAPH.asset,
        "Each of the tenant's own Turtle files as a named graph. Its shapes join the SHACL gate.",
        group="graph",
        scope=Scope.TENANT,
        parts=(f"{OWN}*{GRAPH_SUFFIX}",),
        inputs=(Input(EXTENSIONS).main().status(),),
        schema=QUADS,
        kinds=("rdf",),
        build=_load_extensions,
        eager=True,
    ),
]
