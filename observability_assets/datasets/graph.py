"""The declarations as a graph. Dagster's asset graph is made from this one, and has the same edges."""

from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter

from observability_assets.datasets.declaration import Asset, Input, Scope


class AssetGraph:
    def __init__(self, assets: Iterable[Asset]) -> None:
        named = {asset.name: asset for asset in assets}
        order = TopologicalSorter({name: [each.asset for each in asset.inputs] for name, asset in named.items()})
        self._assets = {name: named[name] for name in order.static_order()}

    def __getitem__(self, name: str) -> Asset:
        return self._assets[name]

    def __iter__(self) -> Iterator[Asset]:
        """Each after its inputs."""
        return iter(self._assets.values())

    @property
    def hourly(self) -> list[Asset]:
        return [asset for asset in self if asset.scope is Scope.HOUR]

    def stored_names(self, wanted: Input) -> tuple[str, ...]:
        return (wanted.part,) if wanted.part else self[wanted.asset].stored_names

    def downstream(self, *names: str) -> set[str]:
        """Those assets, and all of the same scope that is built from them."""
        found, scopes = set(names), {self[name].scope for name in names}
        for asset in self:
            if asset.scope in scopes and any(each.asset in found for each in asset.inputs):
                found.add(asset.name)
        return found

    def reach(self, *names: str) -> int:
        """How many hours later a change in those hourly assets can make something stale."""
        hours = dict.fromkeys(names, 0)
        for asset in self.hourly:
            if through := [hours[each.asset] + max(each.back or [0]) for each in asset.inputs if each.asset in hours]:
                hours[asset.name] = max(through)
        return max(hours.values(), default=0)
