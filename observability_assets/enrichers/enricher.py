from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pyoxigraph import Triple

from observability_assets.graph import delta
from resources.graph.store import GRAPH_SUFFIX
from resources.lake.partition import Partition
from resources.lake.tenant import Tenant


@dataclass(frozen=True)
class Enricher:
    name: str
    description: str
    # The assets whose rows it turns into facts. In an hour with none of them it does nothing.
    needs: tuple[str, ...]
    facts: Callable[[Tenant, Partition], Iterable[Triple]]
    # The assets that it only looks things up in, and for how many hours back.
    consults: tuple[str, ...] = ()
    hours_back: int = 1
    hourly: bool = True

    def inputs(self, partition: Partition) -> list[Path]:
        return [path for need in self.needs if (path := partition.file(need))]

    def build(self, tenant: Tenant, partition: Partition) -> Path | None:
        inputs = self.inputs(partition)
        if not inputs or self.name in tenant.settings.switched_off:
            return None
        return delta.write(self.name, partition, self.facts(tenant, partition), inputs)

    def keep_up(self, tenant: Tenant, partition: Partition) -> None:
        """Build, judge and load its facts, unless they are up to date."""
        with partition.locked(dataset := self.name + delta.FACTS_SUFFIX):
            if not partition.is_built(dataset, self.inputs(partition)):
                self.build(tenant, partition)
            if (facts := partition.file(dataset)) and not partition.is_built(self.name + GRAPH_SUFFIX, [facts]):
                verdict = delta.judge(self.name, tenant, partition)
                if verdict and verdict.passed:
                    delta.load(self.name, tenant, partition)
