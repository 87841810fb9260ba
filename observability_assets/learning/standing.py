"""Where each of a tenant's learnt datasets stands, for people to see and to undo."""

from collections.abc import Iterable

from pydantic import BaseModel

from observability_assets.datasets.declaration import Asset
from observability_assets.datasets.formats import Json
from observability_assets.learning import versions
from observability_assets.learning.trial import Trial
from observability_assets.learning.versions import Learnt, Version
from resources.config.errors import InputError
from resources.lake.tenant import Tenant


class Listed(BaseModel, frozen=True):
    id: str
    cases: int
    undone: bool
    trial: Trial


class Standing(BaseModel, frozen=True):
    asset: str
    # The id of the version, if any is in use.
    in_use: str | None
    versions: list[Listed]
    last_trial: Trial | None


def learnt_among(assets: Iterable[Asset]) -> dict[str, type[Learnt]]:
    """Each with its schema."""
    kinds = ((each.name, each.schema.kind) for each in assets if isinstance(each.schema, Json))
    return {name: kind for name, kind in kinds if Learnt in getattr(kind, "__mro__", ())}


def standing(tenant: Tenant, asset: str, kind: type[Learnt] = Learnt) -> Standing:
    learnt, undone = _read(tenant, asset, kind)
    listed = [Listed(id=v.id, cases=len(v.cases), undone=v.id in undone, trial=v.trial) for v in learnt.versions]
    in_use = learnt.in_use(undone)
    return Standing(asset=asset, in_use=in_use.id if in_use else None, versions=listed, last_trial=learnt.last_trial)


def undo(tenant: Tenant, asset: str, kind: type[Learnt] = Learnt) -> Version:
    """The version before comes into use, or else none."""
    learnt, undone = _read(tenant, asset, kind)
    if not (version := learnt.in_use(undone)):
        raise InputError(f"{tenant.name} has no version of {asset} in use, so there is nothing to undo")
    versions.record(tenant, asset, version, is_undone=True)
    return version


def redo(tenant: Tenant, asset: str, kind: type[Learnt] = Learnt) -> Version:
    learnt, undone = _read(tenant, asset, kind)
    in_use = learnt.in_use(undone)
    if not (later := learnt.versions[learnt.versions.index(in_use) + 1 if in_use else 0 :]):
        raise InputError(f"{tenant.name} has no later version of {asset} to put back")
    versions.record(tenant, asset, later[0], is_undone=False)
    return later[0]


def _read(tenant: Tenant, asset: str, kind: type[Learnt]) -> tuple[Learnt, set[str]]:
    return versions.stored(tenant, asset, kind) or Learnt(), versions.undone(tenant, asset)
