from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pyoxigraph import Triple

from observability_assets.graph import delta
from resources.lake import Tenant
from resources.partition import Partition


@dataclass(frozen=True)
class Enricher:
    name: str
    description: str
    # The assets that it reads for its own hour.
    needs: tuple[str, ...]
    facts: Callable[[Tenant, Partition], Iterable[Triple]]
    hourly: bool = True

    def build(self, tenant: Tenant, partition: Partition) -> Path | None:
        inputs = [path for need in self.needs if (path := partition.file(need))]
        return delta.write(self.name, partition, self.facts(tenant, partition), inputs) if inputs else None
