from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pyoxigraph import Triple

from observability_assets.datasets.declaration import Dataset, Input, Scope
from observability_assets.datasets.inputs import Inputs
from observability_assets.graph.gate import gated
from observability_assets.identity.directory import CATALOGUE, HOST_NAMING
from observability_assets.lake.tables import TABLES
from resources.graph.named import FACTS_SUFFIX


@dataclass(frozen=True)
class Enricher:
    """Declares two assets: `<name>_facts` with its SHACL check, and `<name>_graph`."""

    name: str
    description: str
    # Beside the catalogue and the settings for hosts' names, which every enricher reads.
    inputs: tuple[Input, ...]
    facts: Callable[[Inputs], Iterable[Triple] | None]
    settings: tuple[str, ...] = ()
    version: str = "1"
    scope: Scope = Scope.HOUR
    # Many tenants have nothing for it to read, so having no facts is no gap in coverage.
    is_optional: bool = False

    def datasets(self, group: str = "") -> list[Dataset]:
        has_switch = self.name in TABLES and TABLES[self.name].record

        def build(inputs: Inputs) -> Iterable[Triple] | None:
            return None if has_switch and self.name in inputs.settings.switched_off else self.facts(inputs)

        facts = Dataset(
            self.name + FACTS_SUFFIX,
            self.description,
            group=group or "facts",
            scope=self.scope,
            version=self.version,
            inputs=(*self.inputs, CATALOGUE),
            settings=(*HOST_NAMING, *self.settings, *(["switched_off"] if has_switch else [])),
            build=build,
            eager=self.scope is Scope.TENANT,
        )
        return gated(facts, group or "graph")
